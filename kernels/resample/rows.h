// Resampling along a row of outputs, in double: the CPU back end and the general GPU kernel.
//
// An axis that has one tap, and the same one all along a row, only moves the row's origin. The
// others are *slots*, whose taps stay in registers if there are at most three. They are summed
// separably, with no test on any tap.
#pragma once

#include "resample/exact.h"

enum { RESAMPLE_MANY_SLOTS = 4 }; // from here on, the number is left to run time

typedef struct {
    resample_axis axis; // with its stride in bytes
    int index;
    bool varies; // along a row
} resample_slot;

typedef struct {
    resample_task task;
    // Those with many taps come first, the innermost leading. After `count` come the other axes.
    resample_slot slots[GIMG_MAX_AXES];
    int count;
    int planes; // combinations of the taps of all slots but the first two
} resample_rows;

GIMG_EXTERN gimg_status resample_prepare_rows(const void *setup, const gimg_buffers *buffers,
                                              resample_rows *rows);

// What a coordinate's taps may meet.
enum { RESAMPLE_MEETS_ZERO = 1, RESAMPLE_MEETS_FILL = 2, RESAMPLE_IS_FILL = 4 };

// A tap beyond a constant border has weight zero here, so that every offset can be read.
typedef struct {
    int64_t offset[RESAMPLE_MAX_TAPS]; // in bytes
    double weight[RESAMPLE_MAX_TAPS];
    double inside; // the share of the weight that is not the fill's
    int meets;
} resample_taps;

GIMG_INLINE void resample_find_taps(const resample_setup *setup, const resample_axis *axis,
                                    double at, int taps, resample_taps *found) {
    int64_t first;
    double fraction;
    found->meets = RESAMPLE_IS_FILL;
    if (!resample_locate(setup, axis, at, taps, &first, &fraction))
        return;
    if (taps == 4 && setup->interpolation == GIMG_KEYS)
        resample_weights(GIMG_KEYS, fraction, found->weight);
    else
        resample_weights((gimg_interpolation)(taps - 1), fraction, found->weight);
    found->inside = 1;
    found->meets = found->weight[0] == 0 || found->weight[taps - 1] == 0 ? RESAMPLE_MEETS_ZERO : 0;
    GIMG_UNROLL
    for (int tap = 0; tap < taps; tap++)
        found->offset[tap] = first * axis->stride + tap * axis->stride;
    if (first >= 0 && first + taps <= axis->size)
        return;
    GIMG_UNROLL
    for (int tap = 0; tap < taps; tap++) {
        const int64_t index = gimg_fold(first + tap, axis->size, setup->border);
        found->offset[tap] = gimg_max(index, 0) * axis->stride;
        if (index == GIMG_OUTSIDE) {
            found->inside -= found->weight[tap];
            found->weight[tap] = 0;
            found->meets |= taps == 1 ? RESAMPLE_IS_FILL : RESAMPLE_MEETS_FILL;
        }
    }
}

GIMG_INLINE double resample_sum_line(const char *origin, const resample_taps *found, int taps,
                                     gimg_dtype dtype) {
    double sum = found->weight[0] * gimg_load(origin + found->offset[0], 0, dtype);
    GIMG_UNROLL
    for (int tap = 1; tap < taps; tap++)
        sum += found->weight[tap] * gimg_load(origin + found->offset[tap], 0, dtype);
    return sum;
}

GIMG_INLINE double resample_sum_plane(const resample_rows *rows, const char *origin,
                                      const resample_taps found[], int slots, int taps,
                                      gimg_dtype dtype) {
    if (slots == 1)
        return resample_sum_line(origin, found, taps, dtype);
    double sum = resample_sum_line(origin + found[1].offset[0], found, taps, dtype);
    if (rows->slots[1].axis.taps == 1)
        return sum;
    sum *= found[1].weight[0];
    GIMG_UNROLL
    for (int tap = 1; tap < taps; tap++)
        sum += found[1].weight[tap] *
               resample_sum_line(origin + found[1].offset[tap], found, taps, dtype);
    return sum;
}

GIMG_INLINE double resample_sum_as(const resample_rows *rows, const char *origin,
                                   const resample_taps found[], int slots, int taps,
                                   gimg_dtype dtype) {
    if (slots <= 2)
        return resample_sum_plane(rows, origin, found, slots, taps, dtype);
    double sum = 0;
    GIMG_ROLL
    for (int plane = 0; plane < rows->planes; plane++) {
        int64_t offset = found[2].offset[0];
        double weight = found[2].weight[0];
        // A GPU cannot index its registers, so it selects.
        GIMG_UNROLL
        for (int tap = 1; tap < taps; tap++) {
            const bool chosen = tap == (slots == 3 ? plane : plane % taps);
            offset = chosen ? found[2].offset[tap] : offset;
            weight = chosen ? found[2].weight[tap] : weight;
        }
        GIMG_ROLL
        for (int slot = 3, rest = plane / taps; slots > 3 && slot < rows->count;
             slot++, rest /= taps) {
            offset += found[slot].offset[rest % taps];
            weight *= found[slot].weight[rest % taps];
        }
        sum += weight * resample_sum_plane(rows, origin + offset, found, slots, taps, dtype);
    }
    return sum;
}

// The weighted sum of one part of the samples, real or imaginary.
GIMG_INLINE double resample_sum(const resample_rows *rows, const char *origin,
                                const resample_taps found[], int slots, int taps,
                                gimg_dtype dtype) {
#define RESAMPLE_SUM_AS(constant) resample_sum_as(rows, origin, found, slots, taps, constant)
    if (dtype == GIMG_FLOAT32)
        return RESAMPLE_SUM_AS(GIMG_FLOAT32);
    if (dtype == GIMG_FLOAT64 || (taps != 2 && taps != 4)) // only splines have such taps
        return RESAMPLE_SUM_AS(GIMG_FLOAT64);
    switch (dtype) {
    case GIMG_UINT16:
        return RESAMPLE_SUM_AS(GIMG_UINT16);
    case GIMG_UINT32:
        return RESAMPLE_SUM_AS(GIMG_UINT32);
    case GIMG_UINT64:
        return RESAMPLE_SUM_AS(GIMG_UINT64);
    case GIMG_INT8:
        return RESAMPLE_SUM_AS(GIMG_INT8);
    case GIMG_INT16:
        return RESAMPLE_SUM_AS(GIMG_INT16);
    case GIMG_INT32:
        return RESAMPLE_SUM_AS(GIMG_INT32);
    case GIMG_INT64:
        return RESAMPLE_SUM_AS(GIMG_INT64);
    case GIMG_FLOAT16:
        return RESAMPLE_SUM_AS(GIMG_FLOAT16);
    default:
        return RESAMPLE_SUM_AS(GIMG_UINT8);
    }
#undef RESAMPLE_SUM_AS
}

// A loop over the slots, whose arrays stay in registers if `slots` is below RESAMPLE_MANY_SLOTS.
#define RESAMPLE_FOR_SLOTS(slot)                                                                   \
    GIMG_UNROLL                                                                                    \
    for (int slot = 0; slot < (slots < RESAMPLE_MANY_SLOTS ? slots : rows->count); slot++)

// Stores an output whose taps are found.
GIMG_INLINE void resample_finish(const resample_rows *rows, const char *origin,
                                 const resample_taps found[], int slots, int taps, int meets,
                                 int64_t output) {
    const resample_task *task = &rows->task;
    const resample_setup *setup = &task->setup;
    RESAMPLE_FOR_SLOTS (slot) {
        meets |= found[slot].meets;
    }
    if (meets & RESAMPLE_IS_FILL) {
        resample_copy(task, output, &setup->fill_item);
        return;
    }
    if (taps == 1) {
        RESAMPLE_FOR_SLOTS (slot) {
            origin += found[slot].offset[0];
        }
        if (resample_only_copies(setup)) {
            resample_copy(task, output, origin);
            return;
        }
    }
    const gimg_dtype dtype = gimg_part_dtype(setup->dtype);
    const int parts = 1 + gimg_is_complex(setup->out_dtype);
    GIMG_ROLL
    for (int part = 0; part < parts; part++, origin += dtype == GIMG_FLOAT32 ? 4 : 8) {
        double sum = 0;
        if (part == 0 || gimg_is_complex(setup->dtype))
            sum = taps == 1 ? gimg_load(origin, 0, dtype)
                            : resample_sum(rows, origin, found, slots, taps, dtype);
        if (taps > 1 && meets) {
            double inside = 1;
            RESAMPLE_FOR_SLOTS (slot) {
                inside *= found[slot].inside;
            }
            if (meets & RESAMPLE_MEETS_FILL)
                sum += (1 - inside) * setup->fill[part];
            if (!(fabs(sum) < INFINITY)) { // perhaps only through a tap of weight zero
                resample_exactly(task, output);
                return;
            }
        }
        gimg_store(task->out, output * parts + part, gimg_part_dtype(setup->out_dtype), sum);
    }
}

// Does a row's outputs from `begin` up to `end`, at intervals of `step`. `slots` and `taps` are
// constants, and `found` has room for all slots.
GIMG_INLINE void resample_along_row(const resample_rows *rows, int slots, int taps,
                                    resample_taps found[], gimg_scale along[], int64_t row,
                                    int64_t begin, int64_t end, int step) {
    const resample_task *task = &rows->task;
    const resample_setup *setup = &task->setup;
    const int64_t row_start = row * setup->out_shape.size[setup->out_shape.ndim - 1];
    const char *origin = (const char *)task->in;
    int meets = 0;
    GIMG_ROLL
    for (int other = rows->count; other < setup->ndim; other++) {
        const resample_slot *slot = &rows->slots[other];
        resample_taps only;
        resample_find_taps(setup, &slot->axis,
                           resample_coordinate(resample_map_row(task, slot->index, row), 0), 1,
                           &only);
        meets |= only.meets;
        origin += only.meets ? 0 : only.offset[0];
    }

    const bool listed = setup->map == GIMG_MAP_COORDINATES;
    RESAMPLE_FOR_SLOTS (slot) {
        if (!listed)
            along[slot] = resample_map_row(task, rows->slots[slot].index, row);
    }
    GIMG_ROLL
    for (int64_t x = begin; x < end; x += step) {
        // All coordinates are read before any is used, so that a GPU waits for memory once.
        uint64_t bits[GIMG_MAX_AXES];
        RESAMPLE_FOR_SLOTS (slot) {
            if (listed)
                bits[slot] = gimg_load_bits(
                    task->operand, rows->slots[slot].index * setup->outputs + row_start + x,
                    gimg_item_size(setup->operand_dtype));
        }
        RESAMPLE_FOR_SLOTS (slot) {
            const resample_axis *axis = &rows->slots[slot].axis;
            if (x > begin && !rows->slots[slot].varies)
                continue;
            const double at = listed ? gimg_decode(bits[slot], setup->operand_dtype)
                                     : resample_coordinate(along[slot], (double)x);
            if (taps > 1 && slot > 0 && axis->taps == 1)
                resample_find_taps(setup, axis, at, 1, &found[slot]);
            else
                resample_find_taps(setup, axis, at, taps, &found[slot]);
        }
        resample_finish(rows, origin, found, slots, taps, meets, row_start + x);
    }
}
