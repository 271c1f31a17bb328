// linear/columns: a line of any length along one axis, straight from the array.
//
// A thread takes a group of outputs down one column. A thread block has several such groups, one
// below the other, so that most of what a thread loads is already in the cache.
#include "linear/gpu/groups.cuh"

namespace {

constexpr int THREADS = 256, MOST_LEVELS = THREADS / WARP;

struct Arguments {
    linear_lines setup;
    // A *stack* is a few adjacent columns, with one group of each on each of its *levels*.
    gimg_divider by_columns, by_levels; // of a stack
    gimg_divider by_stacks, by_groups;  // of a row, and of a frame
    const void *in, *earlier, *summed, *table;
    void *out;
    int plain_row_bytes; // 0 unless a PlainColumn can serve
};

template <class Real>
struct Values {
    Real at[GROUP];
    DEVICE_INLINE Real operator()(int i) const { return at[i]; }
};

// A column whose rows, as far as they are read, lie within the array.
template <class Real>
struct Column {
    const Arguments &args;
    int64_t first_item; // of the whole column
    int64_t top;

    DEVICE_INLINE bool holds(int start, int count) const {
        return top + start >= 0 && top + start + count <= args.setup.view.height;
    }

    DEVICE_INLINE Values<Real> run(int start) const {
        const int64_t stride = args.setup.strides.row;
        Values<Real> values;
        with_decoder<Real>(args.setup.arithmetic.dtype, [&](auto item, auto decode) {
            const char *from = static_cast<const char *>(args.in) +
                               (first_item + (top + start) * stride) * int64_t(sizeof item);
#pragma unroll
            for (int i = 0; i < GROUP;
                 i++, advance_global_pointer(from, stride * int64_t(sizeof item)))
                values.at[i] = decode(*reinterpret_cast<const decltype(item) *>(from));
        });
        return values;
    }
    DEVICE_INLINE Values<Real> group(int start) const {
        return run(start);
    }
};

// The same for items that need no conversion, and rows under 2^31 bytes apart. Its loop then has no
// branch on the dtype.
template <class Real>
struct PlainColumn {
    const void *top;
    int row_bytes;

    DEVICE_INLINE auto group(int start) const {
        return [first = index_global_row(top, start, row_bytes), row_bytes = row_bytes](int i) {
            return *static_cast<const Real *>(index_global_row(first, row_bytes, i));
        };
    }
};

// Out of line, as it is long and has several callers.
template <class Real>
__device__ __attribute__((noinline)) Values<Real> folded_run(Column<Real> column, int start) {
    if (column.holds(start, GROUP))
        return column.run(start);
    const linear_lines &setup = column.args.setup;
    Values<Real> values;
    with_decoder<Real>(setup.arithmetic.dtype, [&](auto item, auto decode) {
        const auto *items = static_cast<const decltype(item) *>(column.args.in) + column.first_item;
        decltype(item) loaded[GROUP];
        unsigned outside = 0;
#pragma unroll
        for (int i = 0; i < GROUP; i++) {
            const int64_t row =
                gimg_fold(column.top + start + i, setup.view.height, setup.down.border);
            loaded[i] = items[gimg_max(row, 0) * setup.strides.row];
            outside |= unsigned(row == GIMG_OUTSIDE) << i;
        }
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            values.at[i] = outside >> i & 1 ? Real(setup.arithmetic.fill[0]) : decode(loaded[i]);
    });
    return values;
}

template <class Real>
struct FoldedColumn {
    Column<Real> column;

    DEVICE_INLINE Values<Real> run(int start) const { return folded_run(column, start); }
    DEVICE_INLINE Values<Real> group(int start) const { return run(start); }
};

struct Place {
    int64_t frame, group, column;
    bool exists; // if not, the place is some other that can be read
};

DEVICE_INLINE Place find_place(const Arguments &args) {
    int64_t rest = int64_t(blockIdx.x) * THREADS + threadIdx.x;
    const int64_t within = gimg_split(&rest, &args.by_columns);
    const int64_t level = gimg_split(&rest, &args.by_levels);
    Place place;
    place.column = gimg_split(&rest, &args.by_stacks) * args.by_columns.divisor + within;
    place.frame = rest * args.by_levels.divisor + level;
    place.group = gimg_split(&place.frame, &args.by_groups);
    place.exists = place.column < args.setup.view.width && place.frame < args.setup.view.frames;
    place.column = gimg_min(place.column, args.setup.view.width - 1);
    place.frame = gimg_min(place.frame, args.setup.view.frames - 1);
    return place;
}

// From the first tap of the place's first output.
template <class Real>
DEVICE_INLINE Column<Real> column_at(const Arguments &args, const Place &place) {
    const linear_strides &strides = args.setup.strides;
    return {args, place.frame * strides.frame + place.column * strides.pixel,
            args.setup.view.first_row + place.group * GROUP - args.setup.down.before};
}

// In an array that has one item for each place.
DEVICE_INLINE int64_t index_of(const Arguments &args, const Place &place) {
    return (place.frame * args.by_groups.divisor + place.group) * args.setup.view.width +
           place.column;
}

template <class Real>
__global__ void __launch_bounds__(THREADS, sizeof(Real) == 4 ? 2 : 1)
    columns(ARGUMENTS Arguments args) {
    const linear_lines &setup = args.setup;
    const linear_view &view = setup.view;
    const Place place = find_place(args);
    if (!__any_sync(ALL_LANES, place.exists))
        return;
    const Column<Real> column = column_at<Real>(args, place);
    Real sums[GROUP];
    const auto sum = [&](const auto &source, const Real *weights) {
        if (!setup.down.is_box)
            sum_with_weights(sums, source, weights + setup.down.first_weight[0], setup.down.taps);
        else
            sum_box(sums, source, setup.down, setup.summed_groups,
                    setup.summed_groups
                        ? static_cast<const Real *>(args.summed)[index_of(args, place)]
                        : 0);
    };
    // Groups are read whole, even beyond the last tap.
    const bool is_inside =
        !args.table && __all_sync(ALL_LANES, column.holds(0, setup.down.taps + 2 * GROUP));
    if (is_inside && args.plain_row_bytes != 0)
        sum_with_weights(sums,
                         PlainColumn<Real>{static_cast<const Real *>(args.in) +
                                               (column.first_item + column.top * setup.strides.row),
                                           args.plain_row_bytes},
                         inline_weights<Real>(setup.weights) + setup.down.first_weight[0],
                         setup.down.taps);
    else if (is_inside)
        sum(column, inline_weights<Real>(setup.weights));
    else
        sum(FoldedColumn<Real>{column}, args.table ? static_cast<const Real *>(args.table)
                                                   : inline_weights<Real>(setup.weights));
    const Destination outputs = {
        (place.frame * view.rows + place.group * GROUP) * view.width + place.column, view.width,
        place.exists ? int(gimg_min(view.rows - place.group * GROUP, GROUP)) : 0};
    outputs.join_and_store(setup.arithmetic, args.earlier, args.out, sums);
}

// Output i is the weighted sum of the group that follows the first tap's, for the i-th group of
// outputs. Adding in pairs keeps the sum of equal values exact.
template <class Real>
__global__ void __launch_bounds__(THREADS) group_sums(ARGUMENTS Arguments args) {
    const Place place = find_place(args);
    if (!place.exists)
        return;
    auto values = folded_run(column_at<Real>(args, place), GROUP);
#pragma unroll
    for (Real &value : values.at)
        value *= Real(args.setup.down.box_weight);
#pragma unroll
    for (int half = GROUP / 2; half > 0; half /= 2)
#pragma unroll
        for (int i = 0; i < GROUP / 2; i++)
            if (i < half)
                values.at[i] += values.at[half + i];
    static_cast<Real *>(args.out)[index_of(args, place)] = values.at[0];
}

gimg_status launch_stacks(void (*kernel)(Arguments), const linear_lines &setup, int64_t groups,
                          const gimg_buffers &buffers) {
    // Short rows are not cut, so that no lane is idle.
    const int64_t width = setup.view.width, stack_width = width < 4 * WARP ? width : WARP;
    const int64_t stacks = gimg_ceil_div(width, stack_width);
    const int64_t levels = gimg_even_part(setup.view.frames * groups, MOST_LEVELS);
    const int64_t threads =
        gimg_round_up(setup.view.frames * groups, levels) * stacks * stack_width;
    const int64_t row_bytes = setup.strides.row * linear_real_size(&setup.arithmetic);
    const bool is_plain = !setup.down.is_box && row_bytes == int(row_bytes) &&
                          setup.arithmetic.dtype == linear_dtype_of(setup.arithmetic.precision);
    return launch(kernel, {gimg_ceil_div(threads, THREADS), THREADS, 0}, buffers.stream,
                  Arguments{setup, gimg_make_divider(stack_width), gimg_make_divider(levels),
                            gimg_make_divider(stacks), gimg_make_divider(groups), buffers.in[0],
                            buffers.in[1], buffers.in[2], buffers.table, buffers.out[0],
                            is_plain ? int(row_bytes) : 0});
}

} // namespace

gimg_status linear_down_columns(const void *any_setup, const gimg_buffers *buffers) {
    const linear_lines &setup = *static_cast<const linear_lines *>(any_setup);
    return launch_stacks(setup.arithmetic.precision == LINEAR_FLOAT ? columns<float>
                                                                    : columns<double>,
                         setup, gimg_ceil_div(setup.view.rows, GROUP), *buffers);
}

gimg_status linear_sum_groups(const void *any_setup, const gimg_buffers *buffers) {
    const linear_lines &setup = *static_cast<const linear_lines *>(any_setup);
    return launch_stacks(setup.arithmetic.precision == LINEAR_FLOAT ? group_sums<float>
                                                                    : group_sums<double>,
                         setup, setup.view.rows, *buffers);
}
