#include "master/study/study.h"

#include "common/base/text.h"
#include "master/exchange/warm_start.h"
#include "master/study/learning.h"
#include "master/study/stop.h"

#include <stdlib.h>

static bool load_history(Study *study, const DataSummary *data, const char *store_path,
                         Error *error) {
    if (!warm_start_read(study->experiment, &study->history, study->discovery, error)) {
        return false;
    }
    if (store_path == NULL) {
        return true;
    }
    study->store = store_open(store_path, study->experiment, data, &study->history, error);
    return study->store != NULL;
}

Study *study_open(const Experiment *experiment, const DataSummary *data, const char *store_path,
                  Error *error) {
    const SearchSettings *settings = &experiment->search;
    Study *study = memory_new(1, sizeof *study);
    study->experiment = experiment;
    study->history = history_make(experiment->space.count, goals_outcome_count(&experiment->goals));
    if (experiment_learns_space(experiment)) {
        study->discovery = discovery_create(experiment, &study->history);
    }
    if (!load_history(study, data, store_path, error)) {
        discovery_free(study->discovery);
        history_free(&study->history);
        free(study);
        return NULL;
    }
    experiment_log_warnings(experiment);
    study->queue = trial_queue_create(experiment, study->store, &study->history, study->discovery);
    study->pruner = pruner_create(settings->pruner, settings->prune_after, &experiment->goals);
    convergence_update(&study->convergence, experiment, &study->history);
    if (study->store == NULL) {
        return study;
    }
    const StoreTally *tally = store_tally(study->store);
    study->finished = tally->complete + tally->pruned + tally->failed;
    if (!learning_restore(study, store_path, error) ||
        !pruner_restore(study->pruner, study->store, &study->history, error)) {
        Error secondary;
        study_close(study, stop_reason_names[STOP_ERROR], 0, &secondary);
        return NULL;
    }
    return study;
}

bool study_close(Study *study, const char *reason, double timeout, Error *error) {
    bool closed = study->store == NULL || store_close(study->store, reason, timeout, error);
    convergence_free(&study->convergence);
    pruner_free(study->pruner);
    trial_queue_free(study->queue);
    discovery_free(study->discovery);
    history_free(&study->history);
    free(study);
    return closed;
}

void study_warn(const Study *study, const char *format, ...) {
    if (study->warn == NULL) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    study->warn(study->warn_context, text);
    free(text);
}
