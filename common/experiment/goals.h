// What a search wants. A trial's outcomes are the values of the objectives' metrics, as reported,
// followed by those of the constraints' metrics.
#pragma once

#include "common/base/error.h"
#include "common/experiment/metrics.h"
#include "common/experiment/setting.h"

enum { GOALS_MAX_OBJECTIVES = 16, GOALS_MAX_CONSTRAINTS = 16 };
// The measures are the outcomes, and after them the cost.
enum { GOALS_MAX_MEASURES = GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS + 1 };

typedef struct {
    const char *metric;
    bool maximize;
} Objective;

typedef struct {
    const char *metric;
    double min, max; // infinite where open
} Constraint;

typedef struct {
    Objective objectives[GOALS_MAX_OBJECTIVES];
    int objective_count;
    Constraint constraints[GOALS_MAX_CONSTRAINTS];
    int constraint_count;
    const char *cost; // the metric of search.cost, or NULL
} Goals;

// The value of one objective, and the keys of one constraint.
extern const Setting direction_setting;
extern const Setting constraint_settings[];

// Reads an experiment's "objectives" and "constraints", either of which may be NULL, borrowing.
bool goals_parse(Goals *goals, const cJSON *objectives, const cJSON *constraints, Error *error);

bool goals_equal(const Goals *a, const Goals *b);

int goals_outcome_count(const Goals *goals);
const char *goals_outcome_metric(const Goals *goals, int outcome);
// NaN where a metric is missing.
void goals_outcomes(const Goals *goals, const Metrics *metrics, double *outcomes);

// The metric of a measure. NULL for the cost, if there is none.
const char *goals_measure_metric(const Goals *goals, int measure);
// NaN if there is none, or it is missing.
double goals_cost(const Goals *goals, const Metrics *metrics);

// One objective's value, turned so that lower is better.
double goals_loss(const Goals *goals, const double *outcomes, int objective);
bool goals_feasible(const Goals *goals, const double *outcomes);
