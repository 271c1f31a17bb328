// Padding of rows that are only a few packets long, as when a colour is added to each pixel. A
// thread block lists the sources of the columns, and of its rows. An item then costs two look-ups.
#include "pad/gpu/packets.cuh"

namespace {

constexpr int PACKETS = 2 * PACKETS_PER_THREAD; // of a thread, so that more share the lists
constexpr int BYTES = PACKETS * THREADS * sizeof(Packet); // of a thread block

// The list of columns goes on for a packet beyond the row's end, into the next rows.
struct __attribute__((aligned(8))) Column {
    int source, rows_ahead;
};

struct Lists {
    Packet fills[2 * GIMG_MAX_AXES];
    Column columns[PAD_LONGEST_SHORT_ROW + sizeof(Packet)];

    DEVICE_INLINE int64_t *rows() { return reinterpret_cast<int64_t *>(this + 1); }
};

// Most often only the last axis is padded. Rows are then evenly spaced, and need no list.
__host__ __device__ bool rows_are_even(const pad_setup &pad) {
    return pad.last_axis == 0 || (pad.last_axis == 1 && !pad.gathers && pad.axes[0].before == 0 &&
                                  pad.axes[0].size == pad.axes[0].by_padded.divisor);
}

// Writes the thread's packets. `start` is the thread block's first item, and `skipped` its column.
template <class Item, class SourceOfRow>
DEVICE_INLINE void write_packets(const PadArguments &args, const Lists &lists, int64_t start,
                                 int skipped, SourceOfRow source_of_row) {
    constexpr int ITEMS = sizeof(Packet) / sizeof(Item);
    const pad_setup &pad = args.pad;
    Item *const out = static_cast<Item *>(args.out);
#pragma unroll(ITEMS > 4 ? 1 : PACKETS_PER_THREAD)
    for (int i = 0; i < PACKETS; i++) {
        const int ahead = (i * THREADS + int(threadIdx.x)) * ITEMS;
        const int64_t first = start + ahead;
        if (GIMG_UNLIKELY(first < 0 || first + ITEMS > pad.items)) {
#pragma unroll 1
            for (int64_t item = gimg_max(first, 0); item < gimg_min(first + ITEMS, pad.items);
                 item++)
                out[item] = fetch<Item>(args, item);
            continue;
        }
        int row = skipped + ahead;
        const Column *const columns = lists.columns + gimg_split32(&row, &pad.by_row);
        Packet packet = {};
        // With wide margins, most rows are all fill.
        const int last_row = row + columns[ITEMS - 1].rows_ahead;
        if (pad.has_one_fill && source_of_row(row) < 0 && source_of_row(last_row) < 0 &&
            last_row <= row + 1) {
            fill_packet<Item>(packet, pad, ~0);
            *reinterpret_cast<Packet *>(out + first) = packet;
            continue;
        }
#pragma unroll
        for (int item = 0; item < ITEMS; item++) {
            const Column column = columns[item];
            const int64_t of_row = source_of_row(row + column.rows_ahead);
            Item value;
            if (column.source >= 0 && of_row >= 0)
                value = static_cast<const Item *>(args.in)[of_row + column.source * pad.step];
            else
                memcpy(&value, &lists.fills[~(column.source < 0 ? column.source : int(of_row))],
                       sizeof value);
            insert_item(packet, item, value);
        }
        *reinterpret_cast<Packet *>(out + first) = packet;
    }
}

template <class Item>
__global__ void __launch_bounds__(THREADS) pad_rows(ARGUMENTS PadArguments args) {
    const pad_setup &pad = args.pad;
    Lists &lists = *shared_memory<Lists>();
    constexpr int ITEMS = BYTES / sizeof(Item);
    const int64_t start = int64_t(blockIdx.x) * ITEMS - args.lead;
    int64_t first_row = gimg_max(start, 0);
    const int skipped = int(gimg_split(&first_row, &pad.by_row) + gimg_min(start, 0));
    for (int entry = int(threadIdx.x); entry < pad.by_row.divisor + int(sizeof(Packet));
         entry += THREADS) {
        int rows_ahead = entry;
        const int column = gimg_split32(&rows_ahead, &pad.by_row);
        lists.columns[entry] = {int(pad_source_of_column(&pad, args.gather, column)), rows_ahead};
    }
    if (threadIdx.x < 2 * GIMG_MAX_AXES)
        memcpy(&lists.fills[threadIdx.x], &pad.fill[threadIdx.x], sizeof(Packet));
    const bool is_even = rows_are_even(pad);
    const int64_t end = gimg_min(start + ITEMS, pad.items);
    for (int row = int(threadIdx.x); !is_even && (first_row + row) * pad.by_row.divisor < end;
         row += THREADS)
        lists.rows()[row] = pad_source_of_row(&pad, args.gather, first_row + row);
    __syncthreads();

    const int64_t stride = pad.axes[0].stride, origin = pad.first_source + first_row * stride;
    if (is_even) // the mask tells the compiler that no row is a fill
        write_packets<Item>(args, lists, start, skipped,
                            [&](int row) { return (origin + row * stride) & INT64_MAX; });
    else
        write_packets<Item>(args, lists, start, skipped,
                            [&](int row) { return lists.rows()[row]; });
}

} // namespace

gimg_status pad_short_rows(const void *setup, const gimg_buffers *buffers) {
    const pad_setup &pad = *static_cast<const pad_setup *>(setup);
    const int64_t rows = rows_are_even(pad) ? 0 : BYTES / pad.item_size / pad.by_row.divisor + 2;
    return launch_packets({pad_rows<uint8_t>, pad_rows<uint16_t>, pad_rows<uint32_t>,
                           pad_rows<uint64_t>, pad_rows<Packet>},
                          BYTES, sizeof(Lists) + rows * sizeof(int64_t), setup, buffers);
}
