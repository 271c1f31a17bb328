// Labels and floods on the CPU. Threads share each step over the words. The steps over the runs are
// short, and one thread takes them in order, so that it meets each parent before its children.
#include "common/cpu/packing.h"
#include "common/cpu/threads.h"
#include "label/cpu/forest.h"

#include <string.h>

typedef void loop_work(const void *context, int64_t begin, int64_t end, void *memory);

static const double WORD_NANOSECONDS = 10, TAP_NANOSECONDS = 2, RUN_NANOSECONDS = 1;

// Each word reads so many taps.
static gimg_status for_words(loop_work *work, const forest_loop *loop, int taps, int threads) {
    return gimg_run_loop(&(gimg_loop){work, loop, loop->trees.setup.rows.words,
                                      WORD_NANOSECONDS + TAP_NANOSECONDS * taps, 0},
                         threads);
}

static gimg_status for_runs(loop_work *work, const forest *trees, int threads) {
    return gimg_run_loop(&(gimg_loop){work, trees, *trees->run_count, RUN_NANOSECONDS, 0}, threads);
}

static void make_roots(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    run_index *parents = ((const forest *)context)->parents;
    for (run_index run = begin; run < end; run++)
        parents[run] = run;
}

static void point_at_roots(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    run_index *parents = ((const forest *)context)->parents;
    for (run_index run = begin; run < end; run++)
        parents[run] = parents[parents[run]];
}

// Replaces each parent by the label.
static void number_trees(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const forest *trees = context;
    run_index *parents = trees->parents, count = *trees->root_count;
    for (run_index run = begin; run < end; run++) {
        const run_index parent = parents[run];
        count += parent == run;
        parents[run] = count; // which a root then reads as its parent's label
        parents[run] = parents[parent];
    }
    *trees->root_count = count;
}

static gimg_status pack_region(const forest *trees, const gimg_buffers *buffers) {
    const label_setup *setup = &trees->setup;
    return gimg_pack_on_cpu(&setup->rows, setup->region, label_region_of(setup, buffers),
                            trees->bits, buffers->threads);
}

static gimg_status grow_trees(const forest_loop *loop, const gimg_buffers *buffers) {
    const forest *trees = &loop->trees;
    const int64_t chunks = gimg_ceil_div(trees->setup.rows.words, LABEL_CHUNK);
    GIMG_TRY(pack_region(trees, buffers));
    GIMG_TRY(gimg_run_loop(&(gimg_loop){GIMG_SIMD_PICK(label_count_starts), loop, chunks,
                                        LABEL_CHUNK * RUN_NANOSECONDS, 0},
                           buffers->threads));
    *trees->run_count = *trees->root_count = 0;
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        const run_index own = trees->starts.chunk_before[chunk];
        trees->starts.chunk_before[chunk] = *trees->run_count;
        *trees->run_count += own;
    }
    GIMG_TRY(for_runs(make_roots, trees, buffers->threads));
    return for_words(GIMG_SIMD_PICK(label_join_words), loop, trees->setup.tap_count,
                     buffers->threads);
}

gimg_status label_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const forest_loop loop = {find_forest(setup, buffers), buffers->out[0]};
    GIMG_TRY(grow_trees(&loop, buffers));
    GIMG_TRY(for_runs(number_trees, &loop.trees, 1));
    memcpy(buffers->out[1], loop.trees.root_count, sizeof(int64_t));
    return for_words(GIMG_SIMD_PICK(label_paint_words), &loop, 0, buffers->threads);
}

static gimg_status pack_seeds(const forest *trees, const gimg_buffers *buffers) {
    const label_setup *setup = &trees->setup;
    return gimg_pack_on_cpu(&setup->rows, setup->seeds, setup->has_seeds ? buffers->in[0] : NULL,
                            trees->seeds, buffers->threads);
}

static gimg_status unpack_flood(const forest *trees, const gimg_buffers *buffers) {
    return gimg_unpack_on_cpu(&trees->setup.rows, trees->seeds, trees->setup.seeds.flip,
                              buffers->out[0], buffers->threads);
}

gimg_status flood_trees_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const forest_loop loop = {find_forest(setup, buffers), NULL};
    const forest *trees = &loop.trees;
    GIMG_TRY(pack_seeds(trees, buffers));
    GIMG_TRY(grow_trees(&loop, buffers));
    GIMG_TRY(for_runs(point_at_roots, trees, 1));
    memset(trees->roots.bits, 0,
           gimg_ceil_div(*trees->run_count, GIMG_WORD_BITS) * sizeof(gimg_word));
    GIMG_TRY(for_words(GIMG_SIMD_PICK(flood_mark_roots), &loop, trees->setup.tap_count,
                       buffers->threads));
    GIMG_TRY(for_words(GIMG_SIMD_PICK(flood_words), &loop, 0, buffers->threads));
    return unpack_flood(trees, buffers);
}

gimg_status flood_queue_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const forest trees = find_forest(setup, buffers);
    const int visits_unchecked = 1 + 10000 / (1 + trees.setup.tap_count);
    GIMG_TRY(pack_seeds(&trees, buffers));
    GIMG_TRY(pack_region(&trees, buffers));
    run_index length = trees.setup.rows.words;
    memset(trees.queued, 0, length * sizeof *trees.queued);
    for (int64_t round = 0, visits = 0; length > 0; round++) {
        run_index next_length = 0;
        for (int64_t slot = 0; slot < length; slot++) {
            visit_word(&trees, round, slot, &next_length);
            GIMG_TRY(++visits % visits_unchecked ? GIMG_OK : gimg_checkpoint());
        }
        length = next_length;
    }
    return unpack_flood(&trees, buffers);
}
