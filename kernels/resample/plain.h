// Nearest and linear resampling along a row, where it is plain: one to three axes, each with all
// its taps inside, and a common dtype that the result keeps. These do so little arithmetic that
// every choice made per output would show, and a GPU needs several outputs' loads in flight.
#pragma once

#include "resample/slots.h"

#ifdef __CUDA_ARCH__
enum { RESAMPLE_PLAIN_LOADS = 16, RESAMPLE_PLAIN_BATCH = 4 };
#else
enum { RESAMPLE_PLAIN_LOADS = 8, RESAMPLE_PLAIN_BATCH = 1 };
#endif

GIMG_INLINE void resample_plain_coordinates(const resample_rows *rows, const resample_run *run,
                                            const gimg_scale along[], int slots, int batch,
                                            int done, double at[][3]) {
    const resample_task *task = &rows->task;
#define RESAMPLE_SET_ALL(coordinate)                                                               \
    GIMG_UNROLL                                                                                    \
    for (int i = 0; i < batch; i++) {                                                              \
        const int ahead = (done + i < run->count ? done + i : done) * run->step;                   \
        GIMG_UNROLL                                                                                \
        for (int slot = 0; slot < slots; slot++)                                                   \
            at[i][slot] = (coordinate);                                                            \
    }
    if (task->setup.map != GIMG_MAP_COORDINATES) {
        RESAMPLE_SET_ALL(resample_run_coordinate(run, along[slot], ahead))
    } else if (task->setup.operand_dtype == GIMG_FLOAT32) {
        RESAMPLE_SET_ALL(
            ((const float *)task->operand + resample_list_start(rows, run, slot))[ahead])
    } else {
        RESAMPLE_SET_ALL(
            ((const double *)task->operand + resample_list_start(rows, run, slot))[ahead])
    }
#undef RESAMPLE_SET_ALL
}

// Sets the bits of one output. False if that is left to the general code.
GIMG_INLINE bool resample_plain_output(const resample_rows *rows, const char *origin, int slots,
                                       int taps, gimg_dtype dtype, const double at[],
                                       uint64_t *bits) {
    const int size = gimg_item_size(dtype);
    bool inner = true, whole = false;
    GIMG_UNROLL
    for (int slot = 0; slot < slots; slot++)
        inner &=
            (at[slot] >= rows->slots[slot].inner_low) & (at[slot] <= rows->slots[slot].inner_high);
    // Other outputs read the first samples, as a branch would keep loads from overlapping.
    double fraction[3];
    uint32_t offset = inner ? rows->plain_bias : 0;
    GIMG_UNROLL
    for (int slot = 0; slot < slots; slot++) {
        const int cell = (int)(!inner ? 0 : taps == 1 ? at[slot] + 0.5 : at[slot]);
        fraction[slot] = at[slot] - cell;
        whole |= fraction[slot] == 0;
        offset += (uint32_t)cell * (uint32_t)rows->slots[slot].axis.stride;
    }
    if (taps == 1) {
        *bits = gimg_load_bits(origin + offset, 0, size);
        return inner;
    }
    double values[8];
    GIMG_UNROLL
    for (int corner = 0; corner < 1 << slots; corner++) {
        const char *sample = origin + offset;
        GIMG_UNROLL
        for (int slot = 0; slot < slots; slot++)
            sample += corner >> slot & 1 ? rows->slots[slot].axis.stride : 0;
        values[corner] = gimg_load(sample, 0, dtype);
    }
    GIMG_UNROLL
    for (int slot = 0; slot < slots; slot++) {
        GIMG_UNROLL
        for (int pair = 0; pair < 1 << slots; pair += 2 << slot)
            values[pair] =
                (1 - fraction[slot]) * values[pair] + fraction[slot] * values[pair + (1 << slot)];
    }
    *bits = gimg_encode(values[0], dtype);
    // A NaN may have come through a tap of weight zero.
    return inner && (gimg_is_integer(dtype) || !whole || values[0] == values[0]);
}

GIMG_INLINE uint64_t resample_plainly_as(const resample_rows *rows, const resample_run *run,
                                         const gimg_scale along[], int slots, int taps,
                                         gimg_dtype dtype) {
    const resample_setup *setup = &rows->task.setup;
    const int size = gimg_item_size(dtype);
    const int batch =
        (int)gimg_min(RESAMPLE_PLAIN_BATCH, RESAMPLE_PLAIN_LOADS >> (taps - 1) * slots);
    char *out = (char *)rows->task.out + run->output * size;
    uint64_t left = 0;
    GIMG_ROLL
    for (int done = 0; done < run->count; done += batch) {
        double at[RESAMPLE_PLAIN_BATCH][3];
        uint64_t bits[RESAMPLE_PLAIN_BATCH];
        bool known[RESAMPLE_PLAIN_BATCH];
        resample_plain_coordinates(rows, run, along, slots, batch, done, at);
        GIMG_UNROLL
        for (int i = 0; i < batch; i++)
            known[i] =
                resample_plain_output(rows, run->origin, slots, taps, dtype, at[i], &bits[i]);
        GIMG_UNROLL
        for (int i = 0; i < batch; i++) {
            if (done + i >= run->count)
                break;
            if (!known[i]) {
                bool is_fill = false;
                GIMG_UNROLL
                for (int slot = 0; slot < slots; slot++)
                    is_fill |= resample_is_surely_fill(setup, &rows->slots[slot].axis, at[i][slot]);
                left |= (uint64_t)!is_fill << (done + i);
                bits[i] = setup->fill_item.words[0];
            }
            gimg_store_bits(out, (done + i) * run->step, size, bits[i]);
        }
    }
    return left;
}

// Returns a bit for each output of the run that is still to do.
GIMG_INLINE uint64_t resample_plainly(const resample_rows *rows, const resample_run *run,
                                      const gimg_scale along[], int slots, int taps) {
#define RESAMPLE_CASE(dtype)                                                                       \
    if (rows->plain_dtype == (dtype))                                                              \
    return resample_plainly_as(rows, run, along, slots, taps, dtype)
    RESAMPLE_CASE(GIMG_FLOAT32);
    RESAMPLE_CASE(GIMG_FLOAT64);
    if (slots > 1) {
        RESAMPLE_CASE(GIMG_UINT8);
        RESAMPLE_CASE(GIMG_UINT16);
        RESAMPLE_CASE(GIMG_INT32);
    }
#undef RESAMPLE_CASE
    return resample_whole_run(run);
}
