#include "model/workflow/detector/scaler.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// In logarithms, so about 5%: a job that never varied must not turn one second into a huge score.
static const double min_deviation = 0.05;
// No training value comes near it. It keeps the network finite on an absurd run.
static const float max_input = 1e4F;

typedef struct {
    double count, sum, square_sum, low, high;
} Moments;

static void moments_add(Moments *moments, double value) {
    moments->low = moments->count == 0 || value < moments->low ? value : moments->low;
    moments->high = moments->count == 0 || value > moments->high ? value : moments->high;
    moments->count++;
    moments->sum += value;
    moments->square_sum += value * value;
}

static double moments_mean(const Moments *moments) {
    return moments->sum / moments->count;
}

static double moments_deviation(const Moments *moments) {
    double mean = moments_mean(moments);
    return sqrt(fmax(moments->square_sum / moments->count - mean * mean, 0));
}

static void measure(const Scaler *scaler, const SubsetRun *member, int job, float *values,
                    float *logs) {
    const float *features = member->run->features + (size_t)job * scaler->quantities.feature_count;
    quantities_measure(&scaler->quantities, features, values, logs);
}

static void add_job_moments(const Scaler *scaler, const SubsetRun *members, int count, int job,
                            Moments *moments, bool *varies) {
    float values[QUANTITIES_MAX], logs[QUANTITIES_MAX], first[QUANTITIES_MAX];
    bool seen = false;
    for (int m = 0; m < count; m++) {
        if (members[m].job_labels[job] == LABEL_LEFT_OUT) {
            continue;
        }
        measure(scaler, &members[m], job, values, logs);
        for (int q = 0; q < scaler->quantities.count; q++) {
            moments_add(&moments[q], scaler->settings.scaling == SCALING_LOG ? logs[q] : values[q]);
            first[q] = seen ? first[q] : values[q];
            varies[q] |= values[q] != first[q];
        }
        seen = true;
    }
}

// The inputs that each compared quantity adds.
static int count_views(const FeatureSettings *settings) {
    return settings->z_scores + settings->ranks + settings->peer_scores;
}

Scaler scaler_fit(const FeatureSettings *settings, const Columns *columns, const Subset *training) {
    Scaler scaler = {*settings, .quantities = quantities_make(columns, settings->derived_features)};
    Moments moments[QUANTITIES_MAX] = {0};
    bool varies[QUANTITIES_MAX] = {0};
    for (int first = 0; first < training->count;) {
        int count;
        const SubsetRun *members =
            subset_workflow(training, training->members[first].workflow, &count);
        for (int job = 0; job < members->job_count; job++) {
            add_job_moments(&scaler, members, count, job, moments, varies);
        }
        first += count;
    }
    // Comparisons with the same job say more than plain values do, so those get a smaller scale.
    bool compares = count_views(settings) > 0;
    double weight = compares ? 0.5 : 1;
    for (int q = 0; q < scaler.quantities.count; q++) {
        bool by_range = settings->scaling == SCALING_MINMAX;
        double range = moments[q].high - moments[q].low;
        double width = by_range ? range : moments_deviation(&moments[q]);
        scaler.offsets[q] = (float)(by_range ? moments[q].low : moments_mean(&moments[q]));
        scaler.scales[q] = range > 0 && width > 1e-30 ? (float)(weight / width) : 0;
        // A timestamp only adds up the durations before it, and its scores invite overfitting.
        if (compares && varies[q] && !scaler.quantities.is_time[q]) {
            scaler.compared[scaler.compared_count++] = q;
        }
    }
    return scaler;
}

// Sorts the values.
static Spread spread_fit(float *values, int count) {
    Spread spread = {0};
    if (count == 0) {
        return spread;
    }
    Moments moments = {0};
    for (int i = 0; i < count; i++) {
        moments_add(&moments, values[i]);
    }
    spread.mean = (float)moments_mean(&moments);
    spread.inverse_deviation = (float)(1 / (moments_deviation(&moments) + min_deviation));
    floats_sort(values, count);
    for (int k = 0; k < PROFILE_KNOTS; k++) {
        spread.knots[k] = values[lround((double)k * (count - 1) / (PROFILE_KNOTS - 1))];
    }
    return spread;
}

static float sorted_median(const float *values, int count) {
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// The least that a measurement can be trusted to. Records count whole seconds, but tenths of CPU
// time, and a scheduler that records times notices each event only when it next polls.
static double resolution_of(const Quantities *quantities, int quantity) {
    const char *name = quantities->names[quantity];
    if (text_equal(name, field_names[FIELD_CPU_TIME]) || text_equal(name, "cpu_share")) {
        return 0.1;
    }
    bool is_duration = text_equal(name, field_names[FIELD_RUNTIME]) ||
                       text_equal(name, "overhead") || text_ends_with(name, "_delay");
    return is_duration && memchr(quantities->is_time, true, quantities->count) ? POLLING_SECONDS
                                                                               : 1;
}

// Takes the mean and deviation of the sorted values after clipping those far from their median. The
// median itself would jump by a whole step of the record's rounding. Few runs understate the
// spread, so its floor falls as they add up.
static void spread_make_robust(Spread *spread, const float *values, int count, double resolution) {
    float median = sorted_median(values, count);
    float *distances = memory_new(count, sizeof *distances);
    for (int i = 0; i < count; i++) {
        distances[i] = fabsf(values[i] - median);
    }
    floats_sort(distances, count);
    double rounding = 0.3 * resolution / exp(fabs((double)median));
    double floor = hypot(hypot(0.01, 0.2 / count), rounding);
    double clip = 3 * fmax(distances[(count - 1) * 3 / 4], floor);
    free(distances);
    Moments clipped = {0};
    for (int i = 0; i < count; i++) {
        moments_add(&clipped, fmin(fmax(values[i] - median, -clip), clip));
    }
    double deviation = moments_deviation(&clipped) * sqrt(count / fmax(count - 1, 1));
    spread->mean = median + (float)moments_mean(&clipped);
    spread->inverse_deviation = (float)(1 / hypot(deviation, floor));
}

float spread_median(const Spread *spread) {
    return signed_exp(sorted_median(spread->knots, PROFILE_KNOTS));
}

// A z-score, with outliers pulled in.
static float spread_score(const Spread *spread, float value) {
    const float linear_range = 4;
    float score = (value - spread->mean) * spread->inverse_deviation;
    return linear_range * signed_log(score / linear_range);
}

// The share of the reference below the value, with ties counted by half.
static float spread_rank(const Spread *spread, float value) {
    int below = 0;
    int reached = 0;
    for (int k = 0; k < PROFILE_KNOTS; k++) {
        below += spread->knots[k] < value;
        reached += spread->knots[k] <= value;
    }
    float position = (float)(below + reached - 1) / 2;
    if (below == reached && below > 0 && below < PROFILE_KNOTS) {
        const float *knot = &spread->knots[below - 1];
        position = (float)(below - 1) + (value - knot[0]) / (knot[1] - knot[0]);
    }
    return position / (PROFILE_KNOTS - 1);
}

// A job that was hardly ever normal is compared with all its runs.
static bool has_normal_reference(const Scaler *scaler, const SubsetRun *members, int count,
                                 int job) {
    int normal = 0;
    for (int m = 0; m < count; m++) {
        normal += members[m].job_labels[job] == CLASS_NORMAL;
    }
    return scaler->settings.reference == REFERENCE_NORMAL && normal >= 2;
}

static int drop_unknown(float *values, int count) {
    int known = 0;
    for (int i = 0; i < count; i++) {
        values[known] = values[i];
        known += !isnan(values[i]);
    }
    return known;
}

Spread *scaler_fit_profile(const Scaler *scaler, const SubsetRun *members, int count,
                           int job_count) {
    int compared = scaler->compared_count;
    Spread *profile = memory_new((size_t)job_count * compared, sizeof *profile);
    float *history = memory_new((size_t)compared * count, sizeof *history); // [compared][run]
    for (int job = 0; compared > 0 && job < job_count; job++) {
        bool only_normal = has_normal_reference(scaler, members, count, job);
        int used = 0;
        for (int m = 0; m < count; m++) {
            int8_t label = members[m].job_labels[job];
            if (only_normal ? label != CLASS_NORMAL : label == LABEL_LEFT_OUT) {
                continue;
            }
            float values[QUANTITIES_MAX], logs[QUANTITIES_MAX];
            measure(scaler, &members[m], job, values, logs);
            for (int c = 0; c < compared; c++) {
                history[(size_t)c * count + used] = logs[scaler->compared[c]];
            }
            used++;
        }
        for (int c = 0; c < compared; c++) {
            Spread *spread = &profile[(size_t)job * compared + c];
            float *values = history + (size_t)c * count;
            int known = drop_unknown(values, used);
            *spread = spread_fit(values, known);
            if (scaler->settings.robust_scores && known > 0) {
                spread_make_robust(spread, values, known,
                                   resolution_of(&scaler->quantities, scaler->compared[c]));
            }
        }
    }
    free(history);
    return profile;
}

int scaler_input_count(const Scaler *scaler) {
    return scaler->quantities.count + count_views(&scaler->settings) * scaler->compared_count;
}

int scaler_input_quantity(const Scaler *scaler, int input) {
    int count = scaler->quantities.count;
    return input < count ? input : scaler->compared[(input - count) % scaler->compared_count];
}

// Leaves z-scores where the peer scores belong, for scaler_subtract_peers.
static void compare_job(const Scaler *scaler, const Spread *spreads, const float *logs,
                        float *inputs) {
    const float rank_scale = 3; // gives ranks about the variance of z-scores
    const FeatureSettings *settings = &scaler->settings;
    for (int c = 0; c < scaler->compared_count; c++) {
        float value = logs[scaler->compared[c]];
        if (isnan(value) || spreads[c].inverse_deviation == 0) {
            continue;
        }
        float score = spread_score(&spreads[c], value);
        float *input = inputs + c;
        if (settings->z_scores) {
            *input = score;
            input += scaler->compared_count;
        }
        if (settings->ranks) {
            *input = rank_scale * (spread_rank(&spreads[c], value) - 0.5F);
            input += scaler->compared_count;
        }
        if (settings->peer_scores) {
            *input = score;
        }
    }
}

void scaler_subtract_peers(const Scaler *scaler, const PeerGroups *peers, float *inputs) {
    if (!scaler->settings.peer_scores) {
        return;
    }
    size_t stride = scaler_input_count(scaler);
    size_t count = scaler->compared_count;
    float *scores = inputs + stride - count;
    float *sums = memory_new(peers->group_count * count, sizeof *sums);
    for (int job = 0; job < peers->job_count; job++) {
        for (size_t c = 0; c < count; c++) {
            sums[peers->groups[job] * count + c] += scores[job * stride + c];
        }
    }
    for (int job = 0; job < peers->job_count; job++) {
        int group = peers->groups[job];
        for (size_t c = 0; c < count; c++) {
            scores[job * stride + c] -= sums[group * count + c] / (float)peers->sizes[group];
        }
    }
    free(sums);
}

static void measure_or_assume(const Scaler *scaler, const Spread *spreads, const float *features,
                              float *values, float *logs) {
    int count = scaler->quantities.feature_count;
    float filled[QUANTITIES_MAX];
    memcpy(filled, features, count * sizeof *filled);
    for (int c = 0; spreads != NULL && c < scaler->compared_count; c++) {
        int q = scaler->compared[c];
        if (q < count && isnan(filled[q]) && spreads[c].inverse_deviation > 0) {
            filled[q] = spread_median(&spreads[c]);
        }
    }
    quantities_measure(&scaler->quantities, filled, values, logs);
}

void scaler_apply_to_jobs(const Scaler *scaler, const Spread *profile, int job_count,
                          const float *features, float *inputs) {
    const Quantities *quantities = &scaler->quantities;
    int input_count = scaler_input_count(scaler);
    memset(inputs, 0, (size_t)job_count * input_count * sizeof *inputs);
    for (size_t job = 0; job < (size_t)job_count; job++) {
        const Spread *spreads = profile != NULL ? profile + job * scaler->compared_count : NULL;
        float values[QUANTITIES_MAX], logs[QUANTITIES_MAX];
        measure_or_assume(scaler, spreads, features + job * quantities->feature_count, values,
                          logs);
        const float *plain = scaler->settings.scaling == SCALING_LOG ? logs : values;
        float *row = inputs + job * input_count;
        for (int q = 0; q < quantities->count; q++) {
            float input = (plain[q] - scaler->offsets[q]) * scaler->scales[q];
            row[q] = isnan(plain[q])            ? 0
                     : fabsf(input) < max_input ? input
                                                : copysignf(max_input, input);
        }
        if (spreads != NULL) {
            compare_job(scaler, spreads, logs, row + quantities->count);
        }
    }
}

void scaler_apply(const Scaler *scaler, const Spread *profile, const PeerGroups *peers,
                  const float *features, float *inputs) {
    scaler_apply_to_jobs(scaler, profile, peers->job_count, features, inputs);
    scaler_subtract_peers(scaler, peers, inputs);
}
