#include "model/workflow/detector/quantities.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

// Time in which the job neither computed nor moved data.
static float overhead(const float *sources) {
    return sources[0] - sources[1] - sources[2] - sources[3];
}

// In percent, so that the logarithm does not flatten it.
static float cpu_share(const float *sources) {
    return 100 * sources[3] / fmaxf(sources[0] - sources[1] - sources[2], 1);
}

// Delays are whole seconds, so a short one reads as zero.
static float transfer_rate(const float *sources) {
    return sources[0] / fmaxf(sources[1], 1);
}

static const struct {
    const char *name;
    float (*formula)(const float *sources);
    const char *sources[DERIVED_MAX_SOURCES];
} derived[DERIVED_MAX] = {
    {"overhead",
     overhead,
     {"runtime", "stage_in_delay", "stage_out_delay", "kickstart_executables_cpu_time"}},
    {"cpu_share",
     cpu_share,
     {"runtime", "stage_in_delay", "stage_out_delay", "kickstart_executables_cpu_time"}},
    {"stage_in_rate", transfer_rate, {"stage_in_bytes", "stage_in_delay"}},
    {"stage_out_rate", transfer_rate, {"stage_out_bytes", "stage_out_delay"}},
};

static int feature_position(const Columns *columns, const char *name) {
    return text_find((const char *const *)columns->feature_names, name);
}

Quantities quantities_make(const Columns *columns, bool derive) {
    Quantities quantities = {.feature_count = columns->feature_count};
    for (int f = 0; f < columns->feature_count; f++) {
        quantities.names[quantities.count++] = columns->feature_names[f];
    }
    for (int c = 0; c < columns->count; c++) {
        if (columns->kinds[c] == COLUMN_TIME) {
            quantities.is_time[feature_position(columns, columns->names[c])] = true;
        }
    }
    for (int d = 0; derive && d < DERIVED_MAX; d++) {
        Derivation derivation = {.formula = derived[d].formula, .sources = {-1, -1, -1, -1}};
        bool possible = true;
        for (int s = 0; s < DERIVED_MAX_SOURCES && derived[d].sources[s] != NULL; s++) {
            derivation.sources[s] = feature_position(columns, derived[d].sources[s]);
            bool is_optional = columns->staging_is_optional &&
                               derived[d].formula != transfer_rate &&
                               text_starts_with(derived[d].sources[s], "stage_");
            possible &= derivation.sources[s] >= 0 || is_optional;
        }
        if (possible) {
            quantities.derivations[quantities.count - quantities.feature_count] = derivation;
            quantities.names[quantities.count++] = derived[d].name;
        }
    }
    return quantities;
}

float signed_log(float value) {
    return copysignf(logf(1 + fabsf(value)), value);
}

float signed_exp(float log) {
    return copysignf(expm1f(fabsf(log)), log);
}

static int compare_floats(const void *a, const void *b) {
    float left = *(const float *)a;
    float right = *(const float *)b;
    return (left > right) - (left < right);
}

void floats_sort(float *values, size_t count) {
    qsort(values, count, sizeof *values, compare_floats);
}

void quantities_measure(const Quantities *quantities, const float *features, float *values,
                        float *logs) {
    const float limit = 1e30F; // keeps a formula finite on absurd input
    for (int q = 0; q < quantities->feature_count; q++) {
        values[q] = features[q];
    }
    for (int q = quantities->feature_count; q < quantities->count; q++) {
        const Derivation *derivation = &quantities->derivations[q - quantities->feature_count];
        float sources[DERIVED_MAX_SOURCES];
        bool known = true;
        for (int s = 0; s < DERIVED_MAX_SOURCES; s++) {
            sources[s] = derivation->sources[s] < 0 ? 0 : features[derivation->sources[s]];
            known = known && !isnan(sources[s]);
        }
        float value = derivation->formula(sources);
        values[q] = !known ? NAN : fabsf(value) < limit ? value : copysignf(limit, value);
    }
    for (int q = 0; q < quantities->count; q++) {
        logs[q] = signed_log(values[q]);
    }
}
