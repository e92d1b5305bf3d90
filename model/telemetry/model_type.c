#include "model/telemetry/model_type.h"

#include "common/base/hash.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/telemetry/alerts/state.h"
#include "model/telemetry/input/description.h"
#include "model/telemetry/input/inputs.h"
#include "model/telemetry/learning/evaluation.h"
#include "model/telemetry/learning/initial_fit.h"
#include "model/telemetry/learning/injection.h"

#include <math.h>
#include <stdlib.h>

// Each report replays the validation rows twice, so there is not one for every epoch.
enum { MAX_STEPS = 4, TURN_ROWS = 100 };

static const char *const metric_names[] = {
    "reconstruction_error",       "alert_rate",  "roc_auc",
    "average_precision",          "f1",          "injected_roc_auc",
    "injected_average_precision", "injected_f1", NULL};
static const char *const label_metrics[] = {"roc_auc", "average_precision", "f1", NULL};

typedef struct {
    TelemetryInputs inputs;
    uint64_t seed; // the experiment's, so that every trial meets the same injected faults
} TelemetryModel;

// One configuration, with the rows that its buckets make.
typedef struct {
    TelemetryModel *model;
    const Evaluation *evaluation;
    TelemetrySettings settings;
    int node_count;
    Series *history, *scored; // by node
    InitialFit *initial_fit;
    Metrics *result; // of the latest step
} MonitorTrial;

typedef enum { PART_VALIDATION, PART_TEST } ScoredPart;

static RowRange part_rows(const MonitorTrial *trial, int node, ScoredPart part) {
    int count = trial->scored[node].count;
    int cut = (int)lround(trial->model->inputs.data.validation * count);
    return part == PART_VALIDATION ? (RowRange){0, cut} : (RowRange){cut, count};
}

// Where there is only one recording, its first half is the history.
static void split_rows(MonitorTrial *trial) {
    const TelemetryInputs *inputs = &trial->model->inputs;
    bool only_one = inputs->history.count == 0 || inputs->scored.count == 0;
    trial->node_count = inputs->catalog.nodes.count;
    inputs_choose_bucket(inputs, &trial->settings);
    trial->history = recording_rows(&inputs->history, &trial->settings, trial->node_count);
    trial->scored = recording_rows(inputs->scored.count > 0 ? &inputs->scored : &inputs->history,
                                   &trial->settings, trial->node_count);
    for (int node = 0; only_one && node < trial->node_count; node++) {
        Series *scored = &trial->scored[node];
        series_free(&trial->history[node]);
        series_append_rows(&trial->history[node], scored, 0, scored->count / 2);
        series_drop_oldest(scored, scored->count / 2);
    }
}

static void trial_free(MonitorTrial *trial) {
    initial_fit_free(trial->initial_fit);
    series_free_all(trial->history, trial->node_count);
    series_free_all(trial->scored, trial->node_count);
}

static Monitor make_monitor(const MonitorTrial *trial, RetrainMode retraining) {
    int threads = trial->evaluation->threads;
    return (Monitor){.settings = &trial->settings,
                     .catalog = &trial->model->inputs.catalog,
                     .seed = trial->evaluation->seed,
                     .retraining = retraining,
                     .threads = threads > 1 ? threads : 0,
                     .silent = true};
}

// The nodes take turns, so that their retraining overlaps.
static bool replay(const MonitorTrial *trial, const Series *rows, RetrainMode retraining,
                   MonitorEvaluation *evaluation, Error *error) {
    Monitor monitor = make_monitor(trial, retraining);
    monitor.sink = (MonitorSink){.on_rows = evaluation_add, .context = evaluation};
    bool ok = initial_fit_install(trial->initial_fit, &monitor, error);
    for (int from = 0, more = ok; more; from += TURN_ROWS) {
        more = false;
        for (int node = 0; node < trial->node_count; node++) {
            int count = rows[node].count;
            more |= from + TURN_ROWS < count;
            monitor_add_rows(&monitor, node, &rows[node], from,
                             from + TURN_ROWS < count ? from + TURN_ROWS : count);
        }
    }
    monitor_finish(&monitor);
    monitor_free(&monitor);
    return ok;
}

// The rows before the part are replayed too, since retraining learns from them.
static bool evaluate_part(const MonitorTrial *trial, ScoredPart part, bool injected,
                          RetrainMode retraining, MonitorEvaluation *evaluation, Error *error) {
    *evaluation = (MonitorEvaluation){.skipped = memory_new(trial->node_count, sizeof(int))};
    const Catalog *catalog = &trial->model->inputs.catalog;
    int *columns = catalog_sorted_columns(catalog);
    Series *rows = memory_new(trial->node_count, sizeof *rows);
    for (int node = 0; node < trial->node_count; node++) {
        RowRange run = part_rows(trial, node, part);
        evaluation->skipped[node] = run.from;
        series_append_rows(&rows[node], &trial->scored[node], 0, injected ? run.from : run.to);
        if (injected) {
            uint64_t seed =
                rng_derive(hash_text(trial->model->seed, catalog->nodes.items[node]), part);
            Series faulty = inject_faults(&trial->scored[node], run.from, run.to, columns,
                                          catalog->features.count - 1, seed);
            series_append_rows(&rows[node], &faulty, 0, faulty.count);
            series_free(&faulty);
        }
        if (rows[node].count > 0) {
            rows[node].flags[0] |= ROW_FIRST;
        }
    }
    bool ok = replay(trial, rows, retraining, evaluation, error);
    series_free_all(rows, trial->node_count);
    free(columns);
    return ok;
}

static bool measure(const MonitorTrial *trial, ScoredPart part, RetrainMode retraining,
                    Metrics *metrics, Metrics *baseline, Error *error) {
    *metrics = (Metrics){0};
    bool ok = true;
    for (int injected = 0; ok && injected <= 1; injected++) {
        MonitorEvaluation evaluation;
        ok = evaluate_part(trial, part, injected, retraining, &evaluation, error);
        if (!injected) {
            evaluation_report_errors(&evaluation, metrics);
        }
        evaluation_report_labels(&evaluation, injected ? "injected_" : "", metrics, baseline);
        evaluation_free(&evaluation);
    }
    return ok;
}

static int steps_of(const TelemetrySettings *settings) {
    return settings->epochs < MAX_STEPS ? settings->epochs : MAX_STEPS;
}

static void transfer_trial(void *context, Checkpoint *checkpoint) {
    const MonitorTrial *trial = context;
    CHECKPOINT_VALUE(checkpoint, *trial->result);
    initial_fit_transfer(trial->initial_fit, checkpoint);
}

// Steps before the last leave out the retraining, which would cost as much as the step.
static bool train_in_steps(MonitorTrial *trial, Metrics *result, Error *error) {
    const Evaluation *evaluation = trial->evaluation;
    int epochs = trial->settings.epochs;
    int steps = evaluation->on_step ? steps_of(&trial->settings) : 1;
    trial->result = result;
    int done = checkpoint_restore(evaluation->checkpoint, transfer_trial, trial);
    for (int step = done + 1; step <= steps; step++) {
        initial_fit_advance(trial->initial_fit,
                            epochs * step / steps - epochs * (step - 1) / steps);
        if (!measure(trial, PART_VALIDATION, step < steps ? RETRAIN_NEVER : RETRAIN_IN_TURN, result,
                     NULL, error)) {
            return false;
        }
        if (evaluation->on_step && !evaluation->on_step(evaluation->context, step, result)) {
            break;
        }
    }
    return true;
}

// Free the trial even after a failure.
static bool trial_run(MonitorTrial *trial, Metrics *result, Error *error) {
    const Evaluation *evaluation = trial->evaluation;
    const TelemetryInputs *inputs = &trial->model->inputs;
    if (!telemetry_settings_read(&trial->settings, evaluation->settings, error)) {
        return false;
    }
    split_rows(trial);
    trial->initial_fit = initial_fit_create(trial->history, &trial->settings, &inputs->catalog,
                                            evaluation->seed, evaluation->threads, error);
    if (!trial->initial_fit) {
        inputs_explain_gaps(inputs->history.count > 0 ? &inputs->history : &inputs->scored,
                            &trial->settings, error);
        return false;
    }
    return train_in_steps(trial, result, error);
}

static bool telemetry_evaluate(void *model, const Evaluation *evaluation, Metrics *result,
                               Error *error) {
    MonitorTrial trial = {.model = model, .evaluation = evaluation};
    bool ok = trial_run(&trial, result, error);
    trial_free(&trial);
    return ok && (result->count > 0 ||
                  error_usage(error, "no validation row could be scored; check data.validation"));
}

// As a monitor that has learned the history and has yet to see a row.
static bool save_monitor(const MonitorTrial *trial, const char *path, Error *error) {
    Monitor monitor = make_monitor(trial, RETRAIN_NEVER);
    Catalog *catalog = monitor.catalog;
    Timing timing = catalog->timing;
    catalog_restart_clock(catalog);
    bool ok = initial_fit_install(trial->initial_fit, &monitor, error) &&
              state_save(&monitor, path, error);
    catalog->timing = timing;
    monitor_free(&monitor);
    return ok;
}

static bool telemetry_train(void *model, const Evaluation *evaluation, const char *path,
                            Assessment *assessment, Error *error) {
    MonitorTrial trial = {.model = model, .evaluation = evaluation};
    bool ok = trial_run(&trial, &assessment->validation, error) &&
              measure(&trial, PART_TEST, RETRAIN_IN_TURN, &assessment->test, &assessment->baseline,
                      error) &&
              (!path || save_monitor(&trial, path, error));
    trial_free(&trial);
    return ok;
}

static uint64_t fingerprint(uint64_t hash, const Recording *recording, const Catalog *catalog) {
    for (size_t i = 0; i < recording->count; i++) {
        const SensorSample *sample = &recording->samples[i];
        // Summed, so that the order of files and columns does not matter.
        uint64_t own = hash_text(0, catalog->nodes.items[sample->node]);
        own = hash_text(own, catalog->features.items[sample->column]);
        own = hash_bytes(own, &sample->time, sizeof sample->time);
        float value = (float)sample->value;
        hash += hash_bytes(own, &value, sizeof value);
    }
    return rng_derive(hash, recording->count);
}

static bool has_validation_anomalies(TelemetryModel *model, const Experiment *experiment) {
    MonitorTrial trial = {.model = model};
    Error ignored;
    cJSON *fixed = experiment_trial_settings(experiment, NULL);
    bool found = !telemetry_settings_read(&trial.settings, fixed, &ignored);
    cJSON_Delete(fixed);
    split_rows(&trial);
    for (int node = 0; node < trial.node_count; node++) {
        RowRange run = part_rows(&trial, node, PART_VALIDATION);
        for (int row = run.from; row < run.to; row++) {
            found = found || label_is_anomalous(series_row(&trial.scored[node], row)[LABEL_COLUMN]);
        }
    }
    trial_free(&trial);
    return found;
}

static bool check_goals(TelemetryModel *model, const Experiment *experiment, bool quiet,
                        Error *error) {
    const Goals *goals = &experiment->goals;
    if (!quiet && goals->objective_count == 1 &&
        text_equal(goals->objectives[0].metric, "reconstruction_error")) {
        log_warning("reconstruction_error alone favours a model that copies its input, faults "
                    "and all; injected_roc_auc does not");
    }
    for (int outcome = 0; outcome < goals_outcome_count(goals); outcome++) {
        const char *metric = goals_outcome_metric(goals, outcome);
        if (text_find(label_metrics, metric) >= 0 && model->inputs.data.validation > 0) {
            return has_validation_anomalies(model, experiment) ||
                   error_usage(error,
                               "%s needs rows labelled as anomalous among the validation rows; set "
                               "data.label or raise data.validation, or use injected_%s",
                               metric, metric);
        }
    }
    return true;
}

static void telemetry_close(void *opened) {
    TelemetryModel *model = opened;
    inputs_free(&model->inputs);
    free(model);
}

static bool read_model(TelemetryModel *model, const Experiment *experiment, Error *error) {
    TelemetryInputs *inputs = &model->inputs;
    if (!inputs_init(inputs, experiment, error) || !inputs_read_history(inputs, error) ||
        !inputs_read_scored(inputs, experiment, error)) {
        return false;
    }
    if (inputs->scored.count == 0) {
        inputs->catalog.timing = inputs->history.timed ? TIMING_CLOCK : TIMING_ROWS;
    }
    return inputs->history.count + inputs->scored.count > 0 ||
           error_usage(error, "data: set files, train or simulate");
}

static void note_reading(TelemetryModel *model, const Experiment *experiment) {
    TelemetrySettings settings;
    Error ignored;
    cJSON *fixed = experiment_trial_settings(experiment, NULL);
    if (!model->inputs.data.simulate && telemetry_settings_read(&settings, fixed, &ignored)) {
        inputs_choose_bucket(&model->inputs, &settings);
        char *description = describe_telemetry(&model->inputs.catalog, settings.bucket);
        log_note("%s", description);
        free(description);
    }
    cJSON_Delete(fixed);
}

static void *telemetry_open(const Experiment *experiment, bool quiet, DataSummary *summary,
                            Error *error) {
    TelemetryModel *model = memory_new(1, sizeof *model);
    model->seed = experiment->seed;
    if (!read_model(model, experiment, error) || !check_goals(model, experiment, quiet, error)) {
        telemetry_close(model);
        return NULL;
    }
    const TelemetryInputs *inputs = &model->inputs;
    const Catalog *catalog = &inputs->catalog;
    if (!quiet) {
        note_reading(model, experiment);
        inputs_warn_of_mixing(inputs);
    }
    summary->fingerprint =
        fingerprint(fingerprint(0, &inputs->history, catalog), &inputs->scored, catalog);
    snprintf(summary->description, sizeof summary->description,
             "%zu %ssamples of %d features on %d node%s, %s labels",
             inputs->history.count + inputs->scored.count,
             inputs->data.simulate ? "simulated " : "", catalog->features.count - 1,
             catalog->nodes.count, catalog->nodes.count == 1 ? "" : "s",
             inputs->history.labelled || inputs->scored.labelled ? "with" : "without");
    metrics_set(&summary->baseline, "roc_auc", 0.5);
    metrics_set(&summary->baseline, "injected_roc_auc", 0.5);
    return model;
}

static bool telemetry_validate(const Experiment *experiment, Error *error) {
    TelemetryInputs inputs;
    bool ok = inputs_init(&inputs, experiment, error);
    inputs_free(&inputs);
    return ok;
}

static int telemetry_count_steps(const Experiment *experiment, const cJSON *json) {
    (void)experiment;
    TelemetrySettings settings;
    Error ignored;
    return telemetry_settings_read(&settings, json, &ignored) ? steps_of(&settings) : 0;
}

const ModelType lstm_autoencoder_model = {
    .name = "lstm_autoencoder",
    .settings = telemetry_settings,
    .data = telemetry_data_settings,
    .metrics = metric_names,
    .released_settings = "{\"revision\": 1}",
    .saves_checkpoints = true,
    .validate = telemetry_validate,
    .open = telemetry_open,
    .count_steps = telemetry_count_steps,
    .evaluate = telemetry_evaluate,
    .train = telemetry_train,
    .close = telemetry_close,
};
