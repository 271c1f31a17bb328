// A *pass of lines* filters one axis of an array, or two adjacent ones, each with a line of
// weights.
#pragma once

#include "linear/linear.h"

enum { LINEAR_MOST_TERMS = 2, LINEAR_MOST_CPU_CHANNELS = 64 };
// A longer line of equal weights is summed as a box, at a cost that does not grow with its taps.
enum { LINEAR_SHORT_BOX = 33 };

typedef struct {
    int taps, before;
    gimg_border border;
    const double *weights[LINEAR_MOST_TERMS]; // null if they all are `box_weight`
    double box_weight;                        // a power of two
    double divisor;                           // of its sums
    double headroom;                          // by which its weights are yet to be divided
} linear_line;

// An array, seen as frames of rows of pixels of channels. Only some rows of each frame are
// computed, and the output and the second input have only those.
typedef struct {
    int64_t frames, height, width, channels;
    int64_t first_row, rows;
} linear_view;

// Of the input, in items.
typedef struct {
    int64_t frame, row, pixel, channel;
} linear_strides;

GIMG_INLINE linear_strides linear_dense_strides(const linear_view *view) {
    const int64_t row = view->width * view->channels;
    const linear_strides strides = {view->height * row, row, view->channels, 1};
    return strides;
}

// Filters down the columns and across the rows. Each term has weights of its own, and they are
// joined.
typedef struct {
    linear_arithmetic arithmetic;
    linear_view view;
    linear_line down, across;
    int terms;
    // For a long box on a GPU: the third input has the sum of this many groups within each window.
    int summed_groups;
    // Only real sums on a GPU can read strides, and only in a pass that takes no scratch.
    bool is_strided;
    linear_strides strides;
} linear_pass;

static const linear_line LINEAR_UNFILTERED = {1, 0, GIMG_BORDER_REFLECT, {NULL, NULL}, 1, 1, 1};

// Whether a pass with two lines is legal, and faster than a pass for each.
GIMG_EXTERN bool linear_fuses(const linear_pass *pass, const gimg_target *target);
// Whether its plan takes scratch, which is then under half of the input in the working precision.
GIMG_EXTERN bool linear_takes_scratch(const linear_line *line, const gimg_target *target);
extern const gimg_operation linear_pass_operation; // it only plans

GIMG_INLINE bool linear_is_long_box(const linear_line *line) {
    return !line->weights[0] && line->taps > LINEAR_SHORT_BOX;
}

GIMG_INLINE double linear_weight(const linear_line *line, int term, int tap) {
    return linear_shrink(line->weights[term] ? line->weights[term][tap] : line->box_weight,
                         line->headroom);
}

// What the algorithms get ---------------------------------------------------------------------

// Weights that fit are in the setup, and so reach a kernel with no upload. Others are in the table.
enum { LINEAR_INLINE_BYTES = 2816 };

typedef struct {
    int taps, before;
    gimg_border border;
    bool is_box;
    double box_weight;
    int first_weight[LINEAR_MOST_TERMS]; // odd, so that the others can be read in aligned pairs
} linear_planned_line;

typedef struct {
    linear_arithmetic arithmetic;
    linear_view view;
    linear_strides strides;
    linear_planned_line down, across;
    bool has_across;
    int shared_bytes; // the target's
    int terms, summed_groups;
    double early_divisor; // of the sums down, where those are then filtered across
    union {
        float floats[LINEAR_INLINE_BYTES / sizeof(float)];
        double doubles[LINEAR_INLINE_BYTES / sizeof(double)];
    } weights;
} linear_lines;

GIMG_EXTERN gimg_status linear_lines_on_cpu(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_in_strips(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_in_whole_rows(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_down_columns(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status linear_sum_groups(const void *setup, const gimg_buffers *buffers);
