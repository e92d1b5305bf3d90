#include "master/study/study.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "master/exchange/warm_start.h"
#include "master/study/learning.h"
#include "master/study/steps.h"
#include "master/study/stop.h"

#include <stdlib.h>

// They are those of an earlier store of the same name.
static void set_old_folders_aside(const char *store_path) {
    char *root = trial_folder_root(store_path);
    Error error;
    if (!trial_folder_set_aside(root, &error)) {
        log_warning("%s", error.message);
    }
    free(root);
}

static bool load_history(Study *study, const DataSummary *data, const char *store_path,
                         Error *error) {
    if (!warm_start_read(study->experiment, &study->history, study->discovery, error)) {
        return false;
    }
    if (store_path == NULL) {
        return true;
    }
    study->store = store_open(store_path, study->experiment, data, &study->history, error);
    if (study->store == NULL) {
        return false;
    }
    if (store_last_number(study->store) == 0) {
        set_old_folders_aside(store_path);
    }
    return true;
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
    study->history.prunes_by_forecast = settings->pruner == PRUNER_AUTO;
    study->archive = (Archive){.space = &experiment->space, .goals = &experiment->goals};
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
    archive_update(&study->archive, &study->history, 0);
    if (study->store == NULL) {
        return study;
    }
    const StoreTally *tally = store_tally(study->store);
    study->kept_folders = kept_folders_create(experiment, store_path);
    study->checkpoint_cleaner = checkpoint_cleaner_create(experiment, store_path, &study->history);
    study->finished = tally->complete + tally->pruned + tally->failed;
    if (!learning_restore(study, store_path, error) ||
        !pruner_restore(study->pruner, study->store, &study->history, error) ||
        !steps_restore(study, store_path, error)) {
        Error secondary;
        study_close(study, stop_reason_names[STOP_ERROR], 0, &secondary);
        return NULL;
    }
    return study;
}

void study_trim_folders(Study *study) {
    checkpoint_cleaner_update(study->checkpoint_cleaner, &study->history);
    if (study->kept_folders == NULL) {
        return;
    }
    const StoreTally *saved = store_tally(study->store);
    int unsaved = study->finished - (saved->complete + saved->pruned + saved->failed);
    Error error;
    if (!kept_folders_update(study->kept_folders, &study->history, unsaved > 0 ? unsaved : 0,
                             study->store, &error)) {
        study_warn(study, "%s", error.message);
    }
}

bool study_close(Study *study, const char *reason, double timeout, Error *error) {
    study_trim_folders(study);
    checkpoint_cleaner_finish(study->checkpoint_cleaner, &study->history);
    kept_folders_free(study->kept_folders);
    bool closed = study->store == NULL || store_close(study->store, reason, timeout, error);
    convergence_free(&study->convergence);
    paused_trials_free(&study->paused);
    archive_free(&study->archive);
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
