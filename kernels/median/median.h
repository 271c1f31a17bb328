// What the median's algorithms share, on the CPU and the GPU. They all select among keys, which
// common/keys.h describes. A policy *heeds* NaN if it omits or propagates it.
#pragma once

#include "common/gpu/tiling.h"
#include "common/keys.h"
#include "jobs/median.h"
#include "median/gpu/brackets.h"
#include "median/gpu/free_tiles.h"

// Which value of a window is wanted, and when it replaces the pixel.
typedef struct {
    gimg_dtype dtype;
    int item_size;
    gimg_keying keying;
    uint64_t fill_bits;
    int taps; // in the footprint
    gimg_rank rank;
    int position;               // of the wanted value in a window with no NaN
    uint64_t highest_counted;   // greater keys are NaNs that the policy heeds
    gimg_nan_policy nan_policy; // GIMG_NAN_LARGEST for integers
    gimg_replace replace;
    double threshold;              // for floats, rounded to the dtype
    __int128 keep_from, keep_upto; // integers are kept where pixel - median lies within these
} median_rule;

// The geometry of the sliding algorithms. A *region* is a tile with its halo.
//
// Their table starts with the footprint's offsets in the region, in rising order. Then come
// `edge_taps` pairs of offsets: one that leaves the window, and one that enters it, when it moves
// by one pixel along slide_axis.
typedef struct {
    int tile[GIMG_MAX_AXES], size[GIMG_MAX_AXES]; // the sides of a tile, and of its region
    int64_t stride[GIMG_MAX_AXES];
    int64_t pixels, tiles; // in one region, and in the whole array
    int slide_axis, edge_taps;
    // On a GPU:
    int thread_blocks, threads;
    int segment; // the outputs that one thread slides over
    bool in_scratch;
} median_region;

enum {
    MEDIAN_MAX_THREADS = 1024, // in a thread block that slides
    MEDIAN_GROUP = 8,          // sorted pixels that are walked at once
    MEDIAN_COUNTS_PITCH = 257, // a warp's counts of digits, padded against bank conflicts
    MEDIAN_FEW_TAPS = 32,      // the most that are sorted straight from the array
    MEDIAN_LINE_RUN = 128,     // the outputs in one run of a line network
};

// Whole warps, with at least one spare pixel.
GIMG_INLINE int64_t median_padded_pixels(const median_region *region) {
    return (region->pixels + 32) & ~31;
}

// The memory in which a GPU sorts a region: two indices and a byte for each pixel.
GIMG_INLINE size_t median_region_bytes(const median_region *region, int index_size) {
    return median_padded_pixels(region) * (2 * index_size + 1);
}

// The shared memory for each warp's counts of digits, and its total.
GIMG_INLINE size_t median_sort_bytes(const median_region *region) {
    return (size_t)region->threads / 32 * (MEDIAN_COUNTS_PITCH + 1) * 4;
}

// In items: of the axes before a line's, of its own, and of those after it.
typedef struct {
    int64_t outer, along, inner;
} median_strides;

// A window along one axis, for the line networks. Each line is cut into runs of outputs.
typedef struct {
    int64_t size;
    int extent, before;
    gimg_border border;
    gimg_divider by_stride, by_runs; // the second is by the number of runs in one line
    int64_t runs;
    median_strides in_strides;
} median_line;

typedef struct {
    median_rule rule;
    gimg_stencil stencil;
    int run_count; // in the table, for bisection
    gimg_tiling tiling;
    median_line line;
    median_region region;
} median_setup;

// The most taps that are sorted in registers, for keys of up to 32 bits and of 64.
enum { MEDIAN_MOST_SORTED = 81, MEDIAN_MOST_LONG_SORTED = 49 };

typedef struct {
    median_free_tiles geometry;
    bool counts; // rather than sorts. The offsets are then in the plan's table
    int offsets[MEDIAN_MOST_SORTED];
} median_tiles;

// What the planner sets up on a GPU.
typedef struct {
    median_setup setup;
    union {
        gimg_run taps[MEDIAN_FEW_TAPS]; // for median/sorting
        median_tiles tiles;
    };
    median_brackets brackets;
} median_gpu_setup;

// The position of the wanted value among `count` sorted ones.
GIMG_INLINE int median_position(const gimg_rank *rank, int count) {
    int position = rank->is_percentile ? (int)(count * rank->percentile / 100)
                   : rank->index < 0   ? count + rank->index
                                       : rank->index;
    return (int)gimg_max(gimg_min(position, count - 1), 0);
}

GIMG_INLINE bool median_heeds_nan(const median_rule *rule) {
    return rule->nan_policy != GIMG_NAN_LARGEST;
}

// The position of the wanted key in a sorted window, of which the first `counted` are not NaN.
GIMG_INLINE int median_wanted(const median_rule *rule, int counted) {
    if (counted == rule->taps)
        return rule->position;
    return rule->nan_policy == GIMG_NAN_PROPAGATE ? rule->taps - 1
                                                  : median_position(&rule->rank, counted);
}

// Whether the NaN policy replaces a pixel whatever the threshold: "omit" replaces a pixel that is
// not finite, and "propagate" takes a NaN median. It has no branch, so that loops can be
// vectorised.
#define MEDIAN_MUST_REPLACE(rule, pixel, median)                                                   \
    ((((rule)->nan_policy == GIMG_NAN_OMIT) & ((pixel) - (pixel) != 0)) |                          \
     (((rule)->nan_policy == GIMG_NAN_PROPAGATE) & ((median) != (median))))

// Whether a float pixel is replaced. The threshold is tested in the arithmetic of the pixel's
// dtype.
GIMG_INLINE bool median_replaces_float(const median_rule *rule, uint64_t pixel_bits,
                                       uint64_t median_bits, int size) {
    bool apart = rule->replace == GIMG_REPLACE_APART;
    if (size == 8) {
        double pixel = gimg_double_from_bits(pixel_bits),
               median = gimg_double_from_bits(median_bits);
        return MEDIAN_MUST_REPLACE(rule, pixel, median) |
               (apart ? fabs(pixel - median) > rule->threshold : pixel >= median + rule->threshold);
    }
    float threshold = (float)rule->threshold;
    float pixel = size == 4 ? gimg_float_from_bits((uint32_t)pixel_bits)
                            : gimg_float_from_half((uint16_t)pixel_bits);
    float median = size == 4 ? gimg_float_from_bits((uint32_t)median_bits)
                             : gimg_float_from_half((uint16_t)median_bits);
    float sum = apart ? pixel - median : median + threshold;
    if (size == 2)
        sum = gimg_float_from_half(gimg_half_from_float(sum));
    return MEDIAN_MUST_REPLACE(rule, pixel, median) |
           (apart ? fabsf(sum) > threshold : pixel >= sum);
}

// Writes the result for one pixel, given the key selected from its window.
GIMG_INLINE void median_finish(const median_rule *rule, const void *in, void *out, int64_t index,
                               uint64_t key, int size) {
    uint64_t result = gimg_from_key(key, size, &rule->keying);
    if (rule->replace != GIMG_REPLACE_ALL) {
        uint64_t pixel = gimg_load_bits(in, index, size);
        uint64_t pixel_key = gimg_to_key(pixel, size, &rule->keying);
        bool replaces;
        if (gimg_is_integer(rule->dtype)) {
            __int128 rise = (__int128)(pixel_key >> (64 - 8 * size)) - (key >> (64 - 8 * size));
            replaces = rise < rule->keep_from || rise > rule->keep_upto;
        } else {
            replaces = median_replaces_float(rule, pixel, result, size);
        }
        result = replaces ? result : pixel;
    }
    gimg_store_bits(out, index, size, result);
}

GIMG_INLINE uint64_t median_bits_at(const median_rule *rule, const void *in, int64_t index,
                                    int size) {
    return index == GIMG_OUTSIDE ? rule->fill_bits : gimg_load_bits(in, index, size);
}

GIMG_INLINE uint64_t median_key_at(const median_rule *rule, const void *in, int64_t index) {
    return gimg_to_key(median_bits_at(rule, in, index, rule->item_size), rule->item_size,
                       &rule->keying);
}

GIMG_INLINE bool median_ball_has(int z, int y, int x, int radius) {
    return z * z + y * y + x * x <= radius * radius;
}

static inline bool median_spans_last_three(const gimg_stencil *stencil) {
    return stencil->taps ==
           stencil->extent[GIMG_Z] * stencil->extent[GIMG_Y] * stencil->extent[GIMG_X];
}

// Sets one side of the tile, and updates the rest of the geometry.
GIMG_EXTERN void median_set_tile(median_region *region, const gimg_stencil *stencil, int axis,
                                 int64_t side);
GIMG_EXTERN median_region median_smallest_region(const gimg_stencil *stencil, int preferred);
// Fails for a window that spans more than the last three axes.
GIMG_EXTERN bool median_choose_gpu_region(median_setup *setup, const gimg_target *target,
                                          bool needs_scratch);
GIMG_EXTERN gimg_status median_list_taps(median_setup *setup, const uint8_t *footprint,
                                         gimg_plan *plan);

// Returns the rough nanoseconds for each output, which are infinite if brackets cannot serve.
GIMG_EXTERN double median_size_brackets(const median_setup *setup, const uint8_t *footprint,
                                        const gimg_target *target, median_brackets *brackets);
GIMG_EXTERN gimg_status median_list_for_brackets(const gimg_stencil *stencil,
                                                 const uint8_t *footprint,
                                                 const median_brackets *brackets, gimg_plan *plan);

// Indices into the table of algorithms. The GPU's generated networks come last.
typedef enum {
    MEDIAN_CPU_NETWORK,
    MEDIAN_CPU_PROGRAM,
    MEDIAN_CPU_SLIDING_BOX,
    MEDIAN_CPU_SLIDING,
    MEDIAN_SORTING,
    MEDIAN_SORTED_TILES,
    MEDIAN_COUNTED_TILES,
    MEDIAN_SLIDING,
    MEDIAN_SLIDING_IN_SCRATCH,
    MEDIAN_BRACKETS,
    MEDIAN_BISECTION,
    MEDIAN_FIRST_NETWORK
} median_method;

static inline const gimg_algorithm *median_algorithm(int method) {
    return &gimg_median.algorithms[method];
}

GIMG_EXTERN gimg_status median_plan_on_cpu(const median_setup *setup, const uint8_t *footprint,
                                           const gimg_target *target, gimg_plan *plan);
GIMG_EXTERN gimg_status median_plan_on_gpu(const median_setup *setup, const uint8_t *footprint,
                                           const gimg_target *target, gimg_plan *plan);
// For an input with these strides on the stencil's axes. It declines unless the best algorithm
// reads them.
GIMG_EXTERN gimg_status median_plan_strided(const median_setup *setup, const uint8_t *footprint,
                                            const int64_t strides[], const gimg_target *target,
                                            gimg_plan *plan);
// A rough time for each pixel, on one thread.
GIMG_EXTERN double median_cpu_nanoseconds(const median_setup *setup, const uint8_t *footprint);

GIMG_EXTERN gimg_status median_by_cpu_network(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_by_cpu_sliding(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_by_sorting(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_in_tiles(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_by_sliding(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_by_brackets(const void *setup, const gimg_buffers *buffers);
GIMG_EXTERN gimg_status median_by_bisection(const void *setup, const gimg_buffers *buffers);
