// What one thread of the general kernel does: finds the taps of each of its outputs, and sums them
// one axis at a time, in double.
//
// `tracks` and `taps` are constants in each kernel, so once these functions are inlined their loops
// unroll and the taps stay in registers. `tracks` counts the active tracks, up to
// RESAMPLE_MANY_TRACKS.
#pragma once

#include "resample/gpu/general_outputs.h"

// Does what sampling_find_taps does, but inline for an inner coordinate. It pads `at` itself.
GIMG_INLINE bool resample_find_track_taps(const resample_setup *setup, const sampling_track *track,
                                          double at, int taps, sampling_taps *found) {
    const sampling_axis *axis = &track->axis;
    at += axis->pad;
    if (!(at >= track->inner_low && at <= track->inner_high)) {
        sampling_taps edge; // a copy, as passing `found` would take it out of registers
        if (sampling_is_surely_fill(&setup->sampled, axis, at) ||
            !sampling_find_taps(&setup->sampled, axis, at, &edge))
            return false;
        GIMG_UNROLL
        for (int tap = 0; tap < taps; tap++) {
            // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the axis has `taps` taps
            found->offset[tap] = edge.offset[tap];
            found->weight[tap] = edge.weight[tap];
        }
        found->inside = edge.inside;
        return true;
    }
    const int before = sampling_taps_before(taps);
    const int64_t cell = (int64_t)(taps % 2 ? at + sampling_rounding(taps) : at);
    const double rest = at - (double)cell,
                 fraction = taps % 2 ? rest + sampling_rounding(taps) : rest;
    if (taps == 4 && setup->sampled.interpolation == GIMG_KEYS)
        sampling_weights(GIMG_KEYS, fraction, found->weight);
    else
        sampling_weights((gimg_interpolation)(taps - 1), fraction, found->weight);
    found->inside = 1;
    found->offset[0] = cell * axis->stride + track->bias;
    GIMG_UNROLL
    for (int tap = 1; tap < taps; tap++)
        found->offset[tap] = found->offset[tap - 1] + axis->stride;
    // Only the fraction 0 gives taps with no weight, which must be made safe: see sampling_taps.
    if (taps == 1 || fraction != 0)
        return true;
    GIMG_UNROLL
    for (int tap = 0; tap < taps; tap++) {
        if (found->weight[tap] == 0) {
            found->weight[tap] = SAMPLING_NEGLIGIBLE;
            found->offset[tap] = found->offset[before];
        }
    }
    return true;
}

GIMG_INLINE double resample_sum_line(const char *origin, const sampling_taps *found, int taps,
                                     gimg_dtype dtype) {
    double sum = found->weight[0] * gimg_load(origin + found->offset[0], 0, dtype);
    GIMG_UNROLL
    for (int tap = 1; tap < taps; tap++)
        sum += found->weight[tap] * gimg_load(origin + found->offset[tap], 0, dtype);
    return sum;
}

GIMG_INLINE double resample_sum_plane(const resample_rows *rows, const char *origin,
                                      const sampling_taps found[], int tracks, int taps,
                                      gimg_dtype dtype) {
    if (tracks == 1)
        return resample_sum_line(origin, found, taps, dtype);
    if (rows->tracks[1].axis.taps == 1)
        return resample_sum_line(origin + found[1].offset[0], found, taps, dtype);
    double sum =
        found[1].weight[0] * resample_sum_line(origin + found[1].offset[0], found, taps, dtype);
    GIMG_UNROLL
    for (int tap = 1; tap < taps; tap++)
        sum += found[1].weight[tap] *
               resample_sum_line(origin + found[1].offset[tap], found, taps, dtype);
    return sum;
}

GIMG_INLINE double resample_sum_as(const resample_rows *rows, const char *origin,
                                   const sampling_taps found[], int tracks, int taps,
                                   gimg_dtype dtype) {
    if (tracks <= 2)
        return resample_sum_plane(rows, origin, found, tracks, taps, dtype);
    double sum = 0;
    GIMG_ROLL
    for (int plane = 0; plane < rows->planes; plane++) {
        int64_t offset = found[2].offset[0];
        double weight = found[2].weight[0];
        // Registers cannot be indexed, so the plane's tap is picked by comparisons.
        GIMG_UNROLL
        for (int tap = 1; tap < taps; tap++) {
            const bool chosen = tap == (tracks == 3 ? plane : plane % taps);
            offset = chosen ? found[2].offset[tap] : offset;
            weight = chosen ? found[2].weight[tap] : weight;
        }
        GIMG_ROLL
        for (int track = 3, rest = plane / taps; tracks > 3 && track < rows->active;
             track++, rest /= taps) {
            offset += found[track].offset[rest % taps];
            weight *= found[track].weight[rest % taps];
        }
        sum += weight * resample_sum_plane(rows, origin + offset, found, tracks, taps, dtype);
    }
    return sum;
}

// The weighted sum of one part of the samples, real or imaginary.
GIMG_INLINE double resample_sum(const resample_rows *rows, const char *origin,
                                const sampling_taps found[], int tracks, int taps,
                                gimg_dtype dtype) {
#define RESAMPLE_SUM_AS(constant) resample_sum_as(rows, origin, found, tracks, taps, constant)
    if (dtype == GIMG_FLOAT32)
        return RESAMPLE_SUM_AS(GIMG_FLOAT32);
    // Only splines have 3, 5 or 6 taps, and their coefficients are always floats.
    if (dtype == GIMG_FLOAT64 || (taps != 2 && taps != 4))
        return RESAMPLE_SUM_AS(GIMG_FLOAT64);
    switch (dtype) {
    case GIMG_UINT16:
        return RESAMPLE_SUM_AS(GIMG_UINT16);
    case GIMG_UINT32:
        return RESAMPLE_SUM_AS(GIMG_UINT32);
    case GIMG_UINT64:
        return RESAMPLE_SUM_AS(GIMG_UINT64);
    case GIMG_INT8:
        return RESAMPLE_SUM_AS(GIMG_INT8);
    case GIMG_INT16:
        return RESAMPLE_SUM_AS(GIMG_INT16);
    case GIMG_INT32:
        return RESAMPLE_SUM_AS(GIMG_INT32);
    case GIMG_INT64:
        return RESAMPLE_SUM_AS(GIMG_INT64);
    case GIMG_FLOAT16:
        return RESAMPLE_SUM_AS(GIMG_FLOAT16);
    default:
        return RESAMPLE_SUM_AS(GIMG_UINT8);
    }
#undef RESAMPLE_SUM_AS
}

// A loop over the active tracks. It unrolls if there are fewer than RESAMPLE_MANY_TRACKS.
#define RESAMPLE_FOR_TRACKS(track)                                                                 \
    GIMG_UNROLL                                                                                    \
    for (int track = 0; track < (tracks < RESAMPLE_MANY_TRACKS ? tracks : rows->active); track++)

GIMG_INLINE double resample_load(const void *array, int64_t index, gimg_dtype dtype) {
    return dtype == GIMG_FLOAT32   ? gimg_load(array, index, GIMG_FLOAT32)
           : dtype == GIMG_FLOAT64 ? gimg_load(array, index, GIMG_FLOAT64)
                                   : sampling_load_any(array, index, dtype);
}

GIMG_INLINE void resample_store(void *array, int64_t index, gimg_dtype dtype, double value) {
    if (dtype == GIMG_FLOAT32)
        gimg_store(array, index, GIMG_FLOAT32, value);
    else if (dtype == GIMG_FLOAT64)
        gimg_store(array, index, GIMG_FLOAT64, value);
    else
        resample_store_any(array, index, dtype, value);
}

// Computes and stores all channels of an output whose taps have been found.
GIMG_INLINE void resample_finish(const resample_rows *rows, const char *origin,
                                 const sampling_taps found[], int tracks, int taps, bool is_fill,
                                 int64_t output) {
    const resample_work *work = &rows->work;
    const resample_setup *setup = &work->setup;
    double inside = 1;
    RESAMPLE_FOR_TRACKS (track) {
        if (taps == 1)
            origin += found[track].offset[0];
        else
            inside *= found[track].inside;
    }
    if (is_fill || (taps == 1 && resample_only_copies(setup))) {
        GIMG_ROLL
        for (int channel = 0; channel < rows->channels; channel++) {
            if (is_fill) {
                resample_copy(work, output * rows->channels + channel, &setup->fill_item, 0);
            } else {
                resample_copy(work, output * rows->channels + channel, origin,
                              channel * rows->channel_stride);
                resample_clip_copied(work, output * rows->channels + channel);
            }
        }
        return;
    }
    const int numbers = rows->channels * rows->parts;
    int number = 0;
    GIMG_ROLL
    do {
        const int part = number & (rows->parts - 1);
        double sum = 0;
        if (part < rows->in_parts) {
            const char *first = origin + part * rows->part_size;
            sum = taps == 1 ? resample_load(first, 0, rows->in_part)
                            : resample_sum(rows, first, found, tracks, taps, rows->in_part);
        }
        if (part == rows->parts - 1)
            origin += rows->channel_stride * rows->in_parts * rows->part_size;
        resample_store(work->out, output * numbers + number, rows->out_part,
                       sampling_add_fill(&setup->sampled, sum, inside, part));
    } while (++number < numbers);
}

// Does `count` outputs of a row, `stride` apart, from index `begin` on. `found` and `along` have
// room for all active tracks, and `found` starts zeroed.
GIMG_INLINE void resample_along_row(const resample_rows *rows, int tracks, int taps,
                                    sampling_taps found[], gimg_scale along[], int64_t row,
                                    int64_t begin, int count, int stride) {
    const resample_work *work = &rows->work;
    const resample_setup *setup = &work->setup;
    resample_outputs own = {(const char *)work->in,
                            row * setup->out_shape.size[setup->out_shape.ndim - 1] + begin,
                            (double)begin + setup->out_start[setup->out_shape.ndim - 1], 0};
    unsigned in_fill = 0; // a bit for each track on which the output lies in the fill
    GIMG_ROLL
    for (int other = rows->active; other < setup->sampled.ndim; other++) {
        const sampling_track *track = &rows->tracks[other];
        const double at = resample_map_row(work, track->index, row).after;
        if (resample_find_track_taps(setup, track, at, 1, found))
            own.origin += found->offset[0];
        else
            in_fill |= 1U << other;
    }

    const bool listed = setup->map == GIMG_MAP_COORDINATES;
    RESAMPLE_FOR_TRACKS (track) {
        if (!listed) {
            along[track] = resample_map_row(work, rows->tracks[track].index, row);
            // Only a scale has a `before`, and then only one track varies along the row.
            own.before += along[track].before;
        }
    }
    bool is_first = true;
    GIMG_ROLL
    for (int ahead = 0; ahead < count * stride; ahead += stride) {
        RESAMPLE_FOR_TRACKS (track) {
            const sampling_track *each = &rows->tracks[track];
            if (!is_first && !each->varies)
                continue;
            const double at = listed ? resample_load(work->operand,
                                                     resample_list_start(rows, &own, track) + ahead,
                                                     setup->operand_dtype)
                                     : resample_output_coordinate(&own, along[track], ahead);
            const bool has_taps =
                taps > 1 && track > 0 && each->axis.taps == 1
                    ? resample_find_track_taps(setup, each, at, 1, &found[track])
                    : resample_find_track_taps(setup, each, at, taps, &found[track]);
            in_fill = has_taps ? in_fill & ~(1U << track) : in_fill | 1U << track;
        }
        is_first = false;
        resample_finish(rows, own.origin, found, tracks, taps, in_fill != 0, own.output + ahead);
    }
}
