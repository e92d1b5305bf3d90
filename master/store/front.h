// Keeps the table of non-dominated trials up to date one trial at a time, so that reading it is
// instant however many trials there are.
#pragma once

#include "common/experiment/goals.h"
#include "master/store/fields.h"

// The front's distinct points.
typedef struct {
    double *points; // each is its leader's trial number, then a loss for each objective
    int count;
    size_t capacity;
} StoredFront;

// Computes the front and its table afresh from the complete trials. There must be a metric field
// for each outcome. Start from a zeroed front.
void front_rebuild(StoredFront *front, Database *database, const Fields *fields,
                   const Goals *goals);
// The same from the table, which must have been kept under the same goals.
void front_load(StoredFront *front, Database *database, const Fields *fields, const Goals *goals);
void front_free(StoredFront *front);

// Whether a complete trial with these outcomes can be the answer: it has every objective, and is
// feasible.
bool front_admits(const Goals *goals, const double *outcomes);
// Considers a complete trial.
void front_offer(StoredFront *front, Database *database, const Goals *goals, int trial,
                 const double *outcomes);
