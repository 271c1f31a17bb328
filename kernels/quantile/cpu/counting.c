// quantile/cpu_counting, for long lines. One pass counts a line's keys in bins, which span the
// range of a sample. A second copies the keys of the few bins that hold a wanted rank, and the
// selection is among those. Bins of one value need no second pass.
//
// If lines are few, each is cut into *parts*, one for each thread.
#include "common/cpu/threads.h"
#include "quantile/cpu/cpu.h"

#include <stdlib.h>

enum { CHUNK = 1024, SAMPLES = 256, MOST_BINS = 4096, KEYS_IN_A_BIN = 64, LEAST_PART = 1 << 16 };

typedef struct {
    quantile_work work;
    int parts, bin_count;
    gimg_status *failure; // which the threads of a loop share
} counting;

typedef struct {
    int64_t counts[MOST_BINS], nans;
    int64_t first_kept; // where this part's keys go among the kept
} part_tally;

typedef struct {
    uint64_t keys[CHUNK]; // of any size
    uint16_t bins[CHUNK];
} chunk;

// A thread's memory: this, the parts' tallies, and the ranks to select.
typedef struct {
    const counting *all;
    int64_t line, numbers;
    quantile_bins bins;
    int64_t below[MOST_BINS + 1]; // the keys in earlier bins
    int64_t dropped[MOST_BINS];   // those of them that are not kept
    bool is_kept[MOST_BINS];
    void *kept;
    part_tally tallies[];
} search;

// The bins leave out a sample's extremes, so that a hot pixel does not crowd the rest into one.
static quantile_bins choose_bins(const search *line) {
    const quantile_work *work = &line->all->work;
    uint64_t keys[SAMPLES];
    const int count = (int)gimg_min(work->setup->length / KEYS_IN_A_BIN + 1, SAMPLES);
    for (int i = 0; i < count; i++) { // by the golden ratio, which falls in step with no rows
        const double share = fmod(i * 0.6180339887498949, 1);
        quantile_read(work, line->line, (int64_t)(share * (double)work->setup->length), 1,
                      (char *)keys + i * work->item_size);
    }
    const int64_t numbers =
                      count - work->loops->count_above(keys, count, work->setup->greatest_number),
                  least = numbers / 64, most = gimg_max(numbers - 1 - least, 0);
    quantile_select(work, keys, count, (int64_t[]){least, most}, 2);
    const uint64_t lowest = gimg_load_bits(keys, least, work->item_size),
                   span = gimg_load_bits(keys, most, work->item_size) - lowest,
                   inner_bins = line->all->bin_count - 2;
    int shift = 0;
    while (span >> shift >= inner_bins)
        shift++;
    const uint64_t margin = (inner_bins - (span >> shift)) / 2 << shift;
    return (quantile_bins){lowest > margin ? lowest - margin : 0, shift, line->all->bin_count};
}

// Reads the chunk of a part that starts `done` keys in, and returns its size: 0 at the part's end.
static int read_chunk(const search *line, int64_t part, int64_t done, chunk *own) {
    const quantile_work *work = &line->all->work;
    const int64_t length = work->setup->length, side = gimg_ceil_div(length, line->all->parts),
                  first = part * side + done,
                  count = gimg_min(CHUNK, gimg_min((part + 1) * side, length) - first);
    if (count <= 0 || (done % LEAST_PART == 0 && gimg_checkpoint() != GIMG_OK))
        return 0;
    quantile_read(work, line->line, first, count, own->keys);
    work->loops->find_bins(own->bins, own->keys, count, line->bins);
    return (int)count;
}

static void count_parts(const void *context, int64_t begin, int64_t end, void *memory) {
    search *line = (search *)context;
    const quantile_work *work = &line->all->work;
    chunk *own = memory;
    for (int64_t part = begin; part < end; part++) {
        part_tally *tally = &line->tallies[part];
        memset(tally->counts, 0, line->bins.count * sizeof *tally->counts);
        tally->nans = 0;
        for (int64_t done = 0, count; (count = read_chunk(line, part, done, own)); done += count) {
            tally->nans += work->loops->count_above(own->keys, count, work->setup->greatest_number);
            for (int i = 0; i < count; i++)
                tally->counts[own->bins[i]]++;
        }
    }
}

// Another thread may have changed the input since it was counted, so each part keeps to its room.
static void keep_parts(const void *context, int64_t begin, int64_t end, void *memory) {
    const search *line = context;
    const int size = line->all->work.item_size;
    chunk *own = memory;
    for (int64_t part = begin; part < end; part++) {
        int64_t next = line->tallies[part].first_kept;
        const int64_t room = line->tallies[part + 1].first_kept;
        for (int64_t done = 0, count; (count = read_chunk(line, part, done, own)); done += count)
            for (int i = 0; i < count; i++)
                if (GIMG_UNLIKELY(line->is_kept[own->bins[i]]) && next < room)
                    gimg_store_bits(line->kept, next++, size, gimg_load_bits(own->keys, i, size));
    }
}

static gimg_status for_parts(search *line, void (*work)(const void *, int64_t, int64_t, void *)) {
    const int parts = line->all->parts;
    const double nanoseconds =
        QUANTILE_COUNTING_NANOSECONDS * (double)line->all->work.setup->length / parts;
    return gimg_run_loop(&(gimg_loop){work, line, parts, nanoseconds, sizeof(chunk)}, parts);
}

static void add_up_tallies(search *line) {
    line->numbers = line->all->work.setup->length;
    for (int part = 0; part < line->all->parts; part++)
        line->numbers -= line->tallies[part].nans;
    line->below[0] = 0;
    for (int bin = 0; bin < line->bins.count; bin++) {
        line->below[bin + 1] = line->below[bin];
        for (int part = 0; part < line->all->parts; part++)
            line->below[bin + 1] += line->tallies[part].counts[bin];
        line->is_kept[bin] = false;
    }
}

static int bin_of(const search *line, int64_t rank) {
    int bin = 0;
    for (int step = MOST_BINS / 2; step > 0; step /= 2)
        bin += bin + step < line->bins.count && line->below[bin + step] <= rank ? step : 0;
    return bin;
}

static bool is_one_value(const search *line, int bin) {
    return line->bins.shift == 0 && bin > 0 && bin < line->bins.count - 1;
}

// Makes room for the kept bins, and returns how many keys they hold.
static int64_t lay_out_kept(search *line) {
    for (int64_t bin = 0, dropped = 0; bin < line->bins.count; bin++) {
        line->dropped[bin] = dropped;
        dropped += line->is_kept[bin] ? 0 : line->below[bin + 1] - line->below[bin];
    }
    int64_t kept = 0;
    for (int part = 0; part < line->all->parts; part++) {
        line->tallies[part].first_kept = kept;
        for (int bin = 0; bin < line->bins.count; bin++)
            kept += line->is_kept[bin] ? line->tallies[part].counts[bin] : 0;
    }
    return line->tallies[line->all->parts].first_kept = kept;
}

static uint64_t key_at(const search *line, int64_t rank) {
    const int bin = bin_of(line, rank);
    return is_one_value(line, bin)
               ? line->bins.lowest + bin - 1
               : gimg_load_bits(line->kept, rank - line->dropped[bin], line->all->work.item_size);
}

// Fills `kept`, so that key_at answers for every quantile.
static gimg_status select_kept(search *line, int64_t *ranks) {
    const quantile_work *work = &line->all->work;
    const double *quantiles = work->buffers->table;
    int rank_count = 0;
    for (int i = 0; i < 2 * work->setup->quantile_count; i++) {
        const quantile_place place = quantile_locate(work->setup, quantiles[i / 2], line->numbers);
        ranks[rank_count] = i % 2 ? place.upper : place.lower;
        const int bin = bin_of(line, ranks[rank_count]);
        line->is_kept[bin] = !is_one_value(line, bin);
        rank_count += line->is_kept[bin];
    }
    if (rank_count == 0)
        return GIMG_OK;
    const int64_t kept = lay_out_kept(line);
    for (int i = 0; i < rank_count; i++)
        ranks[i] -= line->dropped[bin_of(line, ranks[i])];
    if (!(line->kept = calloc(kept + 1, work->item_size)))
        return GIMG_NO_HOST_MEMORY;
    GIMG_TRY(for_parts(line, keep_parts));
    quantile_select(work, line->kept, kept, ranks, rank_count);
    return gimg_checkpoint();
}

static gimg_status search_line(search *line) {
    const quantile_work *work = &line->all->work;
    const double *quantiles = work->buffers->table;
    line->bins = choose_bins(line);
    GIMG_TRY(for_parts(line, count_parts));
    add_up_tallies(line);
    GIMG_TRY(select_kept(line, (int64_t *)&line->tallies[line->all->parts + 1]));
    for (int i = 0; i < work->setup->quantile_count; i++) {
        const quantile_place place = quantile_locate(work->setup, quantiles[i], line->numbers);
        quantile_store(work->setup, work->buffers->out[0], i, line->line, key_at(line, place.lower),
                       key_at(line, place.upper), place.share);
    }
    return GIMG_OK;
}

static void search_lines(const void *context, int64_t begin, int64_t end, void *memory) {
    search *line = memory;
    line->all = context;
    for (line->line = begin; line->line < end; line->line++) {
        line->kept = NULL;
        const gimg_status status = search_line(line);
        free(line->kept);
        if (status != GIMG_OK) {
            __atomic_store_n(line->all->failure, status, __ATOMIC_RELAXED);
            return;
        }
    }
}

gimg_status quantile_by_counting(const void *any_setup, const gimg_buffers *buffers) {
    enum { LEAST_BINS = 256 + 2 }; // enough for every byte
    const quantile_setup *setup = any_setup;
    const int parts =
        (int)gimg_max(gimg_min(buffers->threads / setup->lines, setup->length / LEAST_PART), 1);
    gimg_status failure = GIMG_OK;
    const counting all = {
        quantile_begin(setup, buffers), parts,
        (int)gimg_min(gimg_max(setup->length / KEYS_IN_A_BIN, LEAST_BINS), MOST_BINS), &failure};
    const gimg_loop loop = {search_lines, &all, setup->lines,
                            QUANTILE_COUNTING_NANOSECONDS * (double)setup->length,
                            sizeof(search) + (parts + 1) * sizeof(part_tally) +
                                2 * sizeof(int64_t) * setup->quantile_count};
    GIMG_TRY(gimg_run_loop(&loop, buffers->threads));
    return failure;
}
