// The arguments of gimg.tomo that say how a frame turns, and about which point.
#pragma once

#include "base/core.h"
#include "jobs/projector.h"

// With a side, a center and angles within this, a coordinate and an angle's index fit an int.
enum { TURN_LIMIT_BITS = 26, TURN_LIMIT = 1 << TURN_LIMIT_BITS };

typedef struct {
    gimg_angle *angles; // the caller frees them, even after a failure
    int64_t count;
    bool is_sequence;
} turns;

bool parse_turns(PyObject *theta, turns *turn);

// One number for both axes, or (row, column). The default is the middle of the frame.
bool parse_point(PyObject *object, const char *name, int64_t height, int64_t width,
                 double point[2]);

// A projector's `center`: one number, or an array that broadcasts to the job's stack. The default
// is the middle of the detector. Sets the job's centers, and returns them for the caller to free.
double *parse_centers(PyObject *object, gimg_projector_job *job);

// The default is linear.
bool parse_turn_interpolation(PyObject *name, gimg_interpolation *interpolation);
// Frames lie on the last two axes.
bool require_frames(const gimg_shape *shape, const char *name);
