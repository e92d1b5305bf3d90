#include "common/experiment/goals.h"

#include "common/base/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char *const direction_names[] = {"minimize", "maximize", NULL};

const Setting direction_setting = {.name = "direction",
                                   .type = SETTING_CHOICE,
                                   .choices = direction_names,
                                   .help = "Whether less or more of this metric is better."};

const Setting constraint_settings[] = {
    {SETTING(Constraint, min, SETTING_FLOAT), .low = -DBL_MAX, .high = DBL_MAX,
     .help = "The least value of a feasible trial."},
    {SETTING(Constraint, max, SETTING_FLOAT), .low = -DBL_MAX, .high = DBL_MAX,
     .help = "The greatest value of a feasible trial."},
    {0},
};

static bool add_objective(Goals *goals, const cJSON *json, Error *error) {
    if (goals->objective_count == GOALS_MAX_OBJECTIVES) {
        return error_usage(error, "objectives: more than the limit of %d", GOALS_MAX_OBJECTIVES);
    }
    if (!setting_check(&direction_setting, json, error)) {
        return error_context(error, "objectives.%.200s", json->string);
    }
    bool maximize = text_find_any_case(direction_names, json->valuestring) == 1;
    goals->objectives[goals->objective_count++] = (Objective){json->string, maximize};
    return true;
}

static bool add_constraint(Goals *goals, const cJSON *json, Error *error) {
    if (goals->constraint_count == GOALS_MAX_CONSTRAINTS) {
        return error_usage(error, "constraints: more than the limit of %d", GOALS_MAX_CONSTRAINTS);
    }
    Constraint *constraint = &goals->constraints[goals->constraint_count++];
    *constraint = (Constraint){json->string, -INFINITY, INFINITY};
    char *where = text_format("constraints.%.200s", json->string);
    bool ok = settings_read(constraint_settings, json, where, constraint, error);
    if (ok && (!json->child || constraint->min > constraint->max)) {
        ok = error_usage(error, "%s: expected \"min\", \"max\" or both, with min at most max",
                         where);
    }
    free(where);
    return ok;
}

bool goals_parse(Goals *goals, const cJSON *objectives, const cJSON *constraints, Error *error) {
    *goals = (Goals){0};
    for (const cJSON *item = objectives ? objectives->child : NULL; item; item = item->next) {
        if (!add_objective(goals, item, error)) {
            return false;
        }
    }
    for (const cJSON *item = constraints ? constraints->child : NULL; item; item = item->next) {
        if (!add_constraint(goals, item, error)) {
            return false;
        }
    }
    return true;
}

int goals_outcome_count(const Goals *goals) {
    return goals->objective_count + goals->constraint_count;
}

const char *goals_outcome_metric(const Goals *goals, int outcome) {
    return outcome < goals->objective_count
               ? goals->objectives[outcome].metric
               : goals->constraints[outcome - goals->objective_count].metric;
}

void goals_outcomes(const Goals *goals, const Metrics *metrics, double *outcomes) {
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        outcomes[i] = metrics_get(metrics, goals_outcome_metric(goals, i));
    }
}

const char *goals_measure_metric(const Goals *goals, int measure) {
    return measure < goals_outcome_count(goals) ? goals_outcome_metric(goals, measure)
                                                : goals->cost;
}

double goals_cost(const Goals *goals, const Metrics *metrics) {
    return goals->cost ? metrics_get(metrics, goals->cost) : NAN;
}

double goals_loss(const Goals *goals, const double *outcomes, int objective) {
    return goals->objectives[objective].maximize ? -outcomes[objective] : outcomes[objective];
}

bool goals_feasible(const Goals *goals, const double *outcomes) {
    for (int i = 0; i < goals->constraint_count; i++) {
        double value = outcomes[goals->objective_count + i];
        if (!(value >= goals->constraints[i].min && value <= goals->constraints[i].max)) {
            return false;
        }
    }
    return true;
}

bool goals_equal(const Goals *a, const Goals *b) {
    bool same =
        a->objective_count == b->objective_count && a->constraint_count == b->constraint_count;
    for (int i = 0; same && i < goals_outcome_count(a); i++) {
        same = text_equal(goals_outcome_metric(a, i), goals_outcome_metric(b, i));
    }
    for (int i = 0; same && i < a->objective_count; i++) {
        same = a->objectives[i].maximize == b->objectives[i].maximize;
    }
    for (int i = 0; same && i < a->constraint_count; i++) {
        same = a->constraints[i].min == b->constraints[i].min &&
               a->constraints[i].max == b->constraints[i].max;
    }
    return same;
}
