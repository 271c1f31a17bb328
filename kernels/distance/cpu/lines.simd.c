// Compiles a pass for each kind of value.
#include "distance/cpu/loops.h"

enum {
    LEAF = 16,            // halving stops at this many pixels, which vectors then solve together
    LONG_SEARCH = 1 << 20 // a search of this many pixels first asks whether to stop
};

#define Value uint32_t
#define Key uint32_t
#define TYPED(name) name##_whole
#define FAR DISTANCE_FAR
#define COST(steps, spacing) ((void)(spacing), distance_whole_cost(kind, (int)(steps)))
#define JOIN(value, cost) distance_whole_join(kind, value, cost)
#define KEY(value) (value)
#define ROOT(value) sqrt((value) < FAR ? (double)(int32_t)(value) : (double)INFINITY)
#include "distance/cpu/typed_lines.h"

// The least of doubles is found among their bits, as only that is vectorised.
#define Value double
#define Key int64_t
#define TYPED(name) name##_real
#define FAR ((double)INFINITY)
#define COST(steps, spacing) ((void)kind, distance_real_cost((double)(steps), spacing))
#define JOIN(value, cost) ((value) + (cost))
#define KEY(value) ((int64_t)gimg_bits_of_double(value))
#define ROOT(value) sqrt(value)
#include "distance/cpu/typed_lines.h" // NOLINT(readability-duplicate-include)

void GIMG_SIMD(distance_solve_bundles)(const void *any_bundles, int64_t begin, int64_t end,
                                       void *memory) {
    const distance_bundles *bundles = any_bundles;
    for (int64_t bundle = begin; bundle < end; bundle++)
        switch (bundles->pass.kind) {
        case DISTANCE_SQUARES:
            solve_bundle_whole(DISTANCE_SQUARES, bundles, bundle, memory);
            break;
        case DISTANCE_TAXICAB:
            solve_bundle_whole(DISTANCE_TAXICAB, bundles, bundle, memory);
            break;
        case DISTANCE_CHESSBOARD:
            solve_bundle_whole(DISTANCE_CHESSBOARD, bundles, bundle, memory);
            break;
        default:
            solve_bundle_real(DISTANCE_REAL_SQUARES, bundles, bundle, memory);
        }
}
