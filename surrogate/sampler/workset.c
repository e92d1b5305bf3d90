#include "surrogate/sampler/workset.h"

#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

// Returns whether the trial is complete.
static bool read_measures(const Archive *archive, const History *history, int position,
                          double *measures) {
    const Trial *trial = &history->trials[position];
    int cost = history->outcome_count;
    memcpy(measures, trial->outcomes, (cost + 1) * sizeof(double));
    if (trial->state == TRIAL_COMPLETE || trial->state == TRIAL_FAILED) {
        return trial->state == TRIAL_COMPLETE;
    }

    for (int i = 0; i <= cost; i++) {
        Forecast forecast = forecaster_predict(archive->forecaster, position, i);
        bool is_objective = i < archive->goals->objective_count;
        if (!isnan(forecast.mean)) {
            measures[i] = forecaster_unscale(archive->forecaster, i, forecast.mean);
        } else if (!is_objective) {
            measures[i] = NAN;
        }
    }
    return false;
}

// Appends a copy of the row, which is then free for another.
static void move_to_end(Workset *workset, int row) {
    size_t dimension = workset->archive->space->count, width = workset->history->outcome_count + 1;
    int last = workset->count++;
    workset->positions[last] = workset->positions[row];
    memmove(&workset->points[last * dimension], workset_point(workset, row),
            dimension * sizeof(double));
    memmove(&workset->measures[last * width], workset_measures(workset, row),
            width * sizeof(double));
}

// Sorts the positions and passes over repeats.
static Workset gather(const Archive *archive, const History *history, int *positions, int count) {
    size_t dimension = archive->space->count, width = history->outcome_count + 1;
    Workset workset = {
        .archive = archive,
        .history = history,
        .positions = memory_new(count, sizeof(int)),
        .points = memory_new(count * dimension, sizeof(double)),
        .measures = memory_new(count * width, sizeof(double)),
    };
    qsort(positions, count, sizeof(int), compare_ints);
    for (int i = 0; i < count; i++) {
        if (i > 0 && positions[i] == positions[i - 1]) {
            continue;
        }
        double point[SPACE_MAX_PARAMETERS], measures[GOALS_MAX_MEASURES];
        point_from_config(archive->space, history->trials[positions[i]].config, point);
        bool is_eligible = read_measures(archive, history, positions[i], measures) &&
                           archive_is_eligible(archive, measures, point);
        int row = is_eligible ? workset.eligible_count++ : workset.count;
        move_to_end(&workset, row);
        workset.positions[row] = positions[i];
        memcpy(&workset.points[row * dimension], point, dimension * sizeof(double));
        memcpy(&workset.measures[row * width], measures, width * sizeof(double));
    }
    return workset;
}

// The paused trials, and the running ones whose curves already say something, taken evenly.
// Returns their number.
static int choose_unfinished(const Archive *archive, const History *history, int limit,
                             int *positions) {
    int count = 0, stride = 1 + history->partial_count / (limit + 1);
    for (int i = 0; i < history->pending_count && history->partial_count > 0 && count < limit;
         i += stride) {
        Forecast forecast = forecaster_predict(archive->forecaster, history->pending[i], 0);
        bool is_paused = history->trials[history->pending[i]].state == TRIAL_INTERRUPTED;
        if (forecast.is_informative || (is_paused && !isnan(forecast.mean))) {
            positions[count++] = history->pending[i];
        }
    }
    return count;
}

Workset workset_overview(const Archive *archive, const History *history, int limit) {
    int *positions = memory_new(limit, sizeof(int));
    int total = archive->usable_count;
    int count =
        choose_unfinished(archive, history, (int)fmax(limit / 3.0, limit - total), positions);
    if (total > limit - count) {
        // A front is sampled evenly, and a ranking from its top.
        bool front = archive->goals->objective_count > 1;
        int room = limit - count, leaders = room / (front ? 3 : 6);
        leaders = leaders < archive->leader_count ? leaders : archive->leader_count;
        for (int i = 0; i < leaders; i++) {
            positions[count++] = archive->leaders[front ? i * archive->leader_count / leaders : i];
        }
        for (int latest = 0; latest < room / 3; latest++) {
            positions[count++] = archive->usable[--total];
        }
    }
    // Denser among the early trials, which are the ones that cover the space.
    int rest = total < limit - count ? total : limit - count;
    for (int i = 0; i < rest; i++) {
        double share = (double)i / rest;
        positions[count++] = archive->usable[i + (int)((total - rest) * share * share * share)];
    }
    Workset workset = gather(archive, history, positions, count);
    free(positions);
    return workset;
}

Workset workset_nearest(const Workset *pool, const double *centre, const double *gains, int limit,
                        double *reach) {
    double *distances = memory_new(pool->count, sizeof(double));
    for (int row = 0; row < pool->count; row++) {
        distances[row] =
            point_distance(pool->archive->space, centre, workset_point(pool, row), gains);
    }
    int *order = ranking_order(distances, pool->count);
    for (int i = 0; i < pool->count; i++) {
        reach[i] = distances[order[i]];
        order[i] = pool->positions[order[i]];
    }
    Workset workset =
        gather(pool->archive, pool->history, order, limit < pool->count ? limit : pool->count);
    free(order);
    free(distances);
    return workset;
}

void workset_free(Workset *workset) {
    free(workset->positions);
    free(workset->points);
    free(workset->measures);
}

int workset_find_eligible(const Workset *workset, int position) {
    for (int row = 0; row < workset->eligible_count; row++) {
        if (workset->positions[row] == position) {
            return row;
        }
    }
    return -1;
}
