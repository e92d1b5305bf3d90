#include "surrogate/sampler/archive.h"

#include "common/statistics/pareto.h"
#include "surrogate/point.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void archive_free(Archive *archive) {
    if (archive->forecaster) {
        forecaster_free(archive->forecaster);
    }
    free(archive->usable);
}

// `margin` is in widths of the range.
static bool is_within(const Space *space, const double *point, double margin) {
    for (int i = 0; i < space->count; i++) {
        if (space->parameters[i].type != PARAMETER_CATEGORICAL &&
            !(point[i] >= -margin && point[i] <= 1 + margin)) {
            return false;
        }
    }
    return true;
}

static bool is_inside(const Archive *archive, const double *outcomes, const double *point) {
    for (int outcome = 0; outcome < goals_outcome_count(archive->goals); outcome++) {
        if (!isfinite(outcomes[outcome])) {
            return false;
        }
    }
    return is_within(archive->space, point, 1e-9);
}

bool archive_is_eligible(const Archive *archive, const double *outcomes, const double *point) {
    return is_inside(archive, outcomes, point) && goals_feasible(archive->goals, outcomes);
}

static void add_to_ranking(Archive *archive, const History *history, int position) {
    double loss = goals_loss(archive->goals, history->trials[position].outcomes, 0);
    int place = archive->leader_count;
    for (; place > 0; place--) {
        int ahead = archive->leaders[place - 1];
        if (goals_loss(archive->goals, history->trials[ahead].outcomes, 0) <= loss) {
            break;
        }
        archive->leaders[place] = ahead;
    }
    archive->leaders[place] = position;
    archive->leader_count += archive->leader_count < ARCHIVE_LEADERS;
}

static void read_losses(const Archive *archive, const Trial *trial, double *losses) {
    for (int i = 0; i < archive->goals->objective_count; i++) {
        losses[i] = goals_loss(archive->goals, trial->outcomes, i);
    }
}

static void add_to_front(Archive *archive, const History *history, int position) {
    int objectives = archive->goals->objective_count, kept = 0;
    double own[GOALS_MAX_OBJECTIVES], losses[2 * ARCHIVE_LEADERS * GOALS_MAX_OBJECTIVES];
    read_losses(archive, &history->trials[position], own);
    for (int i = 0; i < archive->leader_count; i++) {
        double *other = &losses[kept * objectives];
        read_losses(archive, &history->trials[archive->leaders[i]], other);
        if (pareto_covers(other, own, objectives)) {
            return; // then it has covered none before, either
        }
        if (!pareto_covers(own, other, objectives)) {
            archive->leaders[kept++] = archive->leaders[i];
        }
    }
    memcpy(&losses[kept * objectives], own, objectives * sizeof(double));
    archive->leaders[kept] = position;
    archive->leader_count = kept + 1;
    if (archive->leader_count == 2 * ARCHIVE_LEADERS) {
        int chosen[ARCHIVE_LEADERS];
        pareto_choose_spread(losses, archive->leader_count, objectives, ARCHIVE_LEADERS, chosen);
        for (int i = 0; i < ARCHIVE_LEADERS; i++) {
            chosen[i] = archive->leaders[chosen[i]];
        }
        memcpy(archive->leaders, chosen, sizeof chosen);
        archive->leader_count = ARCHIVE_LEADERS;
    }
}

void archive_update(Archive *archive, const History *history, int count) {
    if (archive->forecaster == NULL) {
        archive->forecaster = forecaster_create(archive->space, archive->goals);
    }
    forecaster_update(archive->forecaster, history, count);
    for (; archive->read < count; archive->read++) {
        int position = history->finished[archive->read];
        const Trial *trial = &history->trials[position];
        double point[SPACE_MAX_PARAMETERS];
        point_from_config(archive->space, trial->config, point);
        if (!is_within(archive->space, point, 1)) {
            continue;
        }
        archive->usable = memory_reserve(archive->usable, &archive->usable_capacity,
                                         archive->usable_count + 1, sizeof(int));
        archive->usable[archive->usable_count++] = position;
        if (trial->state != TRIAL_COMPLETE) {
            continue;
        }
        archive->inside_count += is_inside(archive, trial->outcomes, point);
        if (archive_is_eligible(archive, trial->outcomes, point)) {
            (archive->goals->objective_count == 1 ? add_to_ranking : add_to_front)(archive, history,
                                                                                   position);
        }
    }
}
