// Infers a parameter's `when` from which trials used it. A value of a parent is ruled out only on
// evidence, so the search goes on proposing the parameter wherever a trial might ask for it.
#pragma once

#include "common/experiment/space.h"

// What trials asked for. Both tables are [trial][parameter].
typedef struct {
    const Space *space;
    int trial_count;
    double *values;   // as in a configuration; NaN where the trial did not ask
    short *turns;     // 1 for the first parameter that it asked for, and so on; 0 if it did not ask
    bool *ran_to_end; // by trial: whether not asking shows that it had no need
    const bool *is_relative; // by parameter: its values stand for places in ranges that vary
} Usage;

// A `when` object that holds in every trial that used the parameter and in no other that ran to its
// end. Empty if all of them used it, and NULL if the discrete parameters cannot tell them apart.
// Parents were always asked for before the parameter, so conditions form no cycle.
cJSON *conditions_infer(const Usage *usage, int parameter);
