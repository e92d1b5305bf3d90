#include "master/check.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/experiment/partial.h"
#include "common/experiment/trial_folder.h"
#include "common/os/signals.h"
#include "master/discovery/proposal.h"
#include "master/exchange/warm_start.h"
#include "master/pool/process_pool.h"
#include "master/search.h"
#include "master/study/result_check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

// A trial is cut short after the first if its length can be told from its steps, else the second.
#define SHORTEST_SECONDS 2.0
#define LONGEST_SECONDS 30.0
#define GRACE_SECONDS 1.0

typedef struct {
    int planned_steps; // 0 if unknown
    int steps;
    double first_step_seconds;
    Metrics metrics; // the latest
    bool cut_short;
    double seconds; // that it ran for
    char *folder;
    bool has_folder;
    cJSON *suggested; // the parameters that it asked for, if the space is learned
} CheckTrial;

// The first of search.initial, or else the middle of the space.
static cJSON *choose_parameters(const Experiment *experiment) {
    const cJSON *initial = cJSON_GetArrayItem(experiment->search.initial, 0);
    if (experiment_learns_space(experiment)) {
        return memory_check(initial ? cJSON_Duplicate(initial, true) : cJSON_CreateObject());
    }
    double given[SPACE_MAX_PARAMETERS];
    double config[SPACE_MAX_PARAMETERS];
    Error checked_on_loading;
    partial_read(&experiment->space, initial, given, &checked_on_loading);
    partial_complete_middle(&experiment->space, given, config);
    return space_to_json(&experiment->space, config);
}

static int planned_steps(const Experiment *experiment, const cJSON *parameters) {
    if (experiment->type->count_steps == NULL) {
        return 0;
    }
    cJSON *settings = experiment_trial_settings(experiment, parameters);
    int steps = experiment->type->count_steps(experiment, settings);
    cJSON_Delete(settings);
    return steps;
}

static bool has_seen_enough(const CheckTrial *trial) {
    bool can_extrapolate = trial->planned_steps > 0 && trial->steps >= 2;
    return trial->seconds > (can_extrapolate ? SHORTEST_SECONDS : LONGEST_SECONDS);
}

static bool check_result(const Experiment *experiment, const PoolEvent *result, Error *error) {
    Error reason;
    if (result->failure == NULL &&
        result_is_complete(&experiment->goals, &result->metrics, &reason)) {
        return true;
    }
    result_describe_failure(1, result->failure ? result->failure : reason.message, result->log,
                            error);
    return false;
}

// NAME.check-trials holds the folders of all checks, so none finds what another has left.
static char *choose_folder(const char *stem) {
    for (int number = 1;; number++) {
        char *folder = trial_folder_path(stem, number);
        if (access(folder, F_OK) != 0) {
            return folder;
        }
        free(folder);
    }
}

static bool take_result(const Experiment *experiment, const PoolEvent *result, CheckTrial *trial,
                        Error *error) {
    for (const char *line = result->warning; line != NULL && *line != '\0';) {
        int length = (int)strcspn(line, "\n");
        log_warning("trial 1: %.*s", length, line);
        line += length + (line[length] == '\n');
    }
    cJSON *notes = result->notes ? json_restore(result->notes) : NULL;
    const cJSON *suggestions = json_get(notes, "suggested");
    bool pruned_itself = !result->failure && cJSON_IsTrue(json_get(notes, "pruned"));
    trial->suggested = suggestions ? suggestions_values(suggestions) : NULL;
    cJSON_Delete(notes);
    trial->has_folder = result->has_folder;
    trial->cut_short = result->interrupted || pruned_itself;
    if (!trial->cut_short) {
        trial->metrics = result->metrics;
        return check_result(experiment, result, error);
    }
    Error reason;
    if (!result_is_complete(&experiment->goals, &trial->metrics, &reason)) {
        log_warning("the trial was cut short before it reported a result, so that is unchecked");
    }
    return true;
}

static bool run_trial(Pool *pool, const Experiment *experiment, const cJSON *parameters,
                      CheckTrial *trial, Error *error) {
    double started = pool->now(pool);
    while (true) {
        if (!trial->cut_short && has_seen_enough(trial)) {
            trial->cut_short = true;
            pool->interrupt(pool, 0, GRACE_SECONDS);
        }
        PoolEvent event;
        bool happened = pool->wait(pool, 0.1, &event);
        trial->seconds = trial->cut_short ? trial->seconds : pool->now(pool) - started;
        if (signals_request() == REQUEST_STOP) {
            return error_fail(error, "stopped by a signal");
        }
        if (!happened) {
            continue;
        }
        if (event.type == POOL_LOST) {
            return error_fail(error, "the worker %s", event.failure);
        }
        if (event.type == POOL_JOINED) {
            // A built-in model would only leave a checkpoint there.
            const char *folder = experiment->type->command ? trial->folder : NULL;
            pool->submit(pool, 0,
                         &(TrialRequest){.trial = 1, .parameters = parameters, .folder = folder});
            continue;
        }
        if (event.type == POOL_RESULT) {
            return take_result(experiment, &event, trial, error);
        }
        trial->metrics = event.metrics;
        if (trial->steps++ == 0) {
            trial->first_step_seconds = metrics_get(&event.metrics, "seconds");
        }
    }
}

// NaN if it is unknown.
static double trial_seconds(const CheckTrial *trial) {
    double seconds = metrics_get(&trial->metrics, "seconds");
    if (!trial->cut_short) {
        return seconds;
    }
    if (trial->planned_steps == 0 || trial->steps < 2) {
        return NAN;
    }
    double step_seconds = (seconds - trial->first_step_seconds) / (trial->steps - 1);
    return seconds + step_seconds * (trial->planned_steps - trial->steps);
}

static void add_row(Rows *rows, const char *item, const char *format, ...) PRINTF_LIKE(3);

static void add_row(Rows *rows, const char *item, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *value = text_format_list(format, arguments);
    va_end(arguments);
    rows_text(rows, item);
    rows_text(rows, value);
    free(value);
}

static void add_metrics(Rows *rows, const Experiment *experiment, const DataSummary *data,
                        const CheckTrial *trial) {
    const Goals *goals = &experiment->goals;
    for (int i = 0; i < goals_outcome_count(goals); i++) {
        const char *name = goals_outcome_metric(goals, i);
        double value = metrics_get(&trial->metrics, name);
        if (metrics_has(&data->baseline, name) && !isnan(value)) {
            add_row(rows, name, "%.4g (baseline %.4g)", value, metrics_get(&data->baseline, name));
        } else if (!isnan(value)) {
            add_row(rows, name, "%.4g", value);
        }
    }
}

static void add_estimates(Rows *rows, const Experiment *experiment, const CheckTrial *trial) {
    double seconds = trial_seconds(trial);
    // Early stopping may end a trial before its planned steps.
    const char *bound = isnan(seconds) ? "over" : trial->cut_short ? "up to" : "about";
    seconds = isnan(seconds) ? trial->seconds : seconds;
    int threads = experiment->search.threads > 0 ? experiment->search.threads : 1;
    add_row(rows, "time a trial", "%s %s on %d core%s", bound, clock_format_duration(seconds).text,
            threads, threads == 1 ? "" : "s");
    int trials = experiment->search.trials;
    if (trials > 0 && (experiment->space.count > 0 || trial->suggested)) {
        add_row(rows, "time a search", "%s %s for %d such trials, divided among the workers", bound,
                clock_format_duration(seconds * trials).text, trials);
    }
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    add_row(rows, "memory a worker", "about %.0f MB, shared data included",
            ceil((double)usage.ru_maxrss / 1024));
}

static void print_findings(const Experiment *experiment, const DataSummary *data,
                           const cJSON *parameters, const CheckTrial *trial, Rows *rows) {
    int count = trial->suggested ? cJSON_GetArraySize(trial->suggested) : experiment->space.count;
    add_row(rows, "experiment", "%s is valid: model %s, %d parameters%s", experiment->name,
            experiment->type->name, count, trial->suggested ? " in its first trial" : "");
    if (data->description[0] != '\0') {
        add_row(rows, "data", "%s", data->description);
    }
    char *configuration = json_print(trial->suggested ? trial->suggested : parameters);
    add_row(rows, "configuration", "%s", configuration);
    free(configuration);
    add_row(rows, "trial", "%s, after %d steps", trial->cut_short ? "cut short" : "complete",
            trial->steps);
    if (trial->has_folder) {
        add_row(rows, "folder", "%s", trial->folder);
    }
    add_metrics(rows, experiment, data, trial);
    add_estimates(rows, experiment, trial);
}

static bool check_warm_start(const Experiment *experiment, Error *error) {
    History history =
        history_make(experiment->space.count, goals_outcome_count(&experiment->goals));
    bool readable = warm_start_read(experiment, &history, NULL, error);
    history_free(&history);
    return readable;
}

bool check_run(const Experiment *experiment, FILE *out, RowFormat format, Error *error) {
    // Started while we are small, since a child's peak memory starts from its parent's size.
    Transport *transport = transport_open_local(1, error);
    if (transport == NULL) {
        return false;
    }
    // As in a search with a worker on every core.
    CPU_ZERO(&transport->places[0].cores);
    experiment_log_warnings(experiment);
    DataSummary data = {0};
    bool succeeded = placement_check_gpus(transport->places, 1, experiment->search.gpus, error) &&
                     search_summarise_data(experiment, &data, error) &&
                     check_warm_start(experiment, error);
    Pool *pool = process_pool_create(transport, experiment, &data);
    cJSON *parameters = choose_parameters(experiment);
    char *stem = text_format("%s.check", experiment->name);
    CheckTrial trial = {.planned_steps = planned_steps(experiment, parameters),
                        .folder = choose_folder(stem)};
    succeeded = succeeded && run_trial(pool, experiment, parameters, &trial, error);
    pool->close(pool);
    trial_folder_remove_empty_groups(stem);
    if (succeeded) {
        static const char *const columns[] = {"item", "value"};
        Rows *rows = rows_open(out, format, columns, COUNT_OF(columns));
        print_findings(experiment, &data, parameters, &trial, rows);
        rows_close(rows);
    }
    cJSON_Delete(trial.suggested);
    free(trial.folder);
    free(stem);
    cJSON_Delete(parameters);
    return succeeded;
}
