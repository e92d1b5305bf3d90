#include "surrogate/sampler/workset.h"

#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int compare_ints(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

// Sorts the positions and passes over repeats.
static Workset gather(const Archive *archive, const History *history, int *positions, int count) {
    int dimension = archive->space->count;
    Workset workset = {
        .archive = archive,
        .history = history,
        .positions = memory_new(count, sizeof(int)),
        .points = memory_new((size_t)count * dimension, sizeof(double)),
    };
    qsort(positions, count, sizeof(int), compare_ints);
    for (int i = 0; i < count; i++) {
        if (i > 0 && positions[i] == positions[i - 1]) {
            continue;
        }
        const Trial *trial = &history->trials[positions[i]];
        double point[SPACE_MAX_PARAMETERS];
        point_from_config(archive->space, trial->config, point);
        int last = workset.count++;
        int row = archive_is_eligible(archive, trial, point) ? workset.eligible_count++ : last;
        workset.positions[last] = workset.positions[row];
        memmove(&workset.points[last * dimension], &workset.points[row * dimension],
                dimension * sizeof(double));
        workset.positions[row] = positions[i];
        memcpy(&workset.points[row * dimension], point, dimension * sizeof(double));
    }
    return workset;
}

Workset workset_overview(const Archive *archive, const History *history, int limit) {
    int total = archive->usable_count, count = 0;
    int *positions = memory_new(limit, sizeof(int));
    if (total > limit) {
        // A front is sampled evenly, and a ranking from its top.
        bool front = archive->goals->objective_count > 1;
        int leaders = limit / (front ? 3 : 6);
        leaders = leaders < archive->leader_count ? leaders : archive->leader_count;
        for (; count < leaders; count++) {
            positions[count] =
                archive->leaders[front ? count * archive->leader_count / leaders : count];
        }
        for (int latest = 0; latest < limit / 3; latest++) {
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
}

int workset_find_eligible(const Workset *workset, int position) {
    for (int row = 0; row < workset->eligible_count; row++) {
        if (workset->positions[row] == position) {
            return row;
        }
    }
    return -1;
}
