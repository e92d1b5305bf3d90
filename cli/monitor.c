// wfhps monitor: alerts on node telemetry, from files or a live stream.
#include "cli/command.h"
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/signals.h"
#include "common/os/threads.h"
#include "model/telemetry/alerts/alert_log.h"
#include "model/telemetry/alerts/feed.h"
#include "model/telemetry/alerts/gauges.h"
#include "model/telemetry/alerts/hook.h"
#include "model/telemetry/alerts/plot.h"
#include "model/telemetry/model_type.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { UNSET = INT_MIN, MAX_THREADS = 1024 };

static const double GAUGES_SECONDS = 2;

static char *state_path, *store_path, *plot_path, *plot_node, *hook_command, *gauges_path;
static int print_scores, fail_on_anomaly, threads = UNSET;

static const struct poptOption options[] = {
    {"scores", '\0', POPT_ARG_NONE, &print_scores, 0, "print every time step instead of the alerts",
     NULL},
    {"state", '\0', POPT_ARG_STRING, &state_path, 0,
     "carry on from this file, or a model from `train`, and keep it up to date", "FILE"},
    {"store", '\0', POPT_ARG_STRING, &store_path, 0, "also add the alerts to this SQLite file",
     "FILE"},
    {"on-alert", '\0', POPT_ARG_STRING, &hook_command, 0,
     "run this for each change of an episode, with it as JSON on standard input", "PROGRAM"},
    {"prometheus", '\0', POPT_ARG_STRING, &gauges_path, 0,
     "keep each node's score and state in this file, for node_exporter", "FILE"},
    {"fail-on-anomaly", '\0', POPT_ARG_NONE, &fail_on_anomaly, 0,
     "exit with status 3 if there was an alert", NULL},
    {"plot", '\0', POPT_ARG_STRING, &plot_path, 0, "draw one node as SVG at the end", "FILE"},
    {"plot-node", '\0', POPT_ARG_STRING, &plot_node, 0,
     "the node to draw (default: the one with the highest score)", "NAME"},
    {"threads", '\0', POPT_ARG_INT, &threads, 0, "cores to train on (default: all that it may)",
     "N"},
    POPT_TABLEEND};

static const char *const alert_columns[] = {"node", "start", "end", "score", "features"};
// The last only where the experiment names a label.
static const char *const score_columns[] = {"node", "time", "score", "alert", "label"};

typedef struct {
    RowFormat format;
    bool labelled;
    Rows *rows; // NULL until there is something to print
    AlertLog *log;
    AlertHook *hook;
    bool log_failing, gauges_failing;
    double next_gauges;
    bool found_anomaly;
    bool watching_signals;
    Plot plot;
} MonitorOutput;

static Rows *output_rows(MonitorOutput *output) {
    if (!output->rows) {
        output->rows = print_scores ? rows_open(stdout, output->format, score_columns,
                                                COUNT_OF(score_columns) - !output->labelled)
                                    : rows_open(stdout, output->format, alert_columns,
                                                COUNT_OF(alert_columns));
    }
    return output->rows;
}

static cJSON *time_value(const Monitor *monitor, int64_t step) {
    double time = monitor_time(monitor, step);
    return memory_check(monitor->catalog->timing == TIMING_CLOCK
                            ? cJSON_CreateString(clock_format_time(time).text)
                            : cJSON_CreateNumber(time));
}

static void print_time(Rows *rows, const cJSON *time) {
    if (cJSON_IsNumber(time)) {
        rows_integer(rows, (int64_t)time->valuedouble);
    } else {
        rows_text(rows, cJSON_GetStringValue(time));
    }
}

// The digits that a float holds, without the noise that widening it would print.
static double score_value(float score) {
    return round(score * 1e7) / 1e7;
}

static void on_rows(void *context, const Monitor *monitor, const ScoredRows *scored) {
    MonitorOutput *output = context;
    if (plot_path) {
        plot_add(&output->plot, monitor, scored);
    }
    for (int row = 0; print_scores && row < scored->scores->count; row++) {
        Rows *rows = output_rows(output);
        int at = scored->scores->from + row;
        cJSON *time = time_value(monitor, scored->series->steps[at]);
        rows_text(rows, monitor->catalog->nodes.items[scored->node]);
        print_time(rows, time);
        rows_number(rows, score_value(scored->scores->scores[row]));
        rows_integer(rows, score_alerts(scored->scores->scores[row]));
        if (output->labelled) {
            float label = series_row(scored->series, at)[LABEL_COLUMN];
            rows_number(rows, isnan(label) ? NAN : (double)label_is_anomalous(label));
        }
        cJSON_Delete(time);
    }
}

// What a program needs beyond the printed columns, so that it need not take them apart.
static void add_details(cJSON *alert, const Catalog *catalog, const Episode *episode) {
    static const char *const kinds[] = {[EPISODE_ANOMALY] = "anomaly",
                                        [EPISODE_SILENT_SENSORS] = "silent_sensors",
                                        [EPISODE_SILENT_NODE] = "silent_node"};
    const char *if_open = episode->announced ? "joined" : "opened";
    const char *if_closed = episode->unfinished ? "unfinished" : "ended";
    json_set(alert, "kind", cJSON_CreateString(kinds[episode->kind]));
    json_set(alert, "change", cJSON_CreateString(episode->open ? if_open : if_closed));
    cJSON *names = cJSON_AddArrayToObject(alert, "feature_names");
    int *columns = episode_columns(episode);
    for (const int *column = columns; *column != LABEL_COLUMN; column++) {
        cJSON_AddItemToArray(names, cJSON_CreateString(catalog->features.items[*column]));
    }
    free(columns);
}

static void on_alert(void *context, const Monitor *monitor, int node, const Episode *episode) {
    MonitorOutput *output = context;
    const char *name = monitor->catalog->nodes.items[node];
    char *features = episode_blame(episode, monitor->catalog);
    cJSON *alert = memory_check(cJSON_CreateObject());
    json_set(alert, "node", cJSON_CreateString(name));
    json_set(alert, "start", time_value(monitor, episode->start));
    json_set(alert, "end", episode->open ? cJSON_CreateNull() : time_value(monitor, episode->end));
    json_set(alert, "score", cJSON_CreateNumber(score_value(episode->peak)));
    json_set(alert, "features", cJSON_CreateString(features));
    if (!print_scores) {
        Rows *rows = output_rows(output);
        rows_text(rows, name);
        print_time(rows, json_get(alert, "start"));
        print_time(rows, json_get(alert, "end"));
        rows_number(rows, score_value(episode->peak));
        rows_text(rows, features);
    }
    if (output->log) {
        alert_log_add(output->log, alert);
    }
    if (output->hook) {
        add_details(alert, monitor->catalog, episode);
        hook_send(output->hook, alert);
    }
    output->found_anomaly = true;
    output->next_gauges = 0;
    cJSON_Delete(alert);
    free(features);
}

// A live monitor goes on when it cannot write, and warns once.
static void note_outcome(bool ok, bool *failing, const Error *error) {
    if (!ok && !*failing) {
        log_warning("%s; watching goes on, and it is written as soon as it can be", error->message);
    }
    *failing = !ok;
}

static bool on_pause(void *context, const Monitor *monitor) {
    MonitorOutput *output = context;
    // Until now there was nothing to save, so a signal could end the process at once.
    if (!output->watching_signals) {
        output->watching_signals = true;
        signals_watch();
    }
    // A replayed table is held back, so that its columns line up.
    bool live = monitor->retraining == RETRAIN_BACKGROUND;
    if (output->rows && (live || output->format != ROWS_TABLE)) {
        rows_flush(output->rows);
    }
    Error error;
    if (output->log && live) {
        note_outcome(alert_log_flush(output->log, &error), &output->log_failing, &error);
    }
    if (gauges_path && live && clock_monotonic() >= output->next_gauges) {
        note_outcome(gauges_write(monitor, gauges_path, &error), &output->gauges_failing, &error);
        output->next_gauges = clock_monotonic() + GAUGES_SECONDS;
    }
    return signals_request() == REQUEST_NONE && !ferror(stdout);
}

static bool close_log(MonitorOutput *output, Error *error) {
    AlertLog *log = output->log;
    output->log = NULL;
    return !log || alert_log_close(log, error);
}

static bool on_end(void *context, const Monitor *monitor, Error *error) {
    MonitorOutput *output = context;
    rows_close(output_rows(output));
    output->rows = NULL;
    // An episode that a state carries through this whole run is not printed again.
    for (int node = 0; node < monitor->node_count; node++) {
        for (int kind = 0; kind < EPISODE_KINDS; kind++) {
            output->found_anomaly |= monitor->nodes[node].episodes[kind].open;
        }
    }
    return close_log(output, error) &&
           (!gauges_path || gauges_write(monitor, gauges_path, error)) &&
           (!plot_path || plot_write(&output->plot, monitor, plot_path, error));
}

static bool check_options(Error *error) {
    if (threads != UNSET && (threads < 1 || threads > MAX_THREADS)) {
        return error_usage(error, "--threads: expected a number from 1 to %d", MAX_THREADS);
    }
    return !plot_node || plot_path || error_usage(error, "--plot-node needs --plot FILE");
}

static bool run_monitor(const Invocation *invocation, const Experiment *experiment, Error *error) {
    if (experiment->type != &lstm_autoencoder_model) {
        return error_usage(error, "%s: monitor needs model.type lstm_autoencoder, not %s",
                           invocation->operands[0], experiment->type->name);
    }
    MonitorOutput output = {.format = invocation->format,
                            .labelled = json_get(experiment->data, "label") != NULL,
                            .plot = {.node = plot_node}};
    output.hook = hook_command ? hook_open(hook_command, error) : NULL;
    bool ok = !hook_command || output.hook;
    output.log = ok && store_path ? alert_log_open(store_path, error) : NULL;
    Feed feed = {.experiment = experiment,
                 .paths = invocation->operands + 1,
                 .path_count = invocation->operand_count - 1,
                 .state_path = state_path,
                 .threads = threads == UNSET ? threads_available() : threads,
                 .sink = {on_rows, on_alert, &output},
                 .on_pause = on_pause,
                 .on_end = on_end};
    ok = ok && (!store_path || output.log) && feed_run(&feed, error);
    Error ignored;
    close_log(&output, &ignored);
    plot_free(&output.plot);
    if (output.hook) {
        fflush(stdout);
        signals_stop_at_once(true);
        hook_close(output.hook, signals_request() != REQUEST_NONE);
    }
    if (ok && fail_on_anomaly && output.found_anomaly) {
        *error = (Error){.kind = ERROR_ANOMALY};
        return false;
    }
    return ok;
}

static bool run(const Invocation *invocation, Error *error) {
    Experiment *experiment =
        check_options(error) ? invocation_load_experiment(invocation, error) : NULL;
    if (!experiment) {
        return false;
    }
    const FileOption files[] = {{"--plot", plot_path, true},
                                {"--state", state_path, true},
                                {"--prometheus", gauges_path, true},
                                {"--store", store_path, false},
                                {0}};
    bool ok = invocation_check_outputs(invocation, experiment, files, error) &&
              run_monitor(invocation, experiment, error);
    experiment_free(experiment);
    return ok;
}

const Command monitor_command = {
    .name = "monitor",
    .operands = "EXPERIMENT [FILE...|-]",
    .summary = "Alert on node telemetry, from files or a live stream",
    .min_operands = 1,
    .max_operands = INT_MAX,
    .takes = TAKES_SET | TAKES_FORMAT,
    .options = options,
    .run = run,
};
