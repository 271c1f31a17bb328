// Two passes of a radix sort order the keys by the top two digits of their range. With digits sized
// to the count, that leaves few ties, however wide the keys are. Each run of ties is sorted again.
#include "stripes/cpu/argsort.h"

#include <string.h>

enum { MOST_INSERTED = 24, LONG_SORT = 1 << 16 };
static const uint64_t POSITION = (UINT64_C(1) << ARGSORT_POSITION_BITS) - 1;

static int bit_length(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

static void sort_by_insertion(uint64_t *positions, int64_t count, const uint64_t *keys) {
    for (int64_t next = 1; next < count; next++) {
        const uint64_t position = positions[next];
        int64_t place = next;
        for (; place > 0 && keys[positions[place - 1]] > keys[position]; place--)
            positions[place] = positions[place - 1];
        positions[place] = position;
    }
}

// Sorts by (key - lowest) >> shift, which has two digits, and leaves that above each position.
static void sort_by_digits(uint64_t *restrict positions, int64_t count, uint64_t lowest, int shift,
                           int digit_bits, argsort_memory *memory) {
    const uint64_t *restrict keys = memory->keys, mask = (UINT64_C(1) << digit_bits) - 1;
    uint64_t *restrict spare = memory->spare;
    int64_t *restrict low = memory->places[0], *restrict high = memory->places[1];
    memset(low, 0, sizeof *low << digit_bits);
    memset(high, 0, sizeof *high << digit_bits);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t digits = (keys[positions[i]] - lowest) >> shift;
        positions[i] |= digits << ARGSORT_POSITION_BITS;
        low[digits & mask]++;
        high[digits >> digit_bits]++;
    }
    for (int64_t digit = 0, lows = 0, highs = 0; digit <= (int64_t)mask; digit++) {
        lows += low[digit];
        highs += high[digit];
        low[digit] = lows - low[digit];
        high[digit] = highs - high[digit];
    }
    for (int64_t i = 0; i < count; i++)
        spare[low[positions[i] >> ARGSORT_POSITION_BITS & mask]++] = positions[i];
    for (int64_t i = 0; i < count; i++)
        positions[high[spare[i] >> (ARGSORT_POSITION_BITS + digit_bits)]++] = spare[i];
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes at least 8 bits off the range
void stripes_argsort(uint64_t *positions, int64_t count, argsort_memory *memory) {
    if (count <= MOST_INSERTED) {
        sort_by_insertion(positions, count, memory->keys);
        return;
    }
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t key = memory->keys[positions[i]];
        lowest = key < lowest ? key : lowest;
        highest = key > highest ? key : highest;
    }
    if (lowest == highest || (count > LONG_SORT && gimg_checkpoint() != GIMG_OK))
        return;
    const int digit_bits = (int)gimg_min(bit_length(count) - 1, ARGSORT_WIDEST_DIGIT);
    const int shift = (int)gimg_max(bit_length(highest - lowest) - 2 * digit_bits, 0);
    sort_by_digits(positions, count, lowest, shift, digit_bits, memory);
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
        const uint64_t digits = positions[begin] & ~POSITION;
        do
            positions[end++] &= POSITION;
        while (end < count && (positions[end] & ~POSITION) == digits);
        if (end - begin > 1)
            stripes_argsort(positions + begin, end - begin, memory);
    }
}
