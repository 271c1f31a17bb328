// Lays out dense weights for the two tiled kernels.
#include "common/plan.h"
#include "linear/dense.h"

// Nanoseconds on a large GPU, for each float32 slot of a tile.
static const double OUTPUT = 0.0016, STAGING = 0.0009, TAP = 0.000036;
// A thread block waits this long for each staging, however small the array.
static const double STAGING_WAIT = 3000;

// Zero beyond the window.
static double weight_at(const linear_dense *dense, int plane, int row, int column) {
    const int height = dense->stencil.extent[GIMG_Y], width = dense->stencil.extent[GIMG_X];
    return plane < gimg_count_planes(&dense->stencil) && row < height && column < width
               ? linear_dense_weight(dense, (plane * height + row) * width + column)
               : 0;
}

static double nanoseconds_of(const linear_dense *dense, const gimg_tiling *tiling, int rows,
                             int stagings) {
    const double output = gimg_item_size(dense->arithmetic.dtype) < 4 ? OUTPUT / 2 : OUTPUT;
    return fmax(STAGING_WAIT * stagings,
                (double)tiling->tiles * rows * GIMG_TILE_WIDTH *
                    (output + STAGING * stagings + TAP * dense->stencil.taps) *
                    linear_real_size(&dense->arithmetic) / sizeof(float));
}

static bool takes(const gimg_target *target, int algorithm, double nanoseconds, double rival,
                  gimg_plan *plan) {
    if (!gimg_takes(target, &linear_algorithms[algorithm], nanoseconds < rival))
        return false;
    plan->algorithm = &linear_algorithms[algorithm];
    plan->nanoseconds = nanoseconds;
    return true;
}

gimg_status linear_plan_unrolled(const linear_dense *dense, const gimg_target *target, double rival,
                                 gimg_plan *plan) {
    const int *extent = dense->stencil.extent, planes = gimg_count_planes(&dense->stencil);
    const int side =
        (int)gimg_max(gimg_max(planes, 3), gimg_max(extent[GIMG_Y], extent[GIMG_X])) | 1;
    const int real_size = linear_real_size(&dense->arithmetic);
    const bool is_cube = planes > 1;
    const int depth = is_cube ? LINEAR_CUBE_DEPTH(side, real_size) : 1,
              height = is_cube ? LINEAR_CUBE_HEIGHT : LINEAR_TILE_HEIGHT;
    // A little more than the kernel's box with its maps.
    const int64_t bytes = (int64_t)(is_cube ? depth + side - 1 : 1) * (height + side - 1) *
                          (GIMG_TILE_WIDTH + 12) * real_size;
    gimg_tiling tiling;
    const bool is_staged = real_size == 4 || dense->arithmetic.dtype == GIMG_FLOAT64;
    if (!is_staged || planes != extent[GIMG_Z] ||
        side > (is_cube ? LINEAR_LARGEST_CUBE : LINEAR_LARGEST_SIDE) ||
        bytes > target->shared_bytes ||
        !gimg_make_tiling(&dense->stencil, target, depth, height, &tiling) ||
        !takes(target, LINEAR_UNROLLED, nanoseconds_of(dense, &tiling, depth * height, 1), rival,
               plan))
        return GIMG_OK;
    linear_unrolled *setup = gimg_new_setup(plan, sizeof *setup);
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup = (linear_unrolled){dense->arithmetic, tiling, side, .is_cube = is_cube};
    for (int tap = 0; tap < (is_cube ? side : 1) * side * side; tap++) {
        const double weight = weight_at(dense, tap / side / side, tap / side % side, tap % side);
        linear_put(&dense->arithmetic, &setup->weights, tap, weight);
        setup->has_zeros |= weight == 0;
    }
    return GIMG_OK;
}

// The taps of a brick's row that belong to its piece.
static int taps_across(const linear_pieces *setup, const linear_brick *brick) {
    const int left = setup->piece_width - brick->column;
    return left <= LINEAR_WIDEST_BRICK ? left : LINEAR_USUAL_BRICK;
}

static int brick_width(const linear_pieces *setup, int taps) {
    if (setup->piece_width == 1)
        return 1;
    // Code for 7 taps would cost more in cache misses than a column of zeros does.
    return (int)(taps > 5 ? gimg_max(taps, LINEAR_USUAL_BRICK) : gimg_max(taps | 1, 3));
}

// Appends a row to the brick's weights, unless all its taps are zero.
static bool add_row(const linear_dense *dense, const linear_pieces *setup, linear_brick *brick,
                    void *weights) {
    int zeros = 0;
    for (int tap = 0; tap < brick->width; tap++) {
        const double weight =
            tap < taps_across(setup, brick)
                ? weight_at(dense, brick->plane, brick->top + brick->row + brick->height,
                            brick->left + brick->column + tap)
                : 0;
        linear_put(&dense->arithmetic, weights,
                   brick->height * linear_weights_pitch(brick->width) + tap, weight);
        zeros += weight == 0;
    }
    if (zeros == brick->width)
        return false;
    brick->zeros += zeros;
    brick->height++;
    return true;
}

static void add_piece(const linear_dense *dense, linear_pieces *setup, linear_brick brick) {
    brick.starts_piece = true;
    for (brick.column = 0; brick.column < setup->piece_width;
         brick.column += taps_across(setup, &brick)) {
        brick.width = brick_width(setup, taps_across(setup, &brick));
        for (brick.row = 0; brick.row < setup->piece_height; brick.row += brick.height + 1) {
            char *const end = (char *)(setup + 1) + setup->brick_bytes;
            brick.height = brick.zeros = 0;
            while (brick.row + brick.height < setup->piece_height &&
                   add_row(dense, setup, &brick, end + sizeof brick)) {
            }
            if (brick.height == 0)
                continue;
            brick.bytes = (int)sizeof brick + brick.height * linear_weights_pitch(brick.width) *
                                                  linear_real_size(&dense->arithmetic);
            memcpy(end, &brick, sizeof brick);
            setup->brick_bytes += brick.bytes;
            brick.starts_piece = false;
        }
    }
}

gimg_status linear_plan_pieces(const linear_dense *dense, const gimg_target *target, double rival,
                               gimg_plan *plan) {
    const int height = dense->stencil.extent[GIMG_Y], width = dense->stencil.extent[GIMG_X],
              planes = gimg_count_planes(&dense->stencil),
              real_size = linear_real_size(&dense->arithmetic);
    linear_pieces shape = {dense->arithmetic, .stencil = dense->stencil,
                           .piece_height = (int)gimg_even_part(
                               height, gimg_ceil_div(LINEAR_PIECE_SIDE * sizeof(float), real_size)),
                           .piece_width = (int)gimg_even_part(width, LINEAR_PIECE_SIDE)};
    const int pieces = planes * (int)(gimg_ceil_div(height, shape.piece_height) *
                                      gimg_ceil_div(width, shape.piece_width));
    if (!gimg_make_tiling(&dense->stencil, target, 1, LINEAR_TILE_HEIGHT, &shape.tiling) ||
        !takes(target, LINEAR_IN_PIECES,
               nanoseconds_of(dense, &shape.tiling, LINEAR_TILE_HEIGHT, pieces), rival, plan))
        return GIMG_OK;
    const size_t most_bricks = (size_t)pieces * shape.piece_height *
                               gimg_ceil_div(shape.piece_width, LINEAR_USUAL_BRICK),
                 row_bytes = (size_t)linear_weights_pitch(LINEAR_WIDEST_BRICK) * real_size;
    linear_pieces *setup =
        gimg_new_setup(plan, sizeof *setup + most_bricks * (sizeof(linear_brick) + row_bytes));
    if (!setup)
        return GIMG_NO_HOST_MEMORY;
    *setup = shape;
    gimg_space_tiles(&setup->tiling, GIMG_TILE_WIDTH); // tiles that overlapped would add twice
    for (linear_brick piece = {0}; piece.plane < planes; piece.plane++)
        for (piece.top = 0; piece.top < height; piece.top += shape.piece_height)
            for (piece.left = 0; piece.left < width; piece.left += shape.piece_width)
                add_piece(dense, setup, piece);
    if (setup->brick_bytes > LINEAR_LAUNCH_BYTES &&
        dense->arithmetic.out_dtype != linear_dtype_of(dense->arithmetic.precision))
        plan->scratch_bytes = dense->count * real_size;
    return GIMG_OK;
}
