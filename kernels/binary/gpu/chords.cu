// Binary morphology on a GPU. A packed image is small enough to stay in the L2 cache, so each pass
// is one launch that reads straight from it. A thread makes four words of a row, which are 128
// pixels. The last pass unpacks its words itself.
#include "binary/binary.h"
#include "common/gpu/packing.cuh"
#include "common/gpu/words.cuh"

#include <algorithm>
#include <type_traits>

namespace {

constexpr int THREADS = 128, TILE = THREADS * BINARY_PATCH;
using Patch = Words<BINARY_PATCH>;

// The usual case. It needs no table, and half the instructions to find a chord's words.
struct FewChords {
    using Index = int;
    static constexpr int AXES = BINARY_FEW_AXES;
    gimg_chord at[BINARY_FEW_CHORDS];

    void take(const binary_setup &setup, const gimg_buffers &, const binary_pass &pass) {
        std::copy_n(binary_chords(&setup) + pass.first_chord, pass.chord_count, at);
    }
};

struct AnyChords {
    using Index = int64_t;
    static constexpr int AXES = GIMG_OUTER_AXES;
    const gimg_chord *at;

    void take(const binary_setup &, const gimg_buffers &buffers, const binary_pass &pass) {
        at = static_cast<const gimg_chord *>(buffers.table) + pass.first_chord;
    }
};

template <class Chords>
struct Arguments {
    gimg_bit_rows rows;
    binary_pass pass;
    gimg_word border;
    const gimg_word *in, *mask;
    gimg_word *out;
    uint8_t *bools; // if not null, the output in place of `out`
    Chords chords;
};

DEVICE_INLINE int split(int *value, const gimg_divider &by) {
    return gimg_split32(value, &by);
}
DEVICE_INLINE int64_t split(int64_t *value, const gimg_divider &by) {
    return gimg_split(value, &by);
}

template <class Index>
DEVICE_INLINE bool is_below(Index value, int64_t size) { // and not negative
    return std::make_unsigned_t<Index>(value) < std::make_unsigned_t<Index>(size);
}

// Loads the words of a row from the one before `column` on. A pitch of 0 gives the border.
template <class Index>
DEVICE_INLINE void load_words(const gimg_word *__restrict__ in, Index row, Index pitch,
                              Index column, int words_ahead, gimg_word border,
                              gimg_word (&words)[BINARY_PATCH + 2]) {
    const auto word_at = [=](Index at) { return is_below(at, pitch) ? in[row + at] : border; };
    if (words_ahead == 0) { // so the middle ones are a packet
        Patch middle = {{border, border, border, border}};
        if (pitch > 0)
            middle = *reinterpret_cast<const Patch *>(in + (row + column));
        words[0] = word_at(column - 1);
        words[BINARY_PATCH + 1] = word_at(column + BINARY_PATCH);
#pragma unroll
        for (int i = 0; i < BINARY_PATCH; i++)
            words[i + 1] = middle.word[i];
    } else {
#pragma unroll
        for (int i = 0; i < BINARY_PATCH + 2; i++)
            words[i] = word_at(column + words_ahead - 1 + i);
    }
}

DEVICE_INLINE void widen(gimg_word (&all)[BINARY_PATCH + 1], int taps) {
#pragma unroll 1
    for (int covered = 1; covered < taps;) {
        const int shift = binary_next_shift(&covered, taps);
#pragma unroll
        for (int i = 0; i < BINARY_PATCH; i++)
            all[i] &= __funnelshift_r(all[i], all[i + 1], shift);
        all[BINARY_PATCH] &= all[BINARY_PATCH] >> shift;
    }
}

template <class Chords, class Index>
DEVICE_INLINE Patch filter_patch(const Arguments<Chords> &args, Index first) {
    const gimg_bit_rows &rows = args.rows;
    Index rest = first, at[Chords::AXES];
    const Index column = split(&rest, rows.pitch);
#pragma unroll
    for (int axis = 0; axis < Chords::AXES; axis++)
        at[axis] = split(&rest, rows.size[axis]);

    gimg_word all[BINARY_PATCH + 1];
#pragma unroll
    for (gimg_word &word : all)
        word = args.pass.initial;
#pragma unroll 1
    for (int index = 0; index < args.pass.chord_count; index++) {
        const gimg_chord &chord = args.chords.at[index];
        bool has_row = true;
#pragma unroll
        for (int axis = 0; axis < Chords::AXES; axis++)
            has_row &= is_below(at[axis] + chord.step[axis], rows.size[axis].divisor);
        gimg_word words[BINARY_PATCH + 2];
        load_words(args.in, has_row ? first - column + Index(chord.offset) : 0,
                   has_row ? Index(rows.pitch.divisor) : 0, column, (chord.start + 31) >> 5,
                   args.border, words);
#pragma unroll
        for (int i = 0; i <= BINARY_PATCH; i++)
            all[i] &= __funnelshift_l(words[i], words[i + 1], -chord.start) ^ chord.flip;
        widen(all, binary_widening(args.chords.at, index, args.pass.chord_count));
    }

    Patch result;
#pragma unroll
    for (int i = 0; i < BINARY_PATCH; i++)
        result.word[i] = all[i] ^ args.pass.flip;
    if (args.mask) {
        const Patch mask = *reinterpret_cast<const Patch *>(args.mask + first);
        const Patch old = *reinterpret_cast<const Patch *>(args.in + first);
#pragma unroll
        for (int i = 0; i < BINARY_PATCH; i++)
            result.word[i] = (result.word[i] & mask.word[i]) | (old.word[i] & ~mask.word[i]);
    }
    if (int64_t(column + BINARY_PATCH) * GIMG_WORD_BITS > rows.width) {
#pragma unroll
        for (int i = 0; i < BINARY_PATCH; i++)
            result.word[i] = gimg_pad_word(result.word[i], rows.width, column + i, args.border);
    }
    return result;
}

template <class Chords>
__global__ void __launch_bounds__(THREADS) binary_chords_pass(ARGUMENTS Arguments<Chords> args) {
    using Index = typename Chords::Index;
    // Threads past the end repeat the last patch, so that every warp stays in step.
    const Index first = (Index(blockIdx.x) * THREADS + Index(threadIdx.x)) * BINARY_PATCH;
    const Patch result = filter_patch(args, min(first, Index(args.rows.words - BINARY_PATCH)));
    if (args.bools)
        unpack_tile<THREADS>(args.rows, result, args.bools);
    else if (first < args.rows.words)
        *reinterpret_cast<Patch *>(args.out + first) = result;
}

template <class Chords>
gimg_status run_passes(const binary_setup &setup, const gimg_buffers &buffers) {
    const gimg_bit_rows &rows = setup.rows;
    gimg_word *image = static_cast<gimg_word *>(buffers.scratch), *spare = image + rows.words;
    gimg_word *mask = setup.has_mask ? spare + rows.words : nullptr;
    if (mask)
        GIMG_TRY(pack_on_gpu(rows, {setup.mask_dtype, 0, 0}, buffers.in[1], mask, buffers.stream));
    GIMG_TRY(
        pack_on_gpu(rows, {setup.dtype, 0, setup.border}, buffers.in[0], image, buffers.stream));
    const Grid grid = {gimg_ceil_div(rows.words, TILE), THREADS, unpacking_bytes(TILE)};
    for (int index = 0; index < setup.pass_count; index++) {
        Arguments<Chords> args = {
            rows, setup.passes[index], setup.border, nullptr, mask, nullptr, nullptr, {}};
        args.chords.take(setup, buffers, args.pass);
        for (int64_t left = args.pass.repeats; left > 0; left--) {
            args.in = image;
            args.out = spare;
            if (left == 1 && index + 1 == setup.pass_count)
                args.bools = static_cast<uint8_t *>(buffers.out[0]);
            GIMG_TRY(gimg_checkpoint());
            GIMG_TRY(launch(binary_chords_pass<Chords>, grid, buffers.stream, args));
            std::swap(image, spare);
        }
    }
    return GIMG_OK;
}

} // namespace

gimg_status binary_with_few_chords(const void *setup, const gimg_buffers *buffers) {
    return run_passes<FewChords>(*static_cast<const binary_setup *>(setup), *buffers);
}

gimg_status binary_with_any_chords(const void *setup, const gimg_buffers *buffers) {
    return run_passes<AnyChords>(*static_cast<const binary_setup *>(setup), *buffers);
}
