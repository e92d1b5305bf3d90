#include "model/workflow/detector/perturbation.h"

#include "common/base/text.h"

#include <math.h>

static int position_of(const Columns *columns, const char *name) {
    return text_find((const char *const *)columns->feature_names, name);
}

FeatureRoles perturbation_roles(const Columns *columns) {
    FeatureRoles roles = {
        .columns = columns,
        .computes = position_of(columns, "type_compute"),
        .runtime = position_of(columns, field_names[FIELD_RUNTIME]),
        .cpu_time = position_of(columns, field_names[FIELD_CPU_TIME]),
        .staging = {position_of(columns, field_names[FIELD_STAGE_IN_DELAY]),
                    position_of(columns, field_names[FIELD_STAGE_OUT_DELAY])},
    };
    for (int c = 0; c < columns->count; c++) {
        ColumnKind kind = columns->kinds[c];
        roles.has_times = roles.has_times || kind == COLUMN_TIME;
        if (kind != COLUMN_TYPE && kind != COLUMN_TIME &&
            !text_equal(columns->names[c], field_names[FIELD_IS_CLUSTERED])) {
            roles.amounts[roles.amount_count++] = position_of(columns, columns->names[c]);
        }
    }
    return roles;
}

static double get(const float *features, int position) {
    return position < 0 ? 0 : features[position];
}

// What was not negative stays so.
static void add(float *features, int position, double change) {
    if (position >= 0) {
        double least = features[position] >= 0 ? 0 : -COLUMN_MAX_VALUE;
        features[position] =
            (float)fmin(fmax(features[position] + change, least), COLUMN_MAX_VALUE);
    }
}

static double between(Rng *rng, double low, double high) {
    return low + (high - low) * rng_uniform(rng);
}

static double log_between(Rng *rng, double low, double high) {
    return exp(between(rng, log(low), log(high)));
}

static double deviation_of(const Spread *spread) {
    return spread->inverse_deviation > 0 ? 1 / spread->inverse_deviation : 0;
}

// Moves the logarithm of an amount, and returns by how much the amount changed.
static double shift(float *features, int position, double change) {
    double before = get(features, position);
    add(features, position, (1 + fabs(before)) * expm1(fmin(change, 20)));
    return get(features, position) - before;
}

bool perturbation_computes(const FeatureRoles *roles, const float *features) {
    return roles->computes < 0 || features[roles->computes] != 0;
}

bool perturbation_is_suspect(const FeatureRoles *roles, const Spread *spreads,
                             const float *features) {
    if (roles->runtime < 0) {
        return false;
    }
    const Spread *spread = &spreads[roles->runtime];
    double excess = signed_log(features[roles->runtime]) - spread->mean;
    return excess > log(1.5) && excess * spread->inverse_deviation > 6 &&
           features[roles->runtime] > expm1f(spread->mean) + 2 * POLLING_SECONDS;
}

RunNoise perturbation_draw_noise(Rng *rng) {
    RunNoise noise;
    noise.scale = between(rng, 0, 0.6);
    noise.drift = 0.2 * rng_normal(rng);
    noise.late_polling = between(rng, 0, 0.3);
    return noise;
}

Severity perturbation_draw_severity(Rng *rng) {
    Severity severity;
    severity.stretch = log_between(rng, 0.15, 4);
    severity.cpu_change = log_between(rng, 0.03, 0.3);
    severity.cpu_change *= rng_uniform(rng) < 0.8 ? -1 : 1;
    severity.cpu_step = copysign(between(rng, 0, 0.3), severity.cpu_change);
    if (rng_uniform(rng) < 0.6) {
        severity.stretch = 0;
    } else if (rng_uniform(rng) < 0.3) {
        severity.stretch = fmax(severity.stretch, 0.3);
        severity.cpu_change = severity.cpu_step = 0;
    }
    severity.slowdown = log_between(rng, 0.5, 30);
    severity.staging_share = fmin(fmax(between(rng, -0.3, 1.3), 0), 1);
    severity.spillover = fmax(between(rng, -0.3, 0.7), 0);
    return severity;
}

void perturbation_jitter(const FeatureRoles *roles, const Spread *spreads, const RunNoise *noise,
                         float *features, Rng *rng) {
    // Student's t with four degrees of freedom, for the stragglers that a few runs do not show.
    double scale = noise->scale / sqrt(-0.5 * log(rng_uniform(rng) * rng_uniform(rng) + 1e-9));
    for (int i = 0; i < roles->amount_count; i++) {
        int position = roles->amounts[i];
        bool drifts = position == roles->runtime || position == roles->cpu_time;
        double deviations = scale * rng_normal(rng) + (drifts ? noise->drift : 0);
        if (features[position] != 0) {
            double change =
                shift(features, position, deviations * deviation_of(&spreads[position]));
            bool is_staging = position == roles->staging[0] || position == roles->staging[1];
            add(features, roles->runtime, is_staging ? change : 0);
        }
    }
    if (roles->has_times && rng_uniform(rng) < noise->late_polling) {
        double late = between(rng, -0.5, 1.5) * POLLING_SECONDS;
        int staging = roles->staging[rng_below(rng, 2)];
        add(features, roles->runtime, late);
        add(features, staging,
            late > 0 && get(features, staging) > 0 ? late * rng_below(rng, 2) : 0);
    }
}

static double staging_time(const FeatureRoles *roles, const float *features) {
    return get(features, roles->staging[0]) + get(features, roles->staging[1]);
}

// Fewer or slower cores stretch the computing. They also change the CPU time, either way: a job
// that is confined to fewer cores often uses less of it.
void perturbation_starve_cpu(const FeatureRoles *roles, const Severity *severity, float *features,
                             Rng *rng) {
    double busy = fmax(get(features, roles->runtime) - staging_time(roles, features), 0);
    double cpu_time = get(features, roles->cpu_time);
    double stretch = severity->stretch;
    if (cpu_time > 0) {
        busy = fmin(busy, cpu_time);
        double change = cpu_time * expm1(severity->cpu_change) + severity->cpu_step;
        change *= between(rng, 0.3, 1.7);
        add(features, roles->cpu_time, change);
        add(features, roles->runtime, change * busy / cpu_time);
    } else {
        stretch = fmax(stretch, 0.5);
    }
    add(features, roles->runtime, busy * stretch * between(rng, 0.3, 1.5));
}

void perturbation_slow_io(const FeatureRoles *roles, const Severity *severity, float *features,
                          Rng *rng) {
    double runtime = get(features, roles->runtime);
    double waiting = fmax(fmax(runtime - get(features, roles->cpu_time), 0.2 * runtime), 1);
    double extra = waiting * severity->slowdown * between(rng, 0.5, 1.5);
    add(features, roles->runtime, extra);
    double inward = rng_uniform(rng) < 0.7 ? 1 : rng_uniform(rng);
    for (int side = 0; side < 2; side++) {
        if (get(features, roles->staging[side]) > 0) {
            add(features, roles->staging[side],
                extra * severity->staging_share * (side == 0 ? inward : 1 - inward));
        }
    }
}

void perturbation_spill_io(const FeatureRoles *roles, const Severity *severity, float *features,
                           Rng *rng) {
    Severity spilt = *severity;
    spilt.slowdown *= severity->spillover * fmax(between(rng, -0.5, 1), 0);
    perturbation_slow_io(roles, &spilt, features, rng);
}

// Far enough to stand out from the job's usual spread.
static double draw_distortion(const Spread *spread, Rng *rng) {
    double least = log_between(rng, 2, 20);
    return fmax(log(least), between(rng, 4, 8) * deviation_of(spread));
}

void perturbation_distort(const FeatureRoles *roles, const Spread *spreads, float *features,
                          Rng *rng) {
    if (roles->amount_count == 0) {
        return;
    }
    int position = roles->amounts[rng_below(rng, roles->amount_count)];
    bool whole_job = roles->runtime >= 0 && (rng_below(rng, 2) == 0 || features[position] == 0);
    position = whole_job ? roles->runtime : position;
    double change = draw_distortion(&spreads[position], rng);
    // A short delay is never a fault, and neither are a few seconds less.
    bool may_shrink = !text_ends_with(roles->columns->feature_names[position], "_delay") &&
                      features[position] > 4 * POLLING_SECONDS;
    change *= may_shrink && rng_below(rng, 3) == 0 ? -1 : 1;
    double grown = shift(features, position, change);
    if (whole_job && rng_below(rng, 3) > 0) {
        add(features, roles->cpu_time, get(features, roles->cpu_time) * expm1(fmin(change, 20)));
    }
    if (position == roles->staging[0] || position == roles->staging[1]) {
        add(features, roles->runtime, grown);
    }
}
