// What the binding's call path knows of the kernels, besides gimg.h.
//
// A *task* is a job with its arrays, of any layout, on the host or the device. It runs as one
// *block* of its output. If its arrays are all on the host and its operation can be narrowed, it
// may run as many.
#pragma once

#include "gimg.h"

// Layouts -------------------------------------------------------------------------------------

gimg_layout gimg_dense_layout(void *data, gimg_dtype dtype, const gimg_shape *shape);
size_t gimg_layout_bytes(const gimg_layout *layout); // of a dense copy
// Whether the kernels can take it as it is.
bool gimg_is_clean(const gimg_layout *layout);
// The first byte of a layout that is not empty, and the one after its last.
void gimg_find_bounds(const gimg_layout *layout, uintptr_t *low, uintptr_t *high);
bool gimg_may_overlap(const gimg_layout *a, const gimg_layout *b);

// Tasks ---------------------------------------------------------------------------------------

enum { GIMG_MAX_ARRAYS = GIMG_MAX_INPUTS + GIMG_MAX_OUTPUTS };

typedef struct {
    gimg_layout layout;
    bool is_on_device;
    gimg_dtype job_dtype; // what the job reads or writes. If it is another, both are real
} gimg_array;

typedef struct {
    const gimg_operation *operation; // null to copy the one input to the one output
    void *job;
    int input_count, array_count;
    gimg_array arrays[GIMG_MAX_ARRAYS]; // the inputs, then the outputs
    bool writes_outputs_last;           // through copies, even if they seem to overlap nothing
    bool keeps_order;                   // of the axes, even where another would be faster
    gimg_target target;                 // on a device, `threads` serve the transfers
} gimg_task;

// The first output, which is the one that blocks divide.
static inline const gimg_layout *gimg_result_of(const gimg_task *task) {
    return &task->arrays[task->input_count].layout;
}

// Its plan is released with gimg_free_plan, whether or not planning succeeded.
typedef struct {
    gimg_box box; // of the result
    gimg_part part;
    bool is_reordered; // the plan is for arrays whose axes are in `order`
    gimg_order order;
    bool reads_strided; // the plan reads the first input where it lies
    gimg_plan plan;
} gimg_block;

// For tests, as a target's `forced`: a block's axes are reordered even if that does not pay.
extern const gimg_algorithm gimg_reordering;

// Plans all of a task as one block. Some output is not empty, and none needs an address yet.
gimg_status gimg_plan_whole(const gimg_task *task, gimg_block *block);
// The target's memory that the block needs for its table, its scratch and any copies of arrays.
size_t gimg_workspace_bytes(const gimg_task *task, const gimg_block *block);
// On a device this only queues work, unless an array is on the host. It is a range in a profile.
gimg_status gimg_run_block(const gimg_task *task, const gimg_block *block, void *workspace,
                           gimg_stream stream);

// Host arrays ---------------------------------------------------------------------------------

enum { GIMG_OVER_LIMIT = -3 }; // a status: no way to cut the task keeps to the memory limit

typedef struct gimg_streaming {
    size_t memory_limit; // for workspaces; SIZE_MAX for none
    size_t host_limit;   // the same on the host, where it holds though no limit was asked for
    int steps;           // in which to do the work, if that costs little
    int slow_steps;      // the same, even if each moves the whole array
    bool shields_out;    // the output is written only once the result is complete
    // Memory for a dense array like the output, which lasts until the task ends. Null stops it.
    void *(*new_spare)(struct gimg_streaming *streaming);

    // The rest starts zeroed.
    int64_t rounds;
    int64_t blocks, blocks_done; // of this round
    double share_before, share;  // of the work: that of earlier rounds, and this one's
    const gimg_algorithm *algorithm;
    size_t least_bytes; // the smallest workspace that was found, if that exceeds the limit
} gimg_streaming;

// Runs a task whose arrays are all on the host, and waits for it. On a device, the work follows
// what the stream holds.
gimg_status gimg_stream_task(const gimg_task *task, gimg_streaming *streaming, gimg_stream stream);
// From 0 to 1. For the thread that runs the task, from its watch.
double gimg_share_done(const gimg_streaming *streaming);

// The most iterations of a filter to run between two exchanges of halos among blocks of `side`.
int64_t gimg_iterations_per_round(const gimg_reach *reach, const gimg_shape *shape,
                                  const gimg_shape *side);
