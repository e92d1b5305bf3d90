// What is measured of a job: the features of its trace, then a few derived from them.
#pragma once

#include "model/workflow/runs/columns.h"

enum { DERIVED_MAX = 4, DERIVED_MAX_SOURCES = 4, QUANTITIES_MAX = COLUMNS_MAX + 2 + DERIVED_MAX };

// DAGMan reads its log this often, so times come late by up to that much.
enum { POLLING_SECONDS = 5 };

typedef struct {
    float (*formula)(const float *sources);
    int sources[DERIVED_MAX_SOURCES]; // positions among the features; -1 counts as 0
} Derivation;

typedef struct {
    int feature_count, count;
    const char *names[QUANTITIES_MAX];
    bool is_time[QUANTITIES_MAX]; // a moment in the run, not a duration
    Derivation derivations[DERIVED_MAX];
} Quantities;

// Derives only what the columns allow. Borrows their names.
Quantities quantities_make(const Columns *columns, bool derive);

// From one job's features, where NaN is unknown. `logs` keeps the sign, and is linear near zero.
void quantities_measure(const Quantities *quantities, const float *features, float *values,
                        float *logs);

float signed_log(float value);
float signed_exp(float log);
void floats_sort(float *values, size_t count);
