// The loops over words. They are built for each instruction set, as they count bits and fill runs.
#include "common/items.h"
#include "label/cpu/forest.h"

// A copy, which the compiler knows that no store can change.
static forest forest_of(const void *context) {
    return ((const forest_loop *)context)->trees;
}

// Leaves each chunk's own count in `chunk_before`.
void GIMG_SIMD(label_count_starts)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const forest trees = forest_of(context);
    const gimg_bit_rows *rows = &trees.setup.rows;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        const int64_t first = chunk * LABEL_CHUNK,
                      stop = gimg_min(first + LABEL_CHUNK, rows->words);
        int64_t column = gimg_locate_word(rows, first).column;
        int count = 0;
        for (int64_t index = first; index < stop; index++) {
            const gimg_word starts = find_starts(&trees, index, column == 0);
            trees.starts.bits[index] = starts;
            trees.starts.before[index] = (uint16_t)count;
            count += count_bits(starts);
            column = column + 1 < rows->pitch.divisor ? column + 1 : 0;
        }
        trees.starts.chunk_before[chunk] = count;
    }
}

void GIMG_SIMD(label_join_words)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const forest trees = forest_of(context);
    for (int64_t index = begin; index < end; index++)
        join_word(&trees, index, false);
}

// The parents have become labels. The pixels go to the items from `first` on.
GIMG_INLINE void paint_word(const forest *trees, int64_t index, void *labels, int64_t first,
                            int pixels, int size) {
    const gimg_word bits = trees->bits[index], starts = trees->starts.bits[index];
    run_index run = bits ? run_at(trees, index, lowest_bit(bits)) : 0;
    gimg_word later_starts = starts & (bits - 1) & bits;
    if (later_starts == 0 && pixels == GIMG_WORD_BITS) { // at most one run, in a loop of vectors
        const run_index label = bits ? trees->parents[run] : 0;
        for (int i = 0; i < GIMG_WORD_BITS; i++)
            gimg_store_bits(labels, first + i, size, bits & (gimg_word)1 << i ? label : 0);
        return;
    }
    for (int i = 0; i < pixels; i++, later_starts >>= 1) {
        run += later_starts & 1;
        gimg_store_bits(labels, first + i, size, trees->parents[run] & -(run_index)(bits >> i & 1));
    }
}

GIMG_INLINE void paint_words(const forest_loop *loop, int64_t begin, int64_t end, int size) {
    const forest trees = loop->trees;
    const gimg_bit_rows *rows = &trees.setup.rows;
    const gimg_word_place place = gimg_locate_word(rows, begin);
    int64_t x = place.column * GIMG_WORD_BITS, first = place.row * rows->width + x;
    for (int64_t index = begin; index < end; index++) {
        const int pixels = (int)gimg_min(rows->width - x, GIMG_WORD_BITS);
        paint_word(&trees, index, loop->labels, first, pixels, size);
        first += pixels;
        x = x + pixels < rows->width ? x + pixels : 0;
    }
}

void GIMG_SIMD(label_paint_words)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const forest_loop *loop = context;
    if (loop->trees.setup.label_size == 4)
        paint_words(loop, begin, end, 4);
    else
        paint_words(loop, begin, end, 8);
}

void GIMG_SIMD(flood_mark_roots)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const forest trees = forest_of(context);
    for (int64_t index = begin; index < end; index++)
        mark_roots(&trees, index);
}

void GIMG_SIMD(flood_words)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const forest trees = forest_of(context);
    for (int64_t index = begin; index < end; index++)
        trees.seeds[index] = flooded_word(&trees, index);
}
