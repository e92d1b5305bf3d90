// An experiment's "rules": conditions between parameters, and the drawing of configurations that
// keep them. A rule that comes out NULL holds if one of its parameters is inactive or null.
// Safe to call from several threads.
#pragma once

#include "common/experiment/space.h"

// Gives the space its rules, from an array of texts or NULL. Borrows them. Refuses rules for which
// it finds no configuration.
bool rules_parse(Space *space, const cJSON *texts, Error *error);
void rules_free(Rules *rules);

// The text of the first rule that the configuration breaks, or NULL.
const char *rules_broken(const Space *space, const double *config);

// For a space with rules. Uniform among the configurations that keep them, or nearly so where those
// are very rare.
void rules_sample(const Space *space, Rng *rng, double *config);

// Moves a point of the unit cube until it keeps every rule, changing only the coordinates for which
// `fixed` is false. Returns NULL, or else a rule that it could not satisfy.
const char *rules_satisfy(const Space *space, const bool *fixed, Rng *rng, double *unit);

// If the point `unit` breaks a rule and `inside` does not, moves it towards `inside` by bisection
// until it keeps them. Optima often lie on a rule's boundary, which rejection alone rarely reaches.
void rules_retreat(const Space *space, const double *inside, double *unit);
