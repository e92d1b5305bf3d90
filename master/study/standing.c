#include "master/study/standing.h"

#include <math.h>

static bool read_rung(const Goals *goals, const Trial *trial, int rung, double *outcomes) {
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        if (trial->curves == NULL || rung < 0 || rung >= trial->curves[i].rung_count ||
            isnan(trial->curves[i].values[rung])) {
            return false;
        }
        outcomes[i] = trial->curves[i].values[rung];
    }
    return true;
}

bool standing_covers(const Goals *goals, const Trial *trial, const Trial *other, int rung) {
    double own[GOALS_MAX_MEASURES], others[GOALS_MAX_MEASURES];
    if (!read_rung(goals, trial, rung, own) || !read_rung(goals, other, rung, others)) {
        return false;
    }
    for (int i = 0; i < goals->objective_count; i++) {
        if (goals_loss(goals, own, i) > goals_loss(goals, others, i)) {
            return false;
        }
    }
    return goals_feasible(goals, own);
}
