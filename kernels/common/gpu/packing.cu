// Packs a mask. Each thread makes one word, from the aligned packets that hold its 32 items.
#include "common/gpu/packing.cuh"
#include "common/items.h"

namespace {

struct Arguments {
    gimg_bit_rows rows;
    gimg_packing packing;
    const char *in;
    int64_t bytes; // of the input
    gimg_word *out;
};

// A bit for each item in 32 bits, set unless the item is zero.
template <int SIZE>
DEVICE_INLINE gimg_word truths_of(uint32_t items, uint32_t truth_bits) {
    if constexpr (SIZE == 1) {
        // A carry sets the top bit of each byte that is not zero, and a product gathers the four.
        const uint32_t tops = (((items & 0x7F7F7F7F) + 0x7F7F7F7F) | items) & 0x80808080;
        return tops * 0x00204081 >> 28;
    } else if constexpr (SIZE == 2) {
        return ((items & truth_bits) != 0) | ((items >> 16 & truth_bits) != 0) << 1;
    } else {
        return (items & truth_bits) != 0;
    }
}

template <int SIZE>
DEVICE_INLINE gimg_word truths_of(uint4 packet, uint64_t truth_bits) {
    if constexpr (SIZE == 8) {
        const uint32_t high = uint32_t(truth_bits >> 32);
        return ((packet.x | (packet.y & high)) != 0) | ((packet.z | (packet.w & high)) != 0) << 1;
    } else {
        const auto part = [=](uint32_t items, int index) {
            return truths_of<SIZE>(items, uint32_t(truth_bits)) << index * (4 / SIZE);
        };
        return part(packet.x, 0) | part(packet.y, 1) | part(packet.z, 2) | part(packet.w, 3);
    }
}

template <int SIZE>
DEVICE_INLINE gimg_word pack_word(const Arguments &args, int64_t first_item) {
    constexpr int PACKETS = GIMG_WORD_BITS * SIZE / 16, ITEMS = 16 / SIZE;
    const uint64_t truth_bits = gimg_truth_bits(args.packing.dtype, SIZE);
    const int skew = int(uintptr_t(args.in + first_item * SIZE) % 16);
    const int64_t first_byte = first_item * SIZE - skew;
    gimg_word word = 0;
    if (first_byte < 0 || first_byte + (PACKETS + 1) * 16 > args.bytes) { // at the array's ends
#pragma unroll 1
        for (int i = 0; i < GIMG_WORD_BITS && (first_item + i) * SIZE < args.bytes; i++)
            word |= gimg_word((gimg_load_bits(args.in, first_item + i, SIZE) & truth_bits) != 0)
                    << i;
        return word;
    }
    const auto *packets = reinterpret_cast<const uint4 *>(args.in + first_byte);
    const uint4 last = skew ? packets[PACKETS] : uint4{};
#pragma unroll
    for (int i = 0; i < PACKETS; i++)
        word |= truths_of<SIZE>(packets[i], truth_bits) << i * ITEMS;
    return skew ? gimg_funnel(word, truths_of<SIZE>(last, truth_bits), skew / SIZE) : word;
}

template <int SIZE>
__global__ void __launch_bounds__(ITEM_THREADS) pack(ARGUMENTS Arguments args) {
    const int64_t index = item_index(), width = args.rows.width;
    if (index >= args.rows.words)
        return;
    int64_t row = index;
    const int64_t column = gimg_split(&row, &args.rows.pitch), x = column * GIMG_WORD_BITS;
    const gimg_word word =
        args.in && x < width ? pack_word<SIZE>(args, row * width + x) : GIMG_ALL_BITS;
    args.out[index] = gimg_pad_word(word ^ args.packing.flip, width, column, args.packing.padding);
}

} // namespace

gimg_status pack_on_gpu(const gimg_bit_rows &rows, gimg_packing packing, const void *in,
                        gimg_word *out, gimg_stream stream) {
    const int size = gimg_item_size(packing.dtype);
    const int64_t bytes = rows.words / rows.pitch.divisor * rows.width * size;
    return launch(size == 1   ? pack<1>
                  : size == 2 ? pack<2>
                  : size == 4 ? pack<4>
                              : pack<8>,
                  item_grid(rows.words), stream,
                  Arguments{rows, packing, static_cast<const char *>(in), bytes, out});
}
