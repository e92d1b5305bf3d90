#include "surrogate/curves/horizon.h"

#include "common/statistics/quantile.h"

#include <math.h>

// Any two trials lie on some line.
enum { TRIALS_FOR_ANY_LINE = 4 };

// NaN unless it is an active number.
static double number_of(const Space *space, const double *config, int position) {
    const Parameter *parameter = &space->parameters[position];
    double value = config[position];
    if (parameter->value_count == 0) {
        return value;
    }
    return value >= 0 ? cJSON_GetNumberValue(parameter->values[(int)value]) : NAN;
}

static int end_count(const Horizon *horizon) {
    return horizon->learned < HORIZON_ENDS_KEPT ? horizon->learned : HORIZON_ENDS_KEPT;
}

static void extend_line(Horizon *horizon, int parameter, double value, double end) {
    HorizonLine *line = &horizon->lines[parameter];
    if (horizon->learned == 0) {
        *line = (HorizonLine){value, end, NAN, isnan(value)};
    } else if (value == line->value) {
        line->refuted |= end != line->end;
    } else if (isnan(line->slope)) {
        line->slope = (end - line->end) / (value - line->value);
        line->refuted |= !(line->slope > 0);
    } else {
        line->refuted |= !(fabs(line->end + line->slope * (value - line->value) - end) < 0.5);
    }
}

void horizon_learn(Horizon *horizon, const double *config, int last_step) {
    for (int i = 0; i < horizon->space->count; i++) {
        extend_line(horizon, i, number_of(horizon->space, config, i), last_step);
    }
    horizon->ends[horizon->learned++ % HORIZON_ENDS_KEPT] = last_step;
    horizon->typical_end = quantile_of(horizon->ends, end_count(horizon), 0.5);
}

// NaN unless a parameter decides it. One that equals the steps, counted from 0 or 1, is believed
// at once.
static double end_by_parameter(const Horizon *horizon, const double *config) {
    for (int i = 0; i < horizon->space->count && horizon->learned > 0; i++) {
        const HorizonLine *line = &horizon->lines[i];
        bool counts_steps = (line->end == line->value || line->end == line->value - 1) &&
                            (isnan(line->slope) || line->slope == 1);
        bool is_proven = line->slope > 0 && horizon->learned >= TRIALS_FOR_ANY_LINE;
        if (!line->refuted && (counts_steps || is_proven)) {
            double change = number_of(horizon->space, config, i) - line->value;
            return round(line->end + (counts_steps ? 1 : line->slope) * change);
        }
    }
    return NAN;
}

double horizon_last_step(const Horizon *horizon, const double *config) {
    double end = end_by_parameter(horizon, config);
    return isnan(end) ? horizon->typical_end : end;
}

double horizon_progress(const Horizon *horizon, const Trial *trial) {
    double end = fmax(horizon_last_step(horizon, trial->config), 1);
    return trial->state == TRIAL_COMPLETE ? 1 : fmin(trial->last_step / end, 1);
}

bool horizon_may_end(const Horizon *horizon, const double *config, int step) {
    double end = end_by_parameter(horizon, config);
    if (!isnan(end) && (end == step || horizon->learned >= TRIALS_FOR_ANY_LINE)) {
        return end == step;
    }
    for (int i = 0; i < end_count(horizon); i++) {
        if (horizon->ends[i] == step) {
            return true;
        }
    }
    return false;
}
