// grouping/cpu_radix: one thread counts each pile, and then deals. All threads unravel.
#include "common/cpu/threads.h"
#include "grouping/grouping.h"

typedef struct {
    grouping_pass pass;
    int64_t *piles; // first the size of each, and then its next place
} dealing;

static void count_piles(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const dealing deal = *(const dealing *)context;
    for (int64_t item = begin; item < end; item++) {
        const int pile = grouping_pile_of(&deal.pass, item);
        if (pile != GROUPING_NO_PILE)
            deal.piles[pile]++;
    }
}

static void fill_piles(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const dealing deal = *(const dealing *)context;
    for (int64_t item = begin; item < end; item++) {
        const int pile = grouping_pile_of(&deal.pass, item);
        if (pile != GROUPING_NO_PILE)
            grouping_put(&deal.pass, item, deal.piles[pile]++);
    }
}

static gimg_status run_pass(const dealing *deal) {
    memset(deal->piles, 0, deal->pass.piles * sizeof *deal->piles);
    GIMG_TRY(gimg_run_loop(&(gimg_loop){count_piles, deal, deal->pass.items, 2, 0}, 1));
    for (int64_t pile = 0, place = 0; pile < deal->pass.piles; pile++) {
        const int64_t size = deal->piles[pile];
        deal->piles[pile] = place;
        place += size;
    }
    return gimg_run_loop(&(gimg_loop){fill_piles, deal, deal->pass.items, 4, 0}, 1);
}

static void list_values(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const grouping_state state = *(const grouping_state *)context;
    for (int64_t column = begin; column < end; column++)
        if (grouping_starts_value(&state, column))
            grouping_list_value(&state, column, (*state.value_count)++);
}

static void unravel(const void *context, int64_t begin, int64_t end, void *memory) {
    (void)memory;
    const grouping_state state = *(const grouping_state *)context;
    for (int64_t column = begin; column < end; column++)
        grouping_unravel(&state, column);
}

gimg_status grouping_sort_on_cpu(const void *setup, const gimg_buffers *buffers) {
    const grouping_state state = grouping_start(setup, buffers);
    const int64_t kept = state.setup.kept;
    for (int number = 0; number < state.setup.passes; number++)
        GIMG_TRY(run_pass(&(dealing){grouping_pass_of(&state, number), buffers->scratch}));
    *state.value_count = 0;
    GIMG_TRY(gimg_run_loop(&(gimg_loop){list_values, &state, kept, 2, 0}, 1));
    return gimg_run_loop(&(gimg_loop){unravel, &state, kept, 2.0 * state.setup.ndim, 0},
                         buffers->threads);
}
