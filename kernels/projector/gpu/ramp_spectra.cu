// ramp/spectra: the ramp filter of long rows, by Fourier transforms of one fixed length.
//
// The jumps and the outputs are cut into stretches of half that length. A thread block makes one
// stretch of outputs. For each stretch of jumps, it multiplies their spectrum by that of the
// responses at their distance, and it transforms the sum back. The responses are real, so two rows
// of a slice go together as the parts of complex numbers.
#include "projector/gpu/fourier.cuh"
#include "projector/gpu/ramp_jumps.cuh"

namespace {

constexpr int THREADS = FOURIER_THREADS, STRETCH = RAMP_STRETCH, OWN = STRETCH / THREADS;
static_assert(FOURIER_LENGTH == 2 * STRETCH);

using Spectrum = Complex[RADIX][THREADS];
static_assert(sizeof(Spectrum) == RAMP_SPECTRUM_BYTES);

struct Arguments {
    ramp_work work;
    Spectrum *spectra; // of each two neighbouring stretches of responses
    gimg_divider by_stretches, by_pairs;
};

__global__ void __launch_bounds__(THREADS) transform_responses(ARGUMENTS Arguments args) {
    const double *responses = args.work.responses + int64_t(blockIdx.x) * STRETCH;
    Complex items[RADIX];
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        items[i] = {float(responses[i * THREADS + threadIdx.x]), 0};
    transform(items, *shared_memory<FourierExchange>());
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        args.spectra[blockIdx.x][i][threadIdx.x] = items[i];
}

// A row has one more jump than rays, so the last stretch takes one more than the others.
DEVICE_INLINE void load_stretch(const ramp_work &work, const int64_t (&rows)[2], int64_t slice,
                                int stretch, Complex (&items)[RADIX]) {
    // Dividing by the length first keeps every sum from overflowing.
    constexpr float SCALE = 1.0F / FOURIER_LENGTH;
    float jumps[2][OWN + 1];
#pragma unroll
    for (int part = 0; part < 2; part++)
        load_jumps(work, rows[part], slice, stretch * STRETCH + int(threadIdx.x), THREADS,
                   jumps[part]);
    const int count = OWN + (threadIdx.x == 0 && stretch == work.setup.in_stretches - 1);
#pragma unroll
    for (int i = 0; i < RADIX; i++)
        items[i] = i <= OWN && i < count ? Complex{SCALE * jumps[0][i], SCALE * jumps[1][i]}
                                         : Complex{0, 0};
}

__global__ void __launch_bounds__(THREADS, 2) filter_by_spectra(ARGUMENTS Arguments args) {
    const ramp_work &work = args.work;
    const ramp_setup &setup = work.setup;
    int slice = int(blockIdx.x);
    const int stretch = gimg_split32(&slice, &args.by_stretches),
              angle = 2 * gimg_split32(&slice, &args.by_pairs),
              next_angle = min(angle + 1, int(setup.angles) - 1);
    const int64_t rows[] = {slice * setup.angles + angle, slice * setup.angles + next_angle};
    auto &exchange = *shared_memory<FourierExchange>();

    Complex sums[RADIX] = {};
    for (int from = 0; from < setup.in_stretches; from++) {
        Complex items[RADIX];
        load_stretch(work, rows, slice, from, items);
        transform(items, exchange);
        const Spectrum &spectrum = args.spectra[stretch + setup.in_stretches - 1 - from];
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            sums[i] = sums[i] + (items[i] * spectrum[i][threadIdx.x]).swapped();
    }
    transform(sums, exchange);

    // The first half has wrapped around.
    float *const out = static_cast<float *>(work.out);
    const float weight = float(work.weights[angle]), next_weight = float(work.weights[next_angle]);
#pragma unroll
    for (int i = 0; i < OWN; i++) {
        const int column = stretch * STRETCH + i * THREADS + int(threadIdx.x) - setup.skipped;
        if (column < 0 || column >= setup.columns)
            continue;
        const Complex filtered = sums[OWN + i].swapped();
        out[rows[0] * setup.columns + column] = weight * filtered.real;
        if (next_angle > angle)
            out[rows[1] * setup.columns + column] = next_weight * filtered.imag;
    }
}

} // namespace

gimg_status ramp_by_spectra(const void *any_setup, const gimg_buffers *buffers) {
    const ramp_work work = ramp_make_work(any_setup, buffers);
    const ramp_setup &setup = work.setup;
    const int64_t pairs = gimg_ceil_div(setup.angles, 2), slices = setup.rows / setup.angles;
    const Arguments args = {work, static_cast<Spectrum *>(buffers->scratch),
                            gimg_make_divider(setup.out_stretches), gimg_make_divider(pairs)};
    GIMG_TRY(
        launch(transform_responses,
               {setup.in_stretches + setup.out_stretches - 1, THREADS, sizeof(FourierExchange)},
               buffers->stream, args));
    return launch(filter_by_spectra,
                  {slices * pairs * setup.out_stretches, THREADS, sizeof(FourierExchange)},
                  buffers->stream, args);
}
