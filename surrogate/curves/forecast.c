#include "surrogate/curves/forecast.h"

#include "common/statistics/quantile.h"
#include "surrogate/curves/rung_model.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

// The trials that are learned from. The first complete ones were not chosen for their promise.
enum {
    FIRST_COMPLETE = 8,
    LATEST_COMPLETE = 24,
    LATEST_PRUNED = 64,
    PENDING = 64,
    POOL = FIRST_COMPLETE + LATEST_COMPLETE + LATEST_PRUNED + PENDING,
};

typedef struct {
    int *positions;
    int count;
    size_t capacity;
} PositionList;

typedef struct {
    int version, rung_count; // for which it holds
    Forecast forecast;
} CachedForecast;

// Its scale is asinh((value - low) / width): linear among the best trials, logarithmic beyond.
typedef struct {
    int version; // of the pool that it was fitted to
    double sign, low, width;
    RungModel *rungs[CURVE_MAX_RUNGS];
    CachedForecast *cache; // by position
    size_t cache_size;
} MeasureModel;

struct Forecaster {
    const Space *space;
    const History *history;
    int read; // of the history's finished trials
    PositionList complete, pruned;
    Horizon horizon;
    int pool[POOL], pool_count; // the complete trials come first
    int version;
    long pooled_news; // see count_news
    int pooled_complete;
    MeasureModel measures[GOALS_MAX_MEASURES];
};

Forecaster *forecaster_create(const Space *space, const Goals *goals) {
    Forecaster *forecaster = memory_new(1, sizeof *forecaster);
    forecaster->space = space;
    forecaster->horizon.space = space;
    for (int i = 0; i < GOALS_MAX_MEASURES; i++) {
        bool maximize = i < goals->objective_count && goals->objectives[i].maximize;
        forecaster->measures[i].sign = maximize ? -1 : 1;
    }
    return forecaster;
}

static void forget_rungs(MeasureModel *model) {
    for (int rung = 0; rung < CURVE_MAX_RUNGS; rung++) {
        rung_model_free(model->rungs[rung]);
        model->rungs[rung] = NULL;
    }
}

void forecaster_free(Forecaster *forecaster) {
    for (int i = 0; i < GOALS_MAX_MEASURES; i++) {
        forget_rungs(&forecaster->measures[i]);
        free(forecaster->measures[i].cache);
    }
    free(forecaster->complete.positions);
    free(forecaster->pruned.positions);
    free(forecaster);
}

const Horizon *forecaster_horizon(const Forecaster *forecaster) {
    return &forecaster->horizon;
}

static void read_finished(Forecaster *forecaster, int position) {
    const Trial *trial = &forecaster->history->trials[position];
    if (trial->curves == NULL || trial->state == TRIAL_FAILED) {
        return;
    }
    bool is_complete = trial->state == TRIAL_COMPLETE;
    PositionList *list = is_complete ? &forecaster->complete : &forecaster->pruned;
    list->positions =
        memory_reserve(list->positions, &list->capacity, list->count + 1, sizeof(int));
    list->positions[list->count++] = position;
    if (is_complete) {
        horizon_learn(&forecaster->horizon, trial->config, trial->last_step);
    }
}

static void fill_pool(Forecaster *forecaster) {
    const History *history = forecaster->history;
    const PositionList *complete = &forecaster->complete, *pruned = &forecaster->pruned;
    int count = 0;
    for (int i = 0; i < complete->count; i++) {
        if (i == FIRST_COMPLETE && complete->count - LATEST_COMPLETE > i) {
            i = complete->count - LATEST_COMPLETE;
        }
        forecaster->pool[count++] = complete->positions[i];
    }
    for (int i = 0, stride = 1 + history->pending_count / PENDING; i < history->pending_count;
         i += stride) {
        if (history->trials[history->pending[i]].curves) {
            forecaster->pool[count++] = history->pending[i];
        }
    }
    for (int i = 0; i < pruned->count && i < LATEST_PRUNED; i++) {
        forecaster->pool[count++] = pruned->positions[pruned->count - 1 - i];
    }
    forecaster->pool_count = count;
    forecaster->version++;
}

void forecaster_update(Forecaster *forecaster, const History *history, int finished) {
    forecaster->history = history;
    for (; forecaster->read < finished; forecaster->read++) {
        read_finished(forecaster, history->finished[forecaster->read]);
    }
    // With curves under way there is news at every moment, and it is taken in portions.
    long news = forecaster->complete.count + forecaster->pruned.count + history->rungs_reached;
    int complete = forecaster->complete.count;
    if (news - forecaster->pooled_news > history->partial_count / 2 ||
        complete - forecaster->pooled_complete > complete / 8) {
        forecaster->pooled_news = news;
        forecaster->pooled_complete = complete;
        fill_pool(forecaster);
    }
}

static bool is_cost(const Forecaster *forecaster, int measure) {
    return measure == forecaster->history->outcome_count;
}

double forecaster_scale(const Forecaster *forecaster, int measure, double value) {
    const MeasureModel *model = &forecaster->measures[measure];
    double scaled = asinh((model->sign * value - model->low) / model->width);
    return isfinite(value) ? fmin(fmax(scaled, -12), 12) : scaled;
}

double forecaster_unscale(const Forecaster *forecaster, int measure, double scaled) {
    const MeasureModel *model = &forecaster->measures[measure];
    return model->sign * (model->low + model->width * sinh(fmin(fmax(scaled, -12), 12)));
}

// NaN if the trial never reported the measure.
static double latest_value(const Trial *trial, int measure) {
    if (trial->state == TRIAL_COMPLETE) {
        return trial->outcomes[measure];
    }
    return trial->curves[measure].has_steps ? trial->curves[measure].smoothed : NAN;
}

// Returns the spread of the latest values on that scale, or 0 if there is nothing to learn from.
static double choose_scale(Forecaster *forecaster, int measure) {
    MeasureModel *model = &forecaster->measures[measure];
    double values[POOL], heights[POOL];
    int count = 0, complete = 0, above = 0;
    model->low = INFINITY;
    for (int i = 0; i < forecaster->pool_count; i++) {
        const Trial *trial = &forecaster->history->trials[forecaster->pool[i]];
        double value = latest_value(trial, measure);
        if (fabs(value) < 1e150) {
            values[count++] = value;
            complete += trial->state == TRIAL_COMPLETE;
            model->low = fmin(model->low, model->sign * value);
        }
    }
    if (complete == 0 || count < 2) {
        return 0;
    }
    for (int i = 0; i < count; i++) {
        heights[above] = model->sign * values[i] - model->low;
        above += heights[above] > 1e-150;
    }
    model->width = above > 0 ? quantile_of(heights, above, 0.5) / 2 : 1;
    if (is_cost(forecaster, measure)) { // which grows by factors
        model->low = 0;
        model->width /= 1000;
    }
    for (int i = 0; i < count; i++) {
        values[i] = forecaster_scale(forecaster, measure, values[i]);
    }
    return fmax(gsl_stats_sd(values, 1, count), 0.01);
}

// False if the trial has no value at the rung.
static bool describe(const Forecaster *forecaster, const Trial *trial, int measure, int rung,
                     RungRow *row) {
    const Curve *curve = &trial->curves[measure];
    if (rung >= curve->rung_count || isnan(curve->values[rung])) {
        return false;
    }
    int earlier = rung - 1;
    while (earlier >= 0 && isnan(curve->values[earlier])) {
        earlier--;
    }
    double level = forecaster_scale(forecaster, measure, curve->values[rung]);
    double end = fmax(horizon_last_step(&forecaster->horizon, trial->config), 1);
    row->features[CURVE_LEVEL] = level;
    row->features[CURVE_SLOPE] =
        earlier < 0 ? 0 : level - forecaster_scale(forecaster, measure, curve->values[earlier]);
    row->features[CURVE_REMAINDER] = fmax(log(end / curve_rung_step(rung)), 0);
    return true;
}

// `finals` holds what is known of the pool's final values, and gains the trials that stand here.
static void fit_rung(Forecaster *forecaster, int measure, int rung, double spread,
                     const double *points, Prediction *finals) {
    RungRow rows[POOL];
    int members[POOL], known = 0, count = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < forecaster->pool_count; i++) {
            const Trial *trial = &forecaster->history->trials[forecaster->pool[i]];
            if (isnan(finals[i].mean) == pass &&
                describe(forecaster, trial, measure, rung, &rows[count])) {
                rows[count].point = &points[i * forecaster->space->count];
                rows[count].final = finals[i];
                members[count++] = i;
            }
        }
        known = pass == 0 ? count : known;
    }
    if (known == 0) {
        return;
    }
    RungModel *model =
        rung_model_fit(forecaster->space, rows, (int)fmin(known, RUNG_MODEL_MAX_ROWS), count,
                       spread, curve_rung_step(rung));
    forecaster->measures[measure].rungs[rung] = model;
    for (int row = known; row < count; row++) {
        finals[members[row]] = rung_model_predict(model, &rows[row]);
    }
}

static void fit_measure(Forecaster *forecaster, int measure) {
    forget_rungs(&forecaster->measures[measure]);
    forecaster->measures[measure].version = forecaster->version;
    double spread = choose_scale(forecaster, measure);
    if (spread == 0) {
        return;
    }
    int dimension = forecaster->space->count, rung_count = 0;
    double *points = memory_new((size_t)forecaster->pool_count * dimension, sizeof(double));
    Prediction finals[POOL];
    for (int i = 0; i < forecaster->pool_count; i++) {
        const Trial *trial = &forecaster->history->trials[forecaster->pool[i]];
        point_from_config(forecaster->space, trial->config, &points[i * dimension]);
        double final = trial->state == TRIAL_COMPLETE ? trial->outcomes[measure] : NAN;
        finals[i] = (Prediction){forecaster_scale(forecaster, measure, final), 0};
        rung_count = (int)fmax(rung_count, trial->curves[measure].rung_count);
    }
    for (int rung = rung_count - 1; rung >= 0; rung--) {
        fit_rung(forecaster, measure, rung, spread, points, finals);
    }
    free(points);
}

static Forecast predict_afresh(const Forecaster *forecaster, const Trial *trial, int measure) {
    double point[SPACE_MAX_PARAMETERS];
    point_from_config(forecaster->space, trial->config, point);
    RungRow row = {.point = point};
    for (int rung = trial->curves[measure].rung_count - 1; rung >= 0; rung--) {
        const RungModel *model = forecaster->measures[measure].rungs[rung];
        if (model && describe(forecaster, trial, measure, rung, &row)) {
            Prediction final = rung_model_predict(model, &row);
            return (Forecast){final.mean, final.deviation,
                              forecaster->complete.count >= FORECAST_LEAST_COMPLETE &&
                                  rung_model_is_informative(model)};
        }
    }
    return (Forecast){NAN, NAN, false};
}

static Forecast predict_from_cache(Forecaster *forecaster, int position, int measure) {
    const Trial *trial = &forecaster->history->trials[position];
    if (trial->curves == NULL || forecaster->version == 0) {
        return (Forecast){NAN, NAN, false};
    }
    MeasureModel *model = &forecaster->measures[measure];
    if (model->version != forecaster->version) {
        fit_measure(forecaster, measure);
    }
    size_t filled = model->cache_size;
    model->cache =
        memory_reserve(model->cache, &model->cache_size, position + 1, sizeof *model->cache);
    while (filled < model->cache_size) {
        model->cache[filled++].version = 0;
    }
    CachedForecast *cached = &model->cache[position];
    int rung_count = trial->curves[measure].rung_count;
    if (cached->version != model->version || cached->rung_count != rung_count) {
        *cached = (CachedForecast){model->version, rung_count,
                                   predict_afresh(forecaster, trial, measure)};
    }
    return cached->forecast;
}

// Proposals are made on several threads, which share the cache.
Forecast forecaster_predict(Forecaster *forecaster, int position, int measure) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    Forecast forecast = predict_from_cache(forecaster, position, measure);
    pthread_mutex_unlock(&lock);
    return forecast;
}
