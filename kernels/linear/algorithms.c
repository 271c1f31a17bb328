// The algorithms of all linear filters.
#include "linear/combs.h"
#include "linear/dense.h"
#include "linear/lines.h"

const gimg_algorithm linear_algorithms[] = {
    [LINEAR_CPU_LINES] = {"linear/cpu_lines", linear_lines_on_cpu},
    [LINEAR_CPU_DENSE] = {"linear/cpu_dense", linear_dense_on_cpu},
    [LINEAR_CPU_GENERAL] = {"linear/cpu_general", linear_general_on_cpu},
    [LINEAR_STRIPS] = {"linear/strips", GIMG_LAUNCHER(linear_in_strips)},
    [LINEAR_WHOLE_ROWS] = {"linear/whole_rows", GIMG_LAUNCHER(linear_in_whole_rows)},
    [LINEAR_COLUMNS] = {"linear/columns", GIMG_LAUNCHER(linear_down_columns)},
    [LINEAR_GROUP_SUMS] = {"linear/group_sums", GIMG_LAUNCHER(linear_sum_groups)},
    [LINEAR_UNROLLED] = {"linear/dense_unrolled", GIMG_LAUNCHER(linear_dense_unrolled)},
    [LINEAR_IN_PIECES] = {"linear/dense_in_pieces", GIMG_LAUNCHER(linear_dense_in_pieces)},
    [LINEAR_COMBS] = {"linear/combs", GIMG_LAUNCHER(linear_on_combs)},
    [LINEAR_GENERAL] = {"linear/general", GIMG_LAUNCHER(linear_general_on_gpu)},
    {NULL, NULL},
};
