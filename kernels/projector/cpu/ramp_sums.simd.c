// The inner loop of the ramp filter, which keeps a group of sums in registers.
#include "projector/cpu/ramp.h"

typedef double vector __attribute__((vector_size(GIMG_VECTOR_BYTES)));
enum { LANES = sizeof(vector) / sizeof(double), VECTORS = RAMP_GROUP / LANES };

void GIMG_SIMD(ramp_sum_group)(const double *jumps, int64_t count, const double *responses,
                               double *sums) {
    vector totals[VECTORS] = {0};
    for (int64_t i = 0; i < count; i++) {
#pragma GCC unroll 16
        for (ptrdiff_t part = 0; part < VECTORS; part++) {
            vector response;
            memcpy(&response, responses + i + part * LANES, sizeof response);
            totals[part] += jumps[i] * response;
        }
    }
    memcpy(sums, totals, sizeof totals);
}
