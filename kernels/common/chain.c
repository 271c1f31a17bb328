// Builds chains, and runs and frees any plan, whether or not it is a chain.
#include "common/chain.h"
#include "common/items.h"

#include <stdlib.h>

enum { TABLE_ALIGNMENT = 16 };

typedef struct gimg_step {
    gimg_plan plan;
    gimg_links links;
    size_t table_offset, scratch_offset;
} gimg_step;

gimg_link gimg_add_temporary(gimg_plan *chain, int64_t items, gimg_dtype dtype) {
    return (gimg_link){GIMG_TEMPORARY,
                       .at = gimg_reserve_scratch(chain, items * gimg_item_size(dtype))};
}

gimg_status gimg_add_step(gimg_plan *chain, const gimg_target *target,
                          const gimg_operation *operation, const void *job, gimg_links links) {
    gimg_step *steps = realloc(chain->steps, (chain->step_count + 1) * sizeof *steps);
    if (!steps)
        return GIMG_NO_HOST_MEMORY;
    chain->steps = steps;
    gimg_step *step = &steps[chain->step_count++];
    *step = (gimg_step){.links = links};
    return operation->plan(job, target, &step->plan);
}

gimg_status gimg_end_chain(gimg_plan *chain, const gimg_target *target, int main_step) {
    gimg_step *const end = chain->steps + chain->step_count;
    size_t table_bytes = 0, most_scratch = 0;
    chain->algorithm = chain->steps[main_step].plan.algorithm;
    for (gimg_step *step = chain->steps; step < end; step++) {
        step->table_offset = table_bytes;
        step->scratch_offset = chain->scratch_bytes;
        chain->nanoseconds += step->plan.nanoseconds;
        table_bytes += gimg_round_up((int64_t)step->plan.table_bytes, TABLE_ALIGNMENT);
        most_scratch = gimg_max((int64_t)most_scratch, (int64_t)step->plan.scratch_bytes);
        if (step->plan.algorithm == target->forced) // so that a test sees that it ran
            chain->algorithm = target->forced;
    }
    chain->scratch_bytes += most_scratch;
    if (table_bytes > 0 && !gimg_new_table(chain, table_bytes))
        return GIMG_NO_HOST_MEMORY;
    for (const gimg_step *step = chain->steps; step < end; step++)
        if (step->plan.table_bytes > 0)
            memcpy((char *)chain->table + step->table_offset, step->plan.table,
                   step->plan.table_bytes);
    return GIMG_OK;
}

static void *follow(gimg_link link, const gimg_buffers *chain) {
    switch (link.kind) {
    case GIMG_INPUT:
        return link.skipped ? (char *)chain->in[link.at] + link.skipped
                            : (void *)chain->in[link.at];
    case GIMG_OUTPUT:
        return (char *)chain->out[link.at] + link.skipped;
    case GIMG_TEMPORARY:
        return (char *)chain->scratch + link.at + link.skipped;
    default:
        return NULL;
    }
}

// NOLINTBEGIN(misc-no-recursion): a step may be a chain
gimg_status gimg_run_plan(const gimg_plan *plan, const gimg_buffers *buffers) {
    if (!plan->steps)
        return plan->algorithm->run(plan->setup, buffers);
    for (const gimg_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        gimg_buffers own = *buffers;
        for (int i = 0; i < GIMG_MAX_INPUTS; i++)
            own.in[i] = follow(step->links.in[i], buffers);
        for (int i = 0; i < GIMG_MAX_OUTPUTS; i++)
            own.out[i] = follow(step->links.out[i], buffers);
        own.table =
            step->plan.table_bytes ? (const char *)buffers->table + step->table_offset : NULL;
        own.scratch =
            step->plan.scratch_bytes ? (char *)buffers->scratch + step->scratch_offset : NULL;
        GIMG_TRY(gimg_run_plan(&step->plan, &own));
    }
    return GIMG_OK;
}

void gimg_free_plan(gimg_plan *plan) {
    for (int step = 0; step < plan->step_count; step++)
        gimg_free_plan(&plan->steps[step].plan);
    free(plan->steps);
    free(plan->setup);
    free(plan->table);
}
// NOLINTEND(misc-no-recursion)
