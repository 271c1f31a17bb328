// What the Python binding knows of the kernels: arrays, plans and operations. Each operation's job
// is in jobs/, and gimg_task.h and gimg_runtime.h add what the call path needs.
//
// A *job* describes work by shapes alone. Its planner turns it into a *plan* for one *target*, and
// the caller then runs the plan on *buffers* that it owns. Buffers are dense, in C order and native
// byte order, and aligned to their item size. A bool is 0 or 1. An output overlaps no other buffer,
// unless the job says that it may.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { GIMG_MAX_AXES = 8, GIMG_MAX_TAPS = 1 << 22 };
enum { GIMG_MAX_INPUTS = 3, GIMG_MAX_OUTPUTS = 4, GIMG_MAX_TABLES = 2 };

// One of these, or else a cudaError_t.
typedef int gimg_status;
enum {
    GIMG_OK = 0,
    GIMG_NO_HOST_MEMORY = -1,
    GIMG_INTERRUPTED = -2, // by the thread's watch
    GIMG_NO_DEVICE_MEMORY = 2,
    GIMG_CANNOT_START = 3, // above all in a process that was forked after CUDA started
};

#define GIMG_TRY(call)                                                                             \
    do {                                                                                           \
        gimg_status tried = (call);                                                                \
        if (tried != GIMG_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

// Arrays --------------------------------------------------------------------------------------

typedef enum {
    GIMG_BOOL,
    GIMG_UINT8,
    GIMG_UINT16,
    GIMG_UINT32,
    GIMG_UINT64,
    GIMG_INT8,
    GIMG_INT16,
    GIMG_INT32,
    GIMG_INT64,
    GIMG_FLOAT16,
    GIMG_FLOAT32,
    GIMG_FLOAT64,
    GIMG_COMPLEX64,
    GIMG_COMPLEX128,
    GIMG_DTYPE_COUNT
} gimg_dtype;

typedef struct {
    int ndim;
    int64_t size[GIMG_MAX_AXES];
} gimg_shape;

// A part of an array. Indices below 0 or past the end wrap around.
typedef struct {
    int64_t start[GIMG_MAX_AXES];
    gimg_shape shape;
} gimg_box;

// A new order of an array's axes: the new axis i is the old axis `from[i]`.
typedef struct {
    int from[GIMG_MAX_AXES];
} gimg_order;

// Where the items of an array of any layout lie.
typedef struct {
    void *data;
    gimg_dtype dtype;
    gimg_shape shape;
    int64_t strides[GIMG_MAX_AXES]; // in bytes
    bool swapped;                   // the byte order is not the machine's
} gimg_layout;

// The bytes of one item of any dtype, from the lowest address.
typedef struct {
    uint64_t words[2];
} gimg_item;

// A number as the user gave it: this type holds every float64 and 64-bit integer. Host code only.
typedef long double gimg_number;

int gimg_dtype_size(gimg_dtype dtype);
int64_t gimg_count(const gimg_shape *shape);
gimg_number gimg_lowest(gimg_dtype dtype);  // minus infinity for floats
gimg_number gimg_highest(gimg_dtype dtype); // infinity for floats
// Rounds to nearest (integers: half away from zero, NaN to 0) and clips to the dtype.
gimg_item gimg_make_item(gimg_dtype dtype, gimg_number real, gimg_number imaginary);
// The dtype in which to pick among an input's pixels and a fill, such that the value picked gives
// the right result in `out_dtype`.
gimg_dtype gimg_dtype_for_picking(gimg_dtype dtype, gimg_number fill, gimg_dtype out_dtype);

// What lies beyond the ends of an axis `abcd`.
typedef enum {
    GIMG_BORDER_CONSTANT, // kkk|abcd|kkk
    GIMG_BORDER_NEAREST,  // aaa|abcd|ddd
    GIMG_BORDER_REFLECT,  // cba|abcd|dcb
    GIMG_BORDER_MIRROR,   // dcb|abcd|cba
    GIMG_BORDER_WRAP,     // bcd|abcd|abc
} gimg_border;

// B-splines, each with the value of its order, then Keys's cubic with a = -0.75.
typedef enum {
    GIMG_NEAREST,
    GIMG_LINEAR,
    GIMG_SPLINE2,
    GIMG_SPLINE3,
    GIMG_SPLINE4,
    GIMG_SPLINE5,
    GIMG_KEYS,
} gimg_interpolation;

// Index x of an output axis has the coordinate (x + before) * factor + after.
typedef struct {
    double before, factor, after;
} gimg_scale;

// Output x reads the inputs from x - before to x - before + extent - 1.
typedef struct {
    int64_t extent[GIMG_MAX_AXES];
    int64_t before[GIMG_MAX_AXES];
    gimg_border border[GIMG_MAX_AXES];
} gimg_window;

// A box may have more than an integer can count.
double gimg_count_taps(const gimg_window *window, int ndim);
// Whether some tap lies beyond a constant border.
bool gimg_reads_fill(const gimg_window *window, int ndim);

// Plans ---------------------------------------------------------------------------------------

typedef void *gimg_stream;
enum { GIMG_HOST = -1 };

typedef struct {
    const void *in[GIMG_MAX_INPUTS]; // null for an optional one that is absent
    void *out[GIMG_MAX_OUTPUTS];
    const void *table; // the plan's table, in the target's memory
    void *scratch;     // the plan's scratch_bytes, in the target's memory, aligned to 16
    gimg_stream stream;
    int threads, multiprocessors; // the target's
} gimg_buffers;

typedef struct {
    const char *name;
    // On a device this only queues work on the stream: it neither allocates nor waits.
    gimg_status (*run)(const void *setup, const gimg_buffers *buffers);
} gimg_algorithm;

typedef struct {
    int device;  // a CUDA device, or GIMG_HOST
    int threads; // of the host
    // Of a device: the most shared memory that one thread block may have, and its size.
    int shared_bytes, multiprocessors;
    // For tests. A planner takes this algorithm wherever it is legal, however slow it may be.
    const gimg_algorithm *forced;
} gimg_target;

// Starts zeroed, and is released with gimg_free_plan whether or not planning succeeded.
typedef struct {
    const gimg_algorithm *algorithm; // for a chain, that of its main step
    void *setup;
    void *table; // on the host
    size_t table_bytes;
    size_t scratch_bytes;
    double nanoseconds; // on a large GPU, roughly. Only an operation with `reorder` must set it
    struct gimg_step *steps; // of a chain: see common/chain.h
    int step_count;
} gimg_plan;

gimg_status gimg_run_plan(const gimg_plan *plan, const gimg_buffers *buffers);
void gimg_free_plan(gimg_plan *plan);

// Operations ----------------------------------------------------------------------------------

// How far the inputs that one output of a filter reads may lie from it, to either side.
typedef struct {
    int64_t depth[GIMG_MAX_AXES];
    bool wraps[GIMG_MAX_AXES]; // past one end of the axis, it reads the other
} gimg_reach;

// The boxes of a call's arrays that a job's buffers hold.
typedef struct {
    gimg_box in[GIMG_MAX_INPUTS], out;
} gimg_part;

typedef struct {
    // Some output of the job is not empty. The plan keeps no pointer into the job.
    gimg_status (*plan)(const void *job, const gimg_target *target, gimg_plan *plan);
    const gimg_algorithm *algorithms; // ends with a null name
    size_t job_bytes;
    // Roughly, the time that one thread of the CPU needs for the whole job, if it has work.
    double (*cpu_nanoseconds)(const void *job);

    // The rest is optional. An operation without `narrow` needs its arrays whole.

    // For an operation of one output. Given a copy of a job, and a part of whole arrays, shrinks
    // both to what `block` of the output needs. part->out contains the block, and is right only
    // there. It allocates nothing, and the new job can be narrowed again.
    void (*narrow)(void *job, const gimg_box *block, gimg_part *part);
    // Its smallest block still reads whole axes. If that does not fit, the device is out of memory,
    // as for an operation without `narrow`.
    bool reads_whole_axes;
    // How many slices, along the third axis from the end, are faster together than apart. Blocks
    // keep a multiple of them if memory allows.
    int (*slices_together)(const void *job, const gimg_target *target);
    // Whether neighbours on the output's first axis may read boxes that lie far apart.
    bool (*is_scattered)(const void *job);
    // Before `narrow`: reads the block's share of the second input, which is on the host, and notes
    // in the copy of the job what lets the first input shrink too.
    void (*survey)(void *job, const gimg_box *block, const gimg_layout *second);
    // On a device, plans to read the first input where it lies, and so saves a copy. Its strides
    // are in items, and shrink from axis to axis, apart from their signs. It may decline, by
    // leaving the plan empty. With `reorder`, the plan's time is weighed against that of a copy.
    gimg_status (*plan_strided)(const void *job, const int64_t strides[], const gimg_target *target,
                                gimg_plan *plan);
    // For a filter, whose output has the shape of its input. That of one iteration.
    gimg_reach (*reach)(const void *job);
    // For a filter. Changes a copy of a job to suit arrays whose axes are in a new order. The
    // tables that it makes go in `owned`, and the caller frees them.
    gimg_status (*reorder)(void *job, const gimg_order *order, void *owned[GIMG_MAX_TABLES]);
    // Its rounding shows the order of the window's axes, so `reorder` must not change that.
    bool sums_in_order;
    // For a filter that is applied several times over: where the job keeps that count.
    int64_t *(*iterations)(void *job);
} gimg_operation;

// Interruption --------------------------------------------------------------------------------

// While a thread has a watch, long work on it asks `wants_stop` now and then, on that thread.
typedef struct gimg_watch {
    bool (*wants_stop)(struct gimg_watch *watch);
    int64_t due; // the rest starts zeroed
    bool stopped;
} gimg_watch;

// Sets this thread's watch, which may be null, and returns the one that it replaces.
gimg_watch *gimg_swap_watch(gimg_watch *watch);
// GIMG_INTERRUPTED from the time the watch wants a stop. It costs a look at the clock.
gimg_status gimg_checkpoint(void);

#ifdef __cplusplus
}
#endif
