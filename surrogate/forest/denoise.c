#include "surrogate/forest/denoise.h"

#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>

enum { GOOD_ROWS = 64, NEIGHBOURS = 6, LEAST_REPEATS = 6 };

// For each parameter, in widths of its range.
static const double repeat_distance = 0.04;

typedef struct {
    double distance; // to the nearest other
    double gap;      // between its value and that one's
    double mean;     // of its neighbours' values
} Neighbourhood;

static Neighbourhood look_around(const Observations *observations, const double *values, int row,
                                 const double *gains) {
    const Space *space = observations->space;
    double distances[NEIGHBOURS + 1], nearest[NEIGHBOURS + 1];
    int count = 0;
    for (int other = 0; other < observations->count; other++) {
        double distance = point_distance(space, &observations->points[row * space->count],
                                         &observations->points[other * space->count], gains);
        if (other == row) {
            continue;
        }
        int place = count;
        for (; place > 0 && distances[place - 1] > distance; place--) {
            distances[place] = distances[place - 1];
            nearest[place] = nearest[place - 1];
        }
        distances[place] = distance;
        nearest[place] = values[other];
        count += count < NEIGHBOURS;
    }
    Neighbourhood around = {INFINITY, 0, 0};
    for (int i = count - 1; i >= 0; i--) {
        around = (Neighbourhood){distances[i], values[row] - nearest[i],
                                 around.mean + nearest[i] / count};
    }
    return around;
}

double denoise(const Observations *observations, double *values) {
    int count = observations->count < GOOD_ROWS ? observations->count : GOOD_ROWS, repeats = 0;
    double gains[SPACE_MAX_PARAMETERS], noise = 0, scatter = 0;
    for (int i = 0; i < observations->space->count; i++) {
        gains[i] = 1.0 / observations->space->count;
    }
    int *order = ranking_order(values, observations->count);
    Neighbourhood around[GOOD_ROWS];
    for (int rank = 0; rank < count; rank++) {
        around[rank] = look_around(observations, values, order[rank], gains);
        if (around[rank].distance < repeat_distance) {
            noise += around[rank].gap * around[rank].gap / 2;
            scatter += pow(values[order[rank]] - around[rank].mean, 2);
            repeats++;
        }
    }
    // Without noise, the nearest trial predicts a value better than the neighbours' mean does.
    double share = repeats >= LEAST_REPEATS && scatter > 0 ? 3 * (noise / scatter - 0.5) : 0;
    share = fmin(fmax(share, 0), 0.8);
    for (int rank = 0; rank < count; rank++) {
        if (around[rank].distance < 3 * repeat_distance) {
            values[order[rank]] += share * (around[rank].mean - values[order[rank]]);
        }
    }
    free(order);
    return share > 0 ? sqrt(share * noise / repeats) : 0;
}
