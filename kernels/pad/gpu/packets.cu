// Padding on a GPU. The output is cut into *packets* of 16 aligned bytes, without regard to its
// rows. A packet that lies within its row's copy or within one margin is *plain*, and is stored as
// one vector. The others go item by item.
#include "pad/gpu/packets.cuh"

namespace {

// Loads the packet that starts at item `first`, if it is plain.
template <class Item>
DEVICE_INLINE bool load_plain_packet(const PadArguments &args, int64_t first, Packet &packet) {
    constexpr int ITEMS = sizeof(Packet) / sizeof(Item);
    constexpr int OVERREAD = sizeof(Item) < 4 ? 4 : 0; // by load_unaligned
    const pad_setup &pad = args.pad;
    if (first < 0 || first >= pad.items)
        return false;
    int64_t row = first, column = gimg_split(&row, &pad.by_row);
    int64_t of_column = column - pad.copy_begin;
    int slope = 1;
    if (column < pad.copy_begin || column + ITEMS > pad.copy_end) {
        const pad_margin &margin = pad.margins[column >= pad.copy_begin];
        if (column < margin.begin || column + ITEMS > margin.end)
            return false;
        slope = margin.slope;
        of_column = margin.source + (column - margin.begin) * slope;
    }
    const int64_t source =
        pad_join_sources(&pad, pad_source_of_row(&pad, args.gather, row), of_column);
    if (source < 0) {
        fill_packet<Item>(packet, pad, source);
        return true;
    }
    if (slope != 1 || pad.step != 1) {
        packet = {};
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            insert_item(packet, i,
                        static_cast<const Item *>(args.in)[source + i * slope * pad.step]);
        return true;
    }
    if (OVERREAD && (source < OVERREAD || source + ITEMS + OVERREAD > pad.source_items))
        return false;
    packet = load_unaligned<4>(static_cast<const Item *>(args.in) + source);
    return true;
}

// The thread block's packets that are not plain. Their items are shared among all its threads,
// because one warp that did its own would keep the others waiting.
struct Leftovers {
    int count;
    uint16_t packets[PACKETS_PER_THREAD * THREADS];
};

template <class Item>
__global__ void __launch_bounds__(THREADS) pad_packets(ARGUMENTS PadArguments args) {
    constexpr int ITEMS = sizeof(Packet) / sizeof(Item);
    const int64_t first = int64_t(blockIdx.x) * PACKETS_PER_THREAD * THREADS * ITEMS - args.lead;
    Item *out = static_cast<Item *>(args.out);
    Leftovers &leftovers = *shared_memory<Leftovers>();
    if (threadIdx.x == 0)
        leftovers.count = 0;
    __syncthreads();

    Packet packets[PACKETS_PER_THREAD];
    bool plain[PACKETS_PER_THREAD];
#pragma unroll
    for (int i = 0; i < PACKETS_PER_THREAD; i++) {
        int packet = i * THREADS + int(threadIdx.x);
        plain[i] = load_plain_packet<Item>(args, first + packet * ITEMS, packets[i]);
        if (!plain[i])
            leftovers.packets[atomicAdd(&leftovers.count, 1)] = uint16_t(packet);
    }
    __syncthreads();

    // The leftovers go first, while the loads of the plain packets are still in flight.
    for (int i = int(threadIdx.x); i < leftovers.count * ITEMS; i += THREADS) {
        int64_t item = first + (leftovers.packets[i / ITEMS] * ITEMS + i % ITEMS);
        if (item >= 0 && item < args.pad.items)
            out[item] = fetch<Item>(args, item);
    }
#pragma unroll
    for (int i = 0; i < PACKETS_PER_THREAD; i++)
        if (plain[i])
            *reinterpret_cast<Packet *>(out + first + (i * THREADS + threadIdx.x) * ITEMS) =
                packets[i];
}

} // namespace

gimg_status pad_in_packets(const void *setup, const gimg_buffers *buffers) {
    return launch_packets({pad_packets<uint8_t>, pad_packets<uint16_t>, pad_packets<uint32_t>,
                           pad_packets<uint64_t>, pad_packets<Packet>},
                          PACKETS_PER_THREAD * THREADS * sizeof(Packet), sizeof(Leftovers), setup,
                          buffers);
}
