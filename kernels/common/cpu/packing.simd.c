// The loops that turn items into bits, and bits into bools.
#include "common/cpu/packing.h"
#include "common/items.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

// Which of 32 bytes are not zero.
GIMG_INLINE gimg_word pack_bytes(const uint8_t *bytes) {
    gimg_word word = 0;
#ifdef __SSE2__
    for (int i = 0; i < GIMG_WORD_BITS; i += 16) {
        const __m128i loaded = _mm_loadu_si128((const __m128i *)(bytes + i));
        word |= (gimg_word)_mm_movemask_epi8(_mm_cmpeq_epi8(loaded, _mm_setzero_si128())) << i;
    }
    return ~word;
#else
    for (int i = 0; i < GIMG_WORD_BITS; i++)
        word |= (gimg_word)(bytes[i] != 0) << i;
    return word;
#endif
}

GIMG_INLINE gimg_word pack_items(const char *items, int64_t count, int size, uint64_t truth_bits) {
    if (size == 1 && count == GIMG_WORD_BITS)
        return pack_bytes((const uint8_t *)items);
    uint8_t truths[GIMG_WORD_BITS] = {0};
    for (int i = 0; i < count; i++)
        truths[i] = (gimg_load_bits(items, i, size) & truth_bits) != 0;
    return pack_bytes(truths);
}

GIMG_INLINE void pack_words(const gimg_packing_loop *loop, int64_t begin, int64_t end, int size) {
    const gimg_packing packing = loop->packing;
    const int64_t width = loop->rows->width, pitch = loop->rows->pitch.divisor;
    const int64_t total = loop->rows->words / pitch * width;
    const uint64_t truth_bits = gimg_truth_bits(packing.dtype, size);
    const char *const items = loop->items;
    int64_t row = begin, column = gimg_split(&row, &loop->rows->pitch);
    for (gimg_word *out = loop->words + begin, *stop = loop->words + end; out < stop; out++) {
        // A row's last word reads on into the next row, which is faster than stopping short.
        const int64_t first = row * width + column * GIMG_WORD_BITS, left = total - first;
        gimg_word word = GIMG_ALL_BITS;
        if (items && left >= GIMG_WORD_BITS)
            word = pack_items(items + first * size, GIMG_WORD_BITS, size, truth_bits);
        else if (items)
            word = pack_items(items + first * size, left, size, truth_bits);
        *out = gimg_pad_word(word ^ packing.flip, width, column, packing.padding);
        if (++column == pitch) {
            column = 0;
            row++;
        }
    }
}

void GIMG_SIMD(gimg_pack_words)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const gimg_packing_loop *loop = context;
    switch (gimg_item_size(loop->packing.dtype)) {
    case 1:
        pack_words(loop, begin, end, 1);
        break;
    case 2:
        pack_words(loop, begin, end, 2);
        break;
    case 4:
        pack_words(loop, begin, end, 4);
        break;
    default:
        pack_words(loop, begin, end, 8);
    }
}

GIMG_INLINE void unpack_word(gimg_word word, uint8_t *bytes) {
#ifdef __AVX2__
    // Each byte of the word goes to eight lanes, and each of those keeps its own bit.
    const int64_t ones = 0x0101010101010101;
    const __m256i spread = _mm256_shuffle_epi8(_mm256_set1_epi32((int)word),
                                               _mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones));
    const __m256i own = spread & _mm256_set1_epi64x((int64_t)0x8040201008040201);
    _mm256_storeu_si256((__m256i *)bytes, _mm256_min_epu8(own, _mm256_set1_epi8(1)));
#else
    for (int i = 0; i < GIMG_WORD_BITS; i += 4)
        memcpy(bytes + i, &(uint32_t){gimg_bytes_of_nibble(word >> i)}, 4);
#endif
}

void GIMG_SIMD(gimg_unpack_words)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const gimg_packing_loop loop = *(const gimg_packing_loop *)context;
    const int64_t width = loop.rows->width, pitch = loop.rows->pitch.divisor;
    int64_t row = begin, column = gimg_split(&row, &loop.rows->pitch);
    uint8_t *out = (uint8_t *)loop.items + row * width + column * GIMG_WORD_BITS;
    for (int64_t index = begin; index < end; index++) {
        const gimg_word word = loop.words[index] ^ loop.packing.flip;
        const int64_t pixels = gimg_min(width - column * GIMG_WORD_BITS, GIMG_WORD_BITS);
        if (pixels == GIMG_WORD_BITS)
            unpack_word(word, out);
        else
            for (int i = 0; i < pixels; i++)
                out[i] = word >> i & 1;
        out += pixels;
        column = column + 1 < pitch ? column + 1 : 0;
    }
}
