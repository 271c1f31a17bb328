// Finds the samples around one coordinate of resample/low_order, and blends them.
#pragma once

#include "common/gpu/ptx.cuh"
#include "resample/rows.h"

#include <cfloat>

// A track's offsets, in items and in 32 bits. They are unsigned so that their sums may wrap.
struct Steps {
    unsigned stride;
    unsigned bias;     // an inner sample lies at index * stride + bias
    unsigned to_held;  // added to any index on the axis, modulo its size, this gives its place
    int before, after; // of the samples just beyond the ends, or IN_FILL
};
constexpr int IN_FILL = INT32_MIN;

// The array that cells lie in, and the output.
struct Lattice {
    resample_rows rows;
    Steps steps[GIMG_MAX_AXES];
    gimg_int_range out_range;
    bool repeats; // the border is neither a constant nor the nearest sample
};

inline Steps steps_of(const resample_rows &rows, int track) {
    const sampling_array &array = rows.work.setup.sampled;
    const sampling_axis &axis = array.axes[rows.tracks[track].index];
    const auto beyond = [&](int64_t index) {
        const int64_t folded = gimg_fold(index, axis.size, array.border);
        return folded == GIMG_OUTSIDE ? IN_FILL : int(sampling_place(&axis, folded) * axis.stride);
    };
    return {unsigned(axis.stride), unsigned(-axis.first * axis.stride),
            unsigned(gimg_fold(-axis.first, axis.size, GIMG_BORDER_WRAP)), beyond(-1),
            beyond(axis.size)};
}

inline void lay_lattice(const resample_rows &rows, Lattice &lattice) {
    const sampling_array &array = rows.work.setup.sampled;
    lattice.rows = rows;
    lattice.out_range = gimg_int_range_of(rows.work.setup.out_dtype);
    lattice.repeats = array.border != GIMG_BORDER_CONSTANT && array.border != GIMG_BORDER_NEAREST;
    for (int track = 0; track < array.ndim; track++) {
        lattice.steps[track] = steps_of(rows, track);
        if (array.wraps_beyond) { // then every finite coordinate has a value
            lattice.rows.tracks[track].axis.low = -DBL_MAX;
            lattice.rows.tracks[track].axis.high = DBL_MAX;
        }
    }
}

inline bool sums_in_float(const resample_setup &setup) {
    return gimg_fits_float(setup.sampled.dtype) && gimg_fits_float(setup.out_dtype) &&
           !(fabs(setup.sampled.fill[0]) > FLT_MAX && setup.sampled.fill_is_finite);
}

template <class Real>
struct Taps {
    unsigned first, second;
    Real fraction; // the weight of the second
};

// In this form, equal samples give exactly their value.
template <class Real>
DEVICE_INLINE Real mix(Real first, Real second, Real fraction) {
    return first + fraction * (second - first);
}

// Also right for infinities, for a difference that overflows, and for a NaN that has no weight.
template <class Real>
DEVICE_INLINE Real mix_with_care(Real first, Real second, Real fraction) {
    if (fabs(second - first) < INFINITY)
        return mix(first, second, fraction);
    return fraction == 0
               ? first
               : fmax(1 - fraction, Real(SAMPLING_NEGLIGIBLE)) * first + fraction * second;
}

static __device__ __attribute__((noinline)) double fold_out_of_line(const sampling_array *array,
                                                                    double at, double size) {
    return sampling_fold(array, at, size);
}

// What one output reads. Of its TRACKS, LIVE have two taps, from FIRST_LIVE on. The others have
// one.
template <class RealType, int LIVE_COUNT, int TRACK_COUNT, int FIRST_LIVE = 0>
struct Cell {
    using Real = RealType;
    static constexpr int LIVE = LIVE_COUNT, TRACKS = TRACK_COUNT, CORNERS = 1 << LIVE;
    static constexpr Real ALL_FILL = 2;

    Taps<Real> taps[TRACKS];
    Real outside; // the share of the weight that falls on the fill, or ALL_FILL

    // Locates its tracks from FROM up to UNTIL. Its first is the lattice's `first_track`.
    template <int FROM = 0, int UNTIL = TRACKS>
    DEVICE_INLINE void locate(const Lattice &lattice, int first_track, const double (&at)[TRACKS]) {
        const sampling_track *const tracks = lattice.rows.tracks + first_track;
        // Tracks before FIRST_LIVE were planned for two taps. Their coordinates are whole, so the
        // last sample is inner too.
        const auto is_inner = [&](int track) {
            const double lowered = track < FIRST_LIVE ? at[track] - 0.5 : at[track];
            return (at[track] >= tracks[track].inner_low) & (lowered <= tracks[track].inner_high);
        };
        const auto is_live = [](int track) {
            return track >= FIRST_LIVE && track < FIRST_LIVE + LIVE;
        };
        bool all_inner = true;
#pragma unroll
        for (int track = FROM; track < UNTIL; track++) {
            taps[track] = inner_taps(lattice.steps[first_track + track], is_live(track), at[track]);
            all_inner &= is_inner(track);
        }
        if (GIMG_UNLIKELY(!all_inner)) {
#pragma unroll
            for (int track = FROM; track < UNTIL; track++)
                if (!is_inner(track))
                    taps[track] =
                        edge_taps(lattice, first_track + track, is_live(track), at[track]);
        }
    }

    // The bits of a corner's number pick its taps on the live tracks.
    DEVICE_INLINE unsigned offset(int corner) const {
        unsigned sum = 0;
#pragma unroll
        for (int track = TRACKS - 1; track >= 0; track--)
            sum += corner << FIRST_LIVE >> track & 1 ? taps[track].second : taps[track].first;
        return sum;
    }

    DEVICE_INLINE Real blend(const Real *corners, Real fill) const {
        Real value = reduce<LIVE>(corners, mix<Real>);
        if (GIMG_UNLIKELY(LIVE > 0 && (outside != 0 || !(fabs(value) < INFINITY)))) {
            if (!(fabs(value) < INFINITY))
                value = reduce<LIVE>(corners, mix_with_care<Real>);
            if (outside != 0)
                value = mix_with_care(value, fill, outside);
        }
        return value;
    }

  private:
    template <int LEVEL, class Mix>
    DEVICE_INLINE Real reduce(const Real *corners, Mix mixer) const {
        if constexpr (LEVEL == 0)
            return corners[0];
        else
            return mixer(reduce<LEVEL - 1>(corners, mixer),
                         reduce<LEVEL - 1>(corners + (1 << (LEVEL - 1)), mixer),
                         taps[FIRST_LIVE + LEVEL - 1].fraction);
    }

    static DEVICE_INLINE Taps<Real> inner_taps(const Steps &steps, bool is_live, double at) {
        // Adding this leaves a number's floor in the low word, four times as fast as a conversion.
        constexpr double ROUNDER = 0x1.8p52;
        const double rounded = add_rounding_down(is_live ? at : at + 0.5, ROUNDER);
        const unsigned first = unsigned(gimg_bits_of_double(rounded)) * steps.stride + steps.bias;
        return {first, first + steps.stride, Real(at - (rounded - ROUNDER))};
    }

    // For a coordinate near an end of its axis, or beyond it. A tap in the fill reads the other
    // tap's sample, and hands its weight to `outside`.
    DEVICE_INLINE Taps<Real> edge_taps(const Lattice &lattice, int track, bool is_live, double at) {
        const sampling_array &array = lattice.rows.work.setup.sampled;
        const sampling_axis &axis = lattice.rows.tracks[track].axis;
        const Steps &steps = lattice.steps[track];
        const int size = int(axis.size);
        if (!(at >= axis.low && at <= axis.high)) {
            outside = ALL_FILL;
            return {};
        }
        if (lattice.repeats && (at < 0 || at > size - 1))
            at = fold_out_of_line(&array, at, size);
        const double whole = floor(is_live ? at : at + 0.5);
        const auto place = [&](int index) {
            const unsigned moved = index + steps.to_held;
            const int on_axis =
                int(min(min(moved, moved - size), unsigned(axis.held - 1)) * steps.stride);
            return index < 0 ? steps.before : index >= size ? steps.after : on_axis;
        };
        const int index = min(__double2int_rd(whole), size);
        const int first = place(index), second = place(index + (is_live && at != whole));
        if (first != IN_FILL && second != IN_FILL)
            return {unsigned(first), unsigned(second), Real(at - whole)};
        const Real share = Real(first == IN_FILL ? whole + 1 - at : at - whole);
        outside = first == second || !array.fill_is_finite || outside == ALL_FILL
                      ? ALL_FILL
                      : mix(outside, Real(1), share);
        const unsigned other = first == second ? 0 : unsigned(max(first, second));
        return {other, other, 0};
    }
};
