#include "surrogate/acquisition/improvement.h"

#include "common/statistics/pareto.h"
#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>

// The normal distribution at z.
typedef struct {
    double shortfall; // the expectation of max(z - Z, 0)
    double below;     // its derivative: the chance that Z < z
    double density;
} Normal;

// Far below the mean the shortfall goes on as a power law, smoothly, and so never underflows.
static Normal normal_at(double z) {
    const double knee = -6, power = 8;
    double near = fmax(z, knee);
    Normal normal = {.below = erfc(-near * M_SQRT1_2) / 2,
                     .density = exp(-near * near / 2) / sqrt(2 * M_PI)};
    normal.shortfall = near * normal.below + normal.density;
    if (z < knee) {
        double rate = normal.below / normal.shortfall / power;
        double base = 1 + rate * fmin(knee - z, 1e7);
        normal.shortfall *= pow(base, -power);
        normal.below = normal.shortfall * power * rate / base;
        normal.density = normal.below * (power + 1) * rate / base;
    }
    return normal;
}

// A height at which some box of the uncovered region starts or ends, along one objective.
typedef struct {
    double height;
    double stretch; // unbent length for each unit of warped length, from the level below
    double gain;    // the expected length that a prediction covers below this level
    Prediction gain_derivatives;
} Level;

// Boxes share few distinct heights, so the normal distribution is evaluated once for each.
struct Improvement {
    int objectives, box_count;
    Level *levels[IMPROVEMENT_MAX_OBJECTIVES]; // rising, from minus infinity
    int level_counts[IMPROVEMENT_MAX_OBJECTIVES];
    int *lower, *upper; // [box][objective]: levels
};

static int find_level(const Level *levels, int count, double height) {
    int low = 0, high = count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (levels[middle].height < height) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void make_levels(Improvement *improvement, int objective, double *heights, int count,
                        const Warp *warp) {
    double *sorted = ranking_sorted(heights, count);
    Level *levels = memory_new(count + 1, sizeof(Level));
    int size = 1;
    levels[0].height = -INFINITY;
    for (int i = 0; i < count; i++) {
        double top = sorted[i],
               bottom = size > 1 ? fmin(levels[size - 1].height, top - 1e-6) : top - 1e-6;
        if (top > levels[size - 1].height) {
            double stretch = (warp_unbend(warp, top) - warp_unbend(warp, bottom)) / (top - bottom);
            levels[size++] =
                (Level){.height = top, .stretch = improvement->objectives > 1 ? stretch : 1};
        }
    }
    improvement->levels[objective] = levels;
    improvement->level_counts[objective] = size;
    free(sorted);
}

Improvement *improvement_create(const double *front, int count, int objectives,
                                const double *reference, const Warp *warps) {
    Boxes boxes = pareto_uncovered(front, count, objectives, reference);
    Improvement *improvement = memory_new(1, sizeof *improvement);
    improvement->objectives = objectives;
    improvement->box_count = boxes.count;
    improvement->lower = memory_new((size_t)boxes.count * objectives, sizeof(int));
    improvement->upper = memory_new((size_t)boxes.count * objectives, sizeof(int));
    double *heights = memory_new(count + 1, sizeof(double));
    for (int objective = 0; objective < objectives; objective++) {
        for (int i = 0; i < count; i++) {
            heights[i] = fmin(front[i * objectives + objective], reference[objective]);
        }
        heights[count] = reference[objective];
        make_levels(improvement, objective, heights, count + 1, &warps[objective]);
        const Level *levels = improvement->levels[objective];
        int level_count = improvement->level_counts[objective];
        for (int i = objective; i < boxes.count * objectives; i += objectives) {
            improvement->lower[i] = find_level(levels, level_count, boxes.lower[i]);
            improvement->upper[i] = find_level(levels, level_count, boxes.upper[i]);
        }
    }
    free(heights);
    boxes_free(&boxes);
    return improvement;
}

void improvement_free(Improvement *improvement) {
    if (!improvement) {
        return;
    }
    for (int objective = 0; objective < improvement->objectives; objective++) {
        free(improvement->levels[objective]);
    }
    free(improvement->lower);
    free(improvement->upper);
    free(improvement);
}

static void fill_gains(Level *levels, int count, Prediction prediction) {
    double last_length = 0;
    Prediction last = {0};
    for (int i = 1; i < count; i++) {
        double z = (levels[i].height - prediction.mean) / prediction.deviation;
        Normal normal = normal_at(z);
        double length = prediction.deviation * normal.shortfall, stretch = levels[i].stretch;
        Prediction rates = {-normal.below, normal.shortfall - z * normal.below};
        Prediction below = levels[i - 1].gain_derivatives;
        levels[i].gain = levels[i - 1].gain + stretch * (length - last_length);
        levels[i].gain_derivatives =
            (Prediction){below.mean + stretch * (rates.mean - last.mean),
                         below.deviation + stretch * (rates.deviation - last.deviation)};
        last_length = length;
        last = rates;
    }
}

// Returns the volume of a box that is expected to be covered, and adds its derivatives.
static double box_gain(const Improvement *improvement, int box, Prediction *derivatives) {
    int objectives = improvement->objectives;
    const int *lower = &improvement->lower[box * objectives];
    const int *upper = &improvement->upper[box * objectives];
    double sides[IMPROVEMENT_MAX_OBJECTIVES], volume = 1;
    for (int i = 0; i < objectives; i++) {
        sides[i] = improvement->levels[i][upper[i]].gain - improvement->levels[i][lower[i]].gain;
        volume *= sides[i];
        if (!(sides[i] > 0)) {
            return 0;
        }
    }
    for (int i = 0; i < objectives; i++) {
        Prediction top = improvement->levels[i][upper[i]].gain_derivatives;
        Prediction bottom = improvement->levels[i][lower[i]].gain_derivatives;
        double face = volume / sides[i];
        derivatives[i].mean += face * (top.mean - bottom.mean);
        derivatives[i].deviation += face * (top.deviation - bottom.deviation);
    }
    return volume;
}

double improvement_log(Improvement *improvement, const Prediction *predictions,
                       Prediction *derivatives) {
    for (int i = 0; i < improvement->objectives; i++) {
        fill_gains(improvement->levels[i], improvement->level_counts[i], predictions[i]);
        derivatives[i] = (Prediction){0};
    }
    double total = 1e-300;
    for (int box = 0; box < improvement->box_count; box++) {
        total += box_gain(improvement, box, derivatives);
    }
    for (int i = 0; i < improvement->objectives; i++) {
        derivatives[i].mean /= total;
        derivatives[i].deviation /= total;
    }
    return log(total);
}

double chance_log(Prediction prediction, double lower, double upper, Prediction *derivatives) {
    double deviation = prediction.deviation;
    double low = fmax((lower - prediction.mean) / deviation, -1e30);
    double high = fmin((upper - prediction.mean) / deviation, 1e30);
    // Mirrored where needed, so that the difference is one of small numbers.
    double sign = low + high > 0 ? -1 : 1;
    double top = sign > 0 ? high : -low, bottom = sign > 0 ? low : -high;
    Normal at_top = normal_at(top), at_bottom = bottom > -1e30 ? normal_at(bottom) : (Normal){0};
    double chance = fmax(at_top.below - at_bottom.below, 1e-300);
    derivatives->mean = -sign * (at_top.density - at_bottom.density) / deviation / chance;
    derivatives->deviation =
        -(top * at_top.density - bottom * at_bottom.density) / deviation / chance;
    return log(chance);
}
