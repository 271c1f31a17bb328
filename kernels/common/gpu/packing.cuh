// Packs masks to bits on a GPU, and unpacks them.
#pragma once

#include "common/bits.h"
#include "common/gpu/words.cuh"

// A null input is all ones, before any flip.
gimg_status pack_on_gpu(const gimg_bit_rows &rows, gimg_packing packing, const void *in,
                        gimg_word *out, gimg_stream stream);

// The pixels that the words before this one hold.
DEVICE_INLINE int64_t pixels_before(const gimg_bit_rows &rows, int64_t word) {
    const int64_t column = gimg_split(&word, &rows.pitch);
    return word * rows.width + gimg_min(column * GIMG_WORD_BITS, rows.width);
}

constexpr size_t unpacking_bytes(int words) {
    return (words + 2) * sizeof(gimg_word);
}

// A tile's pixels are consecutive in the output, from `origin` on. In shared memory they lie from
// bit `skew` to bit `end`, such that every 16 bits there are one packet of the output.
struct BitSpan {
    int64_t origin;
    int skew, end;
};

// Stages the bits of rows that end within a word, or of an output that starts within a packet.
template <int THREADS, int WORDS>
DEVICE_INLINE BitSpan close_gaps(const gimg_bit_rows &rows, int64_t tile,
                                 const gimg_word (&own)[WORDS], const uint8_t *out) {
    gimg_word *const staged = shared_memory<gimg_word>();
#pragma unroll 1
    for (int i = int(threadIdx.x); i < THREADS * WORDS + 2; i += THREADS)
        staged[i] = 0;
    const int64_t origin = pixels_before(rows, tile);
    const int skew = int(uintptr_t(out + origin) % sizeof(uint4));
    const auto bit_of = [&](int thread) {
        return skew +
               int(pixels_before(rows, gimg_min(tile + thread * WORDS, rows.words)) - origin);
    };
    const int first = bit_of(threadIdx.x), pixels = bit_of(threadIdx.x + 1) - first;
    __syncthreads();
    gimg_word previous = 0;
#pragma unroll
    for (int i = 0; i <= WORDS; i++) {
        const int left = pixels - i * GIMG_WORD_BITS;
        const gimg_word word = i == WORDS || left <= 0 ? 0
                               : left < GIMG_WORD_BITS ? own[i] & ~(GIMG_ALL_BITS << left)
                                                       : own[i];
        if (const gimg_word moved = __funnelshift_l(previous, word, first))
            atomicOr(staged + unsigned(first) / GIMG_WORD_BITS + i, moved);
        previous = word;
    }
    return {origin, skew, bit_of(THREADS)};
}

// Writes a tile of a packed array as bools. Each thread brings the next WORDS words, of one row.
template <int THREADS, int WORDS>
DEVICE_INLINE void unpack_tile(const gimg_bit_rows &rows, const Words<WORDS> &own, uint8_t *out) {
    constexpr int TILE = THREADS * WORDS, PACKET = sizeof(uint4);
    const int64_t tile = int64_t(blockIdx.x) * TILE;
    BitSpan span = {tile * GIMG_WORD_BITS, 0,
                    int(gimg_min(rows.words - tile, TILE)) * GIMG_WORD_BITS};
    if (rows.width == rows.pitch.divisor * GIMG_WORD_BITS && uintptr_t(out) % PACKET == 0)
        shared_memory<Words<WORDS>>()[threadIdx.x] = own;
    else
        span = close_gaps<THREADS>(rows, tile, own.word, out);
    __syncthreads();

    const auto [origin, skew, end] = span;
    uint8_t *const bytes = out + origin;
#pragma unroll 1
    for (int bit = threadIdx.x * PACKET; bit < end; bit += THREADS * PACKET) {
        const gimg_word bits = shared_memory<uint16_t>()[unsigned(bit) / PACKET];
        if (bit >= skew && bit + PACKET <= end) {
            *reinterpret_cast<uint4 *>(bytes + (bit - skew)) = {
                gimg_bytes_of_nibble(bits), gimg_bytes_of_nibble(bits >> 4),
                gimg_bytes_of_nibble(bits >> 8), gimg_bytes_of_nibble(bits >> 12)};
        } else { // a packet that the tile shares with another
#pragma unroll 1
            for (int i = max(bit, skew); i < min(bit + PACKET, end); i++)
                bytes[i - skew] = bits >> (i - bit) & 1;
        }
    }
}
