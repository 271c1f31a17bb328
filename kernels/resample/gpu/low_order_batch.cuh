// Loads the samples of a few cells of resample/low_order, and stores their outputs.
#pragma once

#include "common/gpu/values.cuh"
#include "resample/gpu/low_order_cell.cuh"

constexpr int USUAL_OUTPUTS = 16; // of a thread

// More outputs share a thread's set-up, as long as there are threads enough to fill the GPU.
inline int outputs_for_a_thread(int64_t outputs, int multiprocessors, int most = USUAL_OUTPUTS) {
    constexpr int64_t THREADS_FOR_A_MULTIPROCESSOR = 4096;
    const int64_t even_share =
        gimg_ceil_div(outputs, THREADS_FOR_A_MULTIPROCESSOR * multiprocessors);
    return int(gimg_min(gimg_round_up(even_share, 4), most));
}

template <class Real>
DEVICE_INLINE void store(const Lattice &lattice, int64_t output, Real value) {
    const resample_work &work = lattice.rows.work;
    const gimg_dtype dtype = work.setup.out_dtype;
    if (sizeof(Real) == 8 && dtype == GIMG_FLOAT64)
        static_cast<double *>(work.out)[output] = value;
    else if (dtype == GIMG_FLOAT32)
        static_cast<float *>(work.out)[output] = float(value);
    else if (sizeof(Real) == 4 && dtype != GIMG_FLOAT16)
        gimg_store_bits(work.out, output, min(work.setup.out_item_size, 2),
                        round_to_integer(float(value), lattice.out_range));
    else
        resample_store_any(work.out, output, dtype, value);
}

DEVICE_INLINE const char *sample_at(const Lattice &lattice, unsigned offset) {
    return static_cast<const char *>(lattice.rows.work.in) +
           int64_t(int(offset)) * lattice.rows.part_size;
}

// Outputs that a thread does together, so that their loads are in flight at the same time.
template <class OneCell, int SIZE>
struct Batch {
    using Real = typename OneCell::Real;
    static constexpr int CORNERS = OneCell::CORNERS;

    OneCell cells[SIZE];
    int count; // the cells after these are valid, but are not stored

    template <class Bits>
    DEVICE_INLINE void copy(const Lattice &lattice, unsigned origin, int64_t output,
                            int stride) const {
        const resample_work &work = lattice.rows.work;
        Bits items[SIZE];
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            items[i] = static_cast<const Bits *>(work.in)[int(origin + cells[i].offset(0))];
#pragma unroll
        for (int i = 0; i < SIZE; i++)
            if (i < count)
                (static_cast<Bits *>(work.out) + output)[i * stride] =
                    cells[i].outside != 0 ? Bits(work.setup.fill_item.words[0]) : items[i];
    }

    DEVICE_INLINE void interpolate(const Lattice &lattice, unsigned origin, int64_t output,
                                   int stride) const {
        const resample_work &work = lattice.rows.work;
        const resample_setup &setup = work.setup;
        const char *addresses[SIZE * CORNERS];
#pragma unroll
        for (int i = 0; i < SIZE * CORNERS; i++)
            addresses[i] = sample_at(lattice, origin + cells[i / CORNERS].offset(i % CORNERS));
        Real values[SIZE * CORNERS];
        load_values(setup.sampled.dtype, addresses, values);
#pragma unroll
        for (int i = 0; i < SIZE; i++, output += stride) {
            if (i > 0 && i >= count)
                break;
            if (cells[i].outside == OneCell::ALL_FILL)
                gimg_store_bits(work.out, output, setup.out_item_size, setup.fill_item.words[0]);
            else
                store(lattice, output,
                      cells[i].blend(values + i * CORNERS, Real(setup.sampled.fill[0])));
        }
    }

    DEVICE_INLINE void finish(const Lattice &lattice, unsigned origin, int64_t output,
                              int stride) const {
        const resample_setup &setup = lattice.rows.work.setup;
        if (OneCell::LIVE > 0 || setup.sampled.dtype != setup.out_dtype)
            interpolate(lattice, origin, output, stride);
        else if (setup.out_item_size == 4)
            copy<uint32_t>(lattice, origin, output, stride);
        else if (setup.out_item_size == 8)
            copy<uint64_t>(lattice, origin, output, stride);
        else if (setup.out_item_size == 2)
            copy<uint16_t>(lattice, origin, output, stride);
        else
            copy<uint8_t>(lattice, origin, output, stride);
    }
};
