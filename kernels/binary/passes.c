#include "binary/passes.h"

#include <stdlib.h>

enum { CHORDS_IN_A_PASS = 4 }; // cost about as much as a pass's own loads and stores

typedef struct {
    const gimg_binary_job *job;
    binary_setup *setup;
    gimg_chords *chords;
} lister;

static binary_pass *begin_pass(const lister *list, gimg_word flip, int64_t repeats) {
    binary_pass *pass = &list->setup->passes[list->setup->pass_count++];
    *pass = (binary_pass){list->chords->count, 0, GIMG_ALL_BITS, flip, repeats};
    return pass;
}

static gimg_status add_taps(const lister *list, binary_pass *pass, const gimg_taps *taps,
                            gimg_word flip) {
    gimg_chords *chords = list->chords;
    const int first = chords->count;
    bool has_far_tap = false;
    GIMG_TRY(gimg_add_chords(chords, taps, &list->job->shape, &list->setup->rows,
                             BINARY_LONGEST_CHORD, &has_far_tap));
    for (int i = first; i < chords->count; i++)
        chords->at[i].flip = flip;
    pass->chord_count = chords->count - pass->first_chord;
    if (has_far_tap)
        pass->initial &= list->setup->border ^ flip;
    return GIMG_OK;
}

// Boxes ---------------------------------------------------------------------------------------

static bool is_worth_separating(const gimg_binary_job *job) {
    const gimg_window *window = &job->windows[0];
    if (job->structures[0] || job->has_mask)
        return false;
    double together = 1, apart = 0;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        const int64_t longest = axis == job->shape.ndim - 1 ? BINARY_LONGEST_CHORD : 1;
        const double chords = (double)gimg_ceil_div(window->extent[axis], longest);
        together *= chords;
        apart += window->extent[axis] > 1 ? chords + CHORDS_IN_A_PASS : 0;
    }
    return apart > 0 && apart < together + CHORDS_IN_A_PASS;
}

static gimg_status add_box(const lister *list, gimg_word flip) {
    const gimg_binary_job *job = list->job;
    for (int axis = 0; axis < job->shape.ndim; axis++) {
        gimg_taps line = {job->windows[0], NULL, flip != 0};
        for (int other = 0; other < job->shape.ndim; other++) {
            if (other != axis) {
                line.window.extent[other] = 1;
                line.window.before[other] = 0;
            }
        }
        if (line.window.extent[axis] > 1)
            GIMG_TRY(add_taps(list, begin_pass(list, flip, job->iterations), &line, flip));
    }
    return GIMG_OK;
}

// Several iterations in one pass ----------------------------------------------------------------

// A flat structure with one chord in each row. It spans columns low[y] to high[y] in row top + y.
typedef struct {
    int top, height;
    int low[BINARY_FEW_CHORDS], high[BINARY_FEW_CHORDS];
} outline;

// Succeeds if the structure holds, with each tap, the whole rectangle between it and the centre, as
// crosses and discs do. Steps by such taps never need to leave the array to get anywhere in it, so
// iterating is the same as one pass with the structure's sum with itself.
static bool trace_outline(const gimg_chord *chords, int count, int64_t pitch, outline *traced) {
    if (count < 1 || count > BINARY_FEW_CHORDS)
        return false;
    traced->height = count;
    traced->top = (int)gimg_min(chords[0].step[0], chords[count - 1].step[0]);
    const bool rises = chords[0].step[0] == traced->top;
    for (int y = 0; y < count; y++) {
        const gimg_chord *chord = &chords[rises ? y : count - 1 - y];
        traced->low[y] = chord->start;
        traced->high[y] = chord->start + chord->length - 1;
        if (chord->step[0] != traced->top + y || chord->offset != chord->step[0] * pitch ||
            traced->low[y] > 0 || traced->high[y] < 0)
            return false;
    }
    for (int y = 1; y < count; y++) {
        const int inner = traced->top + y > 0 ? y - 1 : y, outer = 2 * y - 1 - inner;
        if (traced->low[outer] < traced->low[inner] || traced->high[outer] > traced->high[inner])
            return false;
    }
    return traced->top <= 0 && traced->top + count > 0;
}

static outline add_outlines(const outline *a, const outline *b) {
    outline sum = {.top = a->top + b->top, .height = a->height + b->height - 1};
    for (int i = 0; i < a->height; i++) {
        for (int j = 0; j < b->height; j++) {
            sum.low[i + j] = (int)gimg_min(sum.low[i + j], a->low[i] + b->low[j]);
            sum.high[i + j] = (int)gimg_max(sum.high[i + j], a->high[i] + b->high[j]);
        }
    }
    return sum;
}

// Adds a pass that does several iterations of `model`.
static gimg_status add_merged(const lister *list, binary_pass model, const outline *one,
                              int64_t iterations, int64_t repeats) {
    outline sum = *one;
    while (--iterations > 0)
        sum = add_outlines(&sum, one);
    binary_pass *pass = begin_pass(list, model.flip, repeats);
    pass->initial = model.initial;
    pass->chord_count = sum.height;
    for (int y = 0; y < sum.height; y++) {
        const int step = sum.top + y;
        GIMG_TRY(gimg_add_chord(list->chords, (gimg_chord){step * list->setup->rows.pitch.divisor,
                                                           sum.low[y],
                                                           sum.high[y] - sum.low[y] + 1,
                                                           {step},
                                                           model.flip}));
    }
    return GIMG_OK;
}

// Replaces the last pass by fewer and larger ones, if it can.
static gimg_status merge_iterations(const lister *list) {
    const binary_pass last = list->setup->passes[list->setup->pass_count - 1];
    outline one;
    if (last.repeats == 1 || last.chord_count == 0 || list->job->has_mask ||
        !trace_outline(list->chords->at + last.first_chord, last.chord_count,
                       list->setup->rows.pitch.divisor, &one))
        return GIMG_OK;
    const int wider = one.high[-one.top] - one.low[-one.top], taller = one.height - 1;
    const int64_t most = gimg_min(gimg_min((BINARY_LONGEST_CHORD - 1) / gimg_max(wider, 1),
                                           (BINARY_FEW_CHORDS - 1) / gimg_max(taller, 1)),
                                  last.repeats);
    list->setup->pass_count--;
    list->chords->count = last.first_chord;
    GIMG_TRY(add_merged(list, last, &one, most, last.repeats / most));
    return last.repeats % most ? add_merged(list, last, &one, last.repeats % most, 1) : GIMG_OK;
}

// The whole job ---------------------------------------------------------------------------------

// Erosions, or with a flip dilations.
static gimg_status add_iterations(const lister *list, gimg_word flip) {
    const gimg_binary_job *job = list->job;
    if (is_worth_separating(job))
        return add_box(list, flip);
    const gimg_taps taps = {job->windows[0], job->structures[0], flip != 0};
    GIMG_TRY(add_taps(list, begin_pass(list, flip, job->iterations), &taps, flip));
    return merge_iterations(list);
}

static gimg_status add_passes(const lister *list) {
    const gimg_binary_job *job = list->job;
    const gimg_binary_composition kind = job->composition;
    if (kind == GIMG_HIT_OR_MISS) {
        binary_pass *pass = begin_pass(list, 0, 1);
        GIMG_TRY(add_taps(list, pass, &(gimg_taps){job->windows[0], job->structures[0], false}, 0));
        return add_taps(list, pass, &(gimg_taps){job->windows[1], job->structures[1], false},
                        GIMG_ALL_BITS);
    }
    const gimg_word flip =
        kind == GIMG_BINARY_DILATION || kind == GIMG_BINARY_CLOSING ? GIMG_ALL_BITS : 0;
    GIMG_TRY(add_iterations(list, flip));
    return binary_has_two_halves(job) ? add_iterations(list, ~flip) : GIMG_OK;
}

static int longest_first(const void *any_a, const void *any_b) {
    const gimg_chord *a = any_a, *b = any_b;
    return a->length != b->length ? b->length - a->length
                                  : (a->offset > b->offset) - (a->offset < b->offset);
}

gimg_status binary_list_passes(const gimg_binary_job *job, int words, binary_setup *setup,
                               gimg_chords *chords) {
    unsigned spanned = 0;
    for (int i = 0; i < binary_count_windows(job); i++)
        spanned |= gimg_spanned_axes(&job->windows[i], job->shape.ndim);
    *setup =
        (binary_setup){gimg_lay_out_bits(&job->shape, spanned, words), job->dtype, job->mask_dtype,
                       job->has_mask, .border = job->border ? GIMG_ALL_BITS : 0};
    GIMG_TRY(add_passes(&(lister){job, setup, chords}));
    for (const binary_pass *pass = setup->passes; pass < setup->passes + setup->pass_count; pass++)
        if (pass->chord_count > 1)
            qsort(chords->at + pass->first_chord, pass->chord_count, sizeof *chords->at,
                  longest_first);
    return GIMG_OK;
}
