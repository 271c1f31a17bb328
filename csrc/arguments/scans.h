// The weight of each angle in a filtered backprojection.
#pragma once

#include "base/core.h"
#include "jobs/projector.h"

// Each angle gets its share of the half turn, or in a half acquisition of the whole turn. Refuses a
// half acquisition that is none. With `detects_half`, first sets whether the job is one, from its
// angles and centers. The caller frees the weights.
double *weigh_scan(gimg_fbp_job *job, bool detects_half);
