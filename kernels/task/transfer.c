#include "task/transfer.h"
#include "common/gpu/runtime.h"
#include "common/items.h"
#include "task/layout.h"
#include "task/pinned_pool.h"
#include "task/workers.h"

// Up to this, the driver's own staging sends as fast as a pinned buffer. It fetches more slowly.
enum { SMALL_BYTES = 128 << 10 };

typedef struct {
    const gimg_layout *array, *buffer;
    const gimg_box *box;
    gimg_direction direction;
    gimg_shape side; // of a piece
    bool on_device, is_direct;
} transfer;

// Even pieces that each fit a pinned buffer, and are each one run of a dense copy of the shape.
static gimg_shape side_of_pieces(const gimg_shape *shape, gimg_dtype dtype) {
    gimg_shape side = *shape;
    int64_t room = GIMG_PINNED_BYTES / gimg_item_size(dtype);
    for (int axis = shape->ndim - 1; axis >= 0; axis--) {
        const int64_t size = shape->size[axis];
        side.size[axis] = gimg_even_part(size, room);
        room = gimg_max(room / size, 1);
    }
    return side;
}

static gimg_status cross_bus(const transfer *move, void *host, const gimg_layout *device,
                             gimg_stream stream) {
    const bool up = move->direction == GIMG_FROM_ARRAY;
    return gimg_copy_now(up ? device->data : host, up ? host : device->data,
                         gimg_layout_bytes(device), stream);
}

static gimg_status cross_by_pinned_buffer(const transfer *move, const gimg_box *box,
                                          const gimg_layout *device, gimg_stream stream) {
    gimg_layout pinned = gimg_dense_layout(NULL, device->dtype, &device->shape);
    GIMG_TRY(gimg_take_buffer(&pinned.data));
    if (move->direction == GIMG_FROM_ARRAY)
        gimg_copy_box(move->array, box, &pinned, GIMG_FROM_ARRAY);
    const gimg_status status = cross_bus(move, pinned.data, device, stream);
    if (move->direction == GIMG_TO_ARRAY && status == GIMG_OK)
        gimg_copy_box(move->array, box, &pinned, GIMG_TO_ARRAY);
    gimg_return_buffer(pinned.data);
    return status;
}

// Whether the box needs no pinned buffer: it is clean, and pinned already or small and on its way
// to the GPU.
static gimg_status can_go_direct(const gimg_layout *array, const gimg_box *box,
                                 gimg_direction direction, bool *is_direct) {
    if (gimg_wraps(box, &array->shape))
        return GIMG_OK;
    const gimg_layout slice = gimg_slice(array, box);
    const size_t bytes = gimg_layout_bytes(&slice);
    *is_direct = gimg_is_clean(&slice);
    const bool is_small = direction == GIMG_FROM_ARRAY && bytes <= SMALL_BYTES;
    for (int end = 0, device; end < 2 && *is_direct && !is_small; end++) {
        GIMG_TRY(gimg_device_of((char *)slice.data + end * (bytes - 1), &device));
        *is_direct = device != GIMG_HOST;
    }
    return GIMG_OK;
}

static gimg_status move_piece(void *context, int64_t index, int worker, gimg_stream stream) {
    (void)worker;
    const transfer *move = context;
    gimg_box piece = gimg_nth_box(&move->box->shape, &move->side, index);
    const gimg_layout buffer = gimg_slice(move->buffer, &piece);
    for (int axis = 0; axis < piece.shape.ndim; axis++)
        piece.start[axis] += move->box->start[axis];
    if (!move->on_device) {
        gimg_copy_box(move->array, &piece, &buffer, move->direction);
        return GIMG_OK;
    }
    return move->is_direct ? cross_bus(move, gimg_slice(move->array, &piece).data, &buffer, stream)
                           : cross_by_pinned_buffer(move, &piece, &buffer, stream);
}

gimg_status gimg_transfer(const gimg_layout *array, const gimg_box *box, const gimg_layout *buffer,
                          gimg_direction direction, const gimg_target *target, gimg_stream stream) {
    if (gimg_count(&box->shape) == 0)
        return GIMG_OK;
    const gimg_shape side = side_of_pieces(&box->shape, array->dtype);
    transfer move = {array, buffer, box, direction, side, .on_device = target->device != GIMG_HOST};
    if (move.on_device) {
        GIMG_TRY(can_go_direct(array, box, direction, &move.is_direct));
        // The long wait comes here, where it can be interrupted and holds no pinned buffer.
        GIMG_TRY(gimg_await_idle(stream));
    }
    const gimg_worker_loop pieces = {move_piece, &move, gimg_count_boxes(&box->shape, &side)};
    gimg_target crew = *target; // a thread is worth starting for two pieces
    crew.threads = move.is_direct ? 1 : (int)gimg_min(target->threads, pieces.items / 2);
    return gimg_run_workers(&pieces, &crew, stream);
}

gimg_status gimg_deliver(const gimg_layout *array, const gimg_box *box, const gimg_layout *buffer,
                         const gimg_target *target, gimg_stream stream) {
    if (target->device != GIMG_HOST)
        GIMG_TRY(gimg_await_idle(stream));
    gimg_watch *watch = gimg_swap_watch(NULL);
    const gimg_status status = gimg_transfer(array, box, buffer, GIMG_TO_ARRAY, target, stream);
    gimg_swap_watch(watch);
    return status;
}
