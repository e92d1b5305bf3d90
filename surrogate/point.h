// Configurations as the surrogates see them: one coordinate for each parameter, in the unit cube.
// An inactive number sits mid-range, and an inactive category is a category of its own.
#pragma once

#include "common/experiment/space.h"

void point_from_config(const Space *space, const double *config, double *point);
// Moves a point onto the configuration that it stands for, and fills that in too.
void point_snap(const Space *space, double *point, double *config);

// With each parameter's squared difference times its gain. Categories differ by 0 or 1.
double point_distance(const Space *space, const double *a, const double *b, const double *gains);

// A box of the unit cube.
typedef struct {
    double lower[SPACE_MAX_PARAMETERS], upper[SPACE_MAX_PARAMETERS];
} Region;

void region_set_whole(Region *region, const Space *space);

// Point number `index` of a low-discrepancy sequence: Halton's, with its digits scrambled.
void point_from_sequence(int dimension, uint64_t seed, int index, double *point);
