// Filters a packed image a piece at a time, with the running AND in the nearest cache. A piece lies
// along a row, or where rows are too short for vectors, down a column of words.
#include "binary/cpu/pass.h"

#include <string.h>

enum { PIECE = 512 }; // words

// The word of the output, from that of the running AND.
GIMG_INLINE gimg_word finish_word(const binary_loop *loop, int64_t index, gimg_word all) {
    const gimg_word result = all ^ loop->pass.flip;
    return loop->mask ? (result & loop->mask[index]) | (loop->in[index] & ~loop->mask[index])
                      : result;
}

// Along rows ----------------------------------------------------------------------------------

// ANDs into `all` the first tap of a chord, for `count` words from `column` on.
static void and_shifted(gimg_word *restrict all, int count, const gimg_word *restrict row,
                        int64_t pitch, int64_t column, const gimg_chord *chord, gimg_word border) {
    const gimg_word flip = chord->flip;
    const int shift = chord->start & 31;
    const int64_t first = column + (chord->start >> 5);
    // Between these, both words lie in the row.
    const int begin = (int)gimg_min(gimg_max(-first, 0), count);
    const int end = (int)gimg_min(gimg_max(pitch - 1 - first, begin), count);
    for (int i = 0; i < begin; i++)
        all[i] &= flip ^ gimg_shifted_word(row, pitch, column + i, chord->start, border);
    for (int i = begin; i < end; i++)
        all[i] &= flip ^ (row[first + i] >> shift | row[first + i + 1] << 1 << (31 - shift));
    for (int i = end; i < count; i++)
        all[i] &= flip ^ gimg_shifted_word(row, pitch, column + i, chord->start, border);
}

static void widen(gimg_word *all, int count, int taps) {
    for (int covered = 1; covered < taps;) {
        const int shift = binary_next_shift(&covered, taps);
        for (int i = 0; i < count; i++)
            all[i] &= all[i] >> shift | all[i + 1] << (GIMG_WORD_BITS - shift);
        all[count] &= all[count] >> shift;
    }
}

static void filter_along(const binary_loop *loop, const gimg_word_place *place, int count) {
    const binary_setup *setup = loop->setup;
    const binary_pass pass = loop->pass;
    const gimg_chord *chords = binary_chords(setup) + pass.first_chord;
    gimg_word all[PIECE + 1];
    memset(all, (uint8_t)pass.initial, (count + 1) * sizeof *all);
    for (int index = 0; index < pass.chord_count; index++) {
        const gimg_chord *chord = &chords[index];
        if (gimg_has_row(&setup->rows, place, chord))
            and_shifted(all, count + 1, loop->in + place->index - place->column + chord->offset,
                        setup->rows.pitch.divisor, place->column, chord, setup->border);
        else if (setup->border == chord->flip)
            memset(all, 0, (count + 1) * sizeof *all);
        widen(all, count, binary_widening(chords, index, pass.chord_count));
    }
    gimg_word *restrict out = loop->out + place->index;
    for (int i = 0; i < count; i++)
        out[i] = finish_word(loop, place->index + i, all[i]);
    out[count - 1] =
        gimg_pad_word(out[count - 1], setup->rows.width, place->column + count - 1, setup->border);
}

void GIMG_SIMD(binary_filter_rows)(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const binary_loop loop = *(const binary_loop *)context;
    const gimg_bit_rows *rows = &loop.setup->rows;
    while (begin < end) {
        const gimg_word_place place = gimg_locate_word(rows, begin);
        const int64_t count =
            gimg_min(gimg_min(end - begin, rows->pitch.divisor - place.column), PIECE);
        filter_along(&loop, &place, (int)count);
        begin += count;
    }
}

// Down columns --------------------------------------------------------------------------------

// Each of `all` is a word with the next one, which widening reads. This ANDs in what a chord's
// first tap reads for `count` rows from `place` down.
static void and_rows(uint64_t *restrict all, int count, const binary_loop *loop,
                     gimg_word_place place, const gimg_chord *chord) {
    const gimg_bit_rows *rows = &loop->setup->rows;
    const gimg_word border = loop->setup->border;
    const int64_t pitch = rows->pitch.divisor, top = place.at[0] + chord->step[0];
    place.at[0] = -chord->step[0]; // so that only the other axes are in question
    const int begin =
        gimg_has_row(rows, &place, chord) ? (int)gimg_min(gimg_max(-top, 0), count) : count;
    const int end = (int)gimg_min(gimg_max(rows->size[0].divisor - top, begin), count);
    for (int i = 0; border == chord->flip && i < count; i++)
        all[i] = i >= begin && i < end ? all[i] : 0;
    // Three words of each row hold the 64 bits. Each takes a loop, with its shift fixed.
    for (int word = 0, shift = chord->start & 31; word < 2 + (shift > 0); word++) {
        const int64_t ahead = (chord->start >> 5) + word,
                      first = place.index + chord->offset + ahead;
        const int left = (int)gimg_max(GIMG_WORD_BITS * word - shift, 0), right = word ? 0 : shift;
        const gimg_word unflip = ~chord->flip;
        if ((uint64_t)(place.column + ahead) < (uint64_t)pitch)
            for (int i = begin; i < end; i++)
                all[i] &= ~((uint64_t)(loop->in[first + i * pitch] ^ unflip) >> right << left);
        else if (border == chord->flip)
            for (int i = begin; i < end; i++)
                all[i] &= ~((uint64_t)GIMG_ALL_BITS >> right << left);
    }
}

static void filter_down(const binary_loop *loop, const gimg_word_place *place, int count) {
    const binary_setup *setup = loop->setup;
    const gimg_chord *chords = binary_chords(setup) + loop->pass.first_chord;
    uint64_t all[PIECE];
    memset(all, (uint8_t)loop->pass.initial, count * sizeof *all);
    for (int index = 0; index < loop->pass.chord_count; index++) {
        and_rows(all, count, loop, *place, &chords[index]);
        const int taps = binary_widening(chords, index, loop->pass.chord_count);
        for (int covered = 1; covered < taps;)
            for (int i = 0, shift = binary_next_shift(&covered, taps); i < count; i++)
                all[i] &= all[i] >> shift;
    }
    for (int i = 0; i < count; i++) {
        const int64_t index = place->index + i * setup->rows.pitch.divisor;
        loop->out[index] = gimg_pad_word(finish_word(loop, index, (gimg_word)all[i]),
                                         setup->rows.width, place->column, setup->border);
    }
}

void GIMG_SIMD(binary_filter_columns)(const void *context, int64_t begin, int64_t end,
                                      void *memory) {
    (void)memory;
    const binary_loop loop = *(const binary_loop *)context;
    const gimg_bit_rows *rows = &loop.setup->rows;
    while (begin < end) {
        gimg_word_place place = gimg_locate_word(rows, begin * rows->pitch.divisor);
        const int64_t count =
            gimg_min(gimg_min(end - begin, rows->size[0].divisor - place.at[0]), PIECE);
        for (; place.column < rows->pitch.divisor; place.column++, place.index++)
            filter_down(&loop, &place, (int)count);
        begin += count;
    }
}
