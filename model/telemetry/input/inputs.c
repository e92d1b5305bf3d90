#include "model/telemetry/input/inputs.h"

#include "common/base/log.h"
#include "model/telemetry/input/simulation.h"

enum { MIN_CLASHES = 20, MAX_SAMPLES_A_CLASH = 10 };

bool inputs_init(TelemetryInputs *inputs, const Experiment *experiment, Error *error) {
    *inputs = (TelemetryInputs){0};
    TelemetryData *data = &inputs->data;
    if (!telemetry_data_read(data, experiment->data, error)) {
        return false;
    }
    if (data->simulate && (data->files || data->train)) {
        return error_usage(error, "data: give either simulate, or files and train");
    }
    cJSON *model = experiment_trial_settings(experiment, NULL);
    TelemetrySettings settings;
    bool ok = telemetry_settings_read(&settings, model, error) &&
              catalog_init(&inputs->catalog, data, error);
    inputs->catalog.literal = ok && settings.revision == 1;
    cJSON_Delete(model);
    return ok;
}

void inputs_free(TelemetryInputs *inputs) {
    catalog_free(&inputs->catalog);
    recording_free(&inputs->history);
    recording_free(&inputs->scored);
}

bool inputs_read_history(TelemetryInputs *inputs, Error *error) {
    if (!inputs->data.train) {
        return true;
    }
    if (!recording_read_patterns(&inputs->history, inputs->data.train, &inputs->catalog, error)) {
        return error_context(error, "data.train");
    }
    inputs->catalog.closed = true;
    catalog_restart_clock(&inputs->catalog);
    return true;
}

bool inputs_read_scored(TelemetryInputs *inputs, const Experiment *experiment, Error *error) {
    if (inputs->data.simulate) {
        TelemetrySimulation simulation;
        return telemetry_simulation_read(&simulation, inputs->data.simulate, error) &&
               simulate_nodes(&simulation, experiment->seed, &inputs->catalog, &inputs->history,
                              &inputs->scored, error);
    }
    return !inputs->data.files ||
           recording_read_patterns(&inputs->scored, inputs->data.files, &inputs->catalog, error) ||
           error_context(error, "data.files");
}

void inputs_choose_bucket(const TelemetryInputs *inputs, TelemetrySettings *settings) {
    settings->bucket =
        recording_bucket(inputs->history.count > 0 ? &inputs->history : &inputs->scored, settings);
}

void inputs_warn_of_stretching(const Recording *recording, const TelemetrySettings *settings) {
    double spacing = recording->timed ? recording_spacing(recording) : 0;
    if (spacing >= 1.8 * settings->bucket) {
        log_warning("samples are about %gs apart but model.bucket is %gs, so %s; set model.bucket "
                    "to their spacing, with a new state file if there is one",
                    spacing, settings->bucket,
                    spacing > settings->bucket * (settings->hold + 1)
                        ? "nothing can be learned or scored"
                        : "each is repeated over several rows");
    }
}

void inputs_explain_gaps(const Recording *recording, const TelemetrySettings *settings,
                         Error *error) {
    double spacing = recording->timed ? recording_spacing(recording) : 0;
    if (spacing > settings->bucket * (settings->hold + 1)) {
        error_prepend(error, "samples are about %gs apart, so set model.bucket to that", spacing);
    } else if (recording->timed && spacing > 0 && spacing < settings->bucket) {
        error_prepend(error, "samples are about %gs apart and model.bucket averages them over %gs",
                      spacing, settings->bucket);
    }
}

bool inputs_warn_of_clashes(size_t clashes, size_t samples) {
    bool many = clashes >= MIN_CLASHES && samples <= MAX_SAMPLES_A_CLASH * clashes;
    if (many) {
        log_warning("%zu of %zu samples give a sensor a second value at the same time, and are "
                    "averaged; if they are of other nodes or metrics, name what tells them apart "
                    "in data.node, data.node_pattern or data.metric",
                    clashes, samples);
    }
    return many;
}

bool inputs_warn_of_mixing(const TelemetryInputs *inputs) {
    return inputs_warn_of_clashes(recording_clashes(&inputs->history), inputs->history.count) ||
           inputs_warn_of_clashes(recording_clashes(&inputs->scored), inputs->scored.count);
}
