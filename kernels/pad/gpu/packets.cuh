// What padding's kernels share. Each thread writes a few whole packets of the output.
#pragma once

#include "common/gpu/words.cuh"
#include "pad/pad.h"

constexpr int THREADS = 128;
constexpr int PACKETS_PER_THREAD = 4; // loads in flight
using Packet = Words<4>;

struct PadArguments {
    pad_setup pad;
    const void *in;
    void *out;
    const int64_t *gather;
    int lead; // items from the start of the first packet to the start of the output
};

template <class Item>
DEVICE_INLINE Item fill_item(const pad_setup &pad, int64_t source) {
    Item item;
    memcpy(&item, &pad.fill[~source], sizeof item);
    return item;
}

template <class Item>
DEVICE_INLINE void fill_packet(Packet &packet, const pad_setup &pad, int64_t source) {
    packet = {};
#pragma unroll
    for (int i = 0; i < int(sizeof(Packet) / sizeof(Item)); i++)
        insert_item(packet, i, fill_item<Item>(pad, source));
}

template <class Item>
DEVICE_INLINE Item fetch(const PadArguments &args, int64_t item) {
    int64_t row = item, column = gimg_split(&row, &args.pad.by_row);
    int64_t source = pad_join_sources(&args.pad, pad_source_of_row(&args.pad, args.gather, row),
                                      pad_source_of_column(&args.pad, args.gather, column));
    return source < 0 ? fill_item<Item>(args.pad, source)
                      : static_cast<const Item *>(args.in)[source];
}

// Takes a kernel for each size of item.
inline gimg_status launch_packets(void (*const (&by_size_log2)[5])(PadArguments),
                                  int thread_block_bytes, size_t shared_bytes, const void *setup,
                                  const gimg_buffers *buffers) {
    const pad_setup &pad = *static_cast<const pad_setup *>(setup);
    int lead = int(uintptr_t(buffers->out[0]) % sizeof(Packet)) / pad.item_size;
    int64_t thread_blocks = gimg_ceil_div((lead + pad.items) * pad.item_size, thread_block_bytes);
    return launch(
        by_size_log2[__builtin_ctz(pad.item_size)], {thread_blocks, THREADS, shared_bytes},
        buffers->stream,
        PadArguments{pad,
                     static_cast<const char *>(buffers->in[0]) - pad.first_source * pad.item_size,
                     buffers->out[0], static_cast<const int64_t *>(buffers->table), lead});
}
