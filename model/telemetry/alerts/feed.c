#include "model/telemetry/alerts/feed.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/telemetry/alerts/state.h"
#include "model/telemetry/input/description.h"
#include "model/telemetry/input/inputs.h"
#include "model/telemetry/input/stream.h"
#include "model/telemetry/learning/initial_fit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLES_BETWEEN_PAUSES = 4096, SURVEYED_ROUNDS = 120 };

static const double CATCH_UP_SECONDS = 1;
static const double SAVE_SECONDS = 10;
// A large state is saved less often, so that saving takes no more than this share of the time.
static const double SAVE_TIME_SHARE = 0.02;

typedef struct {
    const Feed *feed;
    TelemetrySettings settings;
    TelemetryInputs inputs;
    Monitor monitor;
    bool stopped, clashes_reported;
    long samples, samples_saved, late_reported;
    double next_catch_up, next_save, listened_until;
    char *description; // the latest that was logged
    bool started;      // the stream is past its survey
} MonitorRun;

// Anything but a file: a pipe, a terminal or a socket.
static bool is_live(const Feed *feed) {
    if (feed->path_count != 1) {
        return false;
    }
    struct stat status;
    const char *path = feed->paths[0];
    int failed = text_equal(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status);
    return !failed && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static bool save_state(MonitorRun *run, Error *error) {
    if (!run->feed->state_path) {
        return true;
    }
    double started = clock_monotonic();
    bool ok = state_save(&run->monitor, run->feed->state_path, error);
    double ended = clock_monotonic();
    run->next_save = ended + fmax(SAVE_SECONDS, (ended - started) / SAVE_TIME_SHARE);
    run->samples_saved = run->samples;
    return ok;
}

static void report_late_samples(MonitorRun *run) {
    run->late_reported = run->monitor.late_samples;
    log_warning("skipped %ld samples that came after their row was finished%s", run->late_reported,
                run->inputs.catalog.resumed ? ", in this run or an earlier one"
                                            : "; model.lateness sets how long a row waits");
}

static void report_clashes(MonitorRun *run) {
    run->clashes_reported = run->clashes_reported ||
                            inputs_warn_of_clashes(run->monitor.clashing_samples, run->samples);
}

// Takes the description, and logs it unless it was the last one.
static void note_description(MonitorRun *run, char *description) {
    if (!run->description || !text_equal(run->description, description)) {
        log_note("%s", description);
    }
    free(run->description);
    run->description = description;
}

static void note_learning(const MonitorRun *run) {
    bool timed = run->inputs.catalog.timing == TIMING_CLOCK;
    int rows = telemetry_interval_rows(&run->settings, timed);
    log_note(
        "Without data.train, each node's first interval is learned from, not scored: %d rows%s%s.",
        rows, timed ? ", or " : "",
        timed ? clock_format_duration(rows * run->settings.bucket).text : "");
}

static bool has_profile(const Monitor *monitor) {
    for (int node = 0; node < monitor->node_count; node++) {
        if (monitor->nodes[node].profile) {
            return true;
        }
    }
    return false;
}

static void describe_start(MonitorRun *run, const Recording *first) {
    note_description(run, describe_telemetry(&run->inputs.catalog, run->settings.bucket));
    inputs_warn_of_stretching(first, &run->settings);
    if (run->inputs.history.count == 0 && !has_profile(&run->monitor)) {
        note_learning(run);
    }
}

static void on_preview(void *context, const char *description) {
    note_description(context, text_copy(description));
    log_note("Nothing is scored yet: the first samples are held back to find any counters, and "
             "without data.train each node's first interval is then learned from.");
}

static void on_stream_start(void *context, const Recording *first) {
    MonitorRun *run = context;
    run->started = true;
    run->settings.bucket = recording_bucket(first, &run->settings);
    describe_start(run, first);
    run->clashes_reported =
        run->clashes_reported || inputs_warn_of_clashes(recording_clashes(first), first->count);
    if (first->count == 0 && run->inputs.catalog.features.count == 1) {
        log_warning("nothing can be scored: the stream has no column of numbers to watch");
    }
}

// Names what has newly been left out.
static void review_stream(MonitorRun *run) {
    char *left_out = describe_left_out(&run->inputs.catalog);
    if (*left_out) {
        log_note("%s", left_out + 1);
    }
    free(left_out);
}

static bool pause_feed(MonitorRun *run) {
    const Feed *feed = run->feed;
    run->stopped = !feed->on_pause(feed->sink.context, &run->monitor);
    return !run->stopped;
}

static bool service_stream(void *context) {
    MonitorRun *run = context;
    if (run->started) {
        review_stream(run);
    }
    monitor_catch_up(&run->monitor);
    // While the monitor was itself held up, samples may have waited unread.
    double now = clock_monotonic();
    monitor_find_silent(&run->monitor, fmin(now - run->listened_until, 2 * CATCH_UP_SECONDS));
    run->listened_until = now;
    monitor_announce(&run->monitor);
    if (run->monitor.late_samples > 10 * run->late_reported) {
        report_late_samples(run);
    }
    report_clashes(run);
    // The results are out before the state says that they are.
    bool go_on = pause_feed(run);
    Error error;
    if (go_on && clock_monotonic() >= run->next_save && run->samples > run->samples_saved &&
        !save_state(run, &error)) {
        log_warning("%s; watching goes on", error.message);
    }
    run->next_catch_up = clock_monotonic() + CATCH_UP_SECONDS;
    return go_on;
}

static bool take_live_sample(void *context, const SensorSample *sample) {
    MonitorRun *run = context;
    monitor_add_sample(&run->monitor, sample);
    run->samples++;
    return clock_monotonic() < run->next_catch_up || service_stream(run);
}

static bool follow_stream(MonitorRun *run, Error *error) {
    StreamSink sink = {on_stream_start, on_preview, take_live_sample, service_stream, run};
    Catalog *catalog = &run->inputs.catalog;
    // What a history or state has decided needs no second survey.
    int rounds = catalog->features.count > 1 ? 0 : SURVEYED_ROUNDS;
    if (run->settings.interval > 0 && run->settings.interval < rounds) {
        rounds = (int)run->settings.interval;
    }
    run->next_catch_up = clock_monotonic() + CATCH_UP_SECONDS;
    bool ok = stream_read(run->feed->paths[0], catalog, &run->settings, rounds, &sink, error);
    report_clashes(run);
    return ok;
}

static void replay(MonitorRun *run) {
    const Recording *scored = &run->inputs.scored;
    for (size_t i = 0; i < scored->count; i++) {
        if (i % SAMPLES_BETWEEN_PAUSES == 0 && !pause_feed(run)) {
            return;
        }
        monitor_add_sample(&run->monitor, &scored->samples[i]);
    }
}

static bool learn_history(MonitorRun *run, Error *error) {
    TelemetryInputs *inputs = &run->inputs;
    const TelemetrySettings *settings = &run->settings;
    int node_count = inputs->catalog.nodes.count;
    Series *history = recording_rows(&inputs->history, settings, node_count);
    InitialFit *initial_fit = initial_fit_create(history, settings, &inputs->catalog,
                                                 run->monitor.seed, run->feed->threads, error);
    series_free_all(history, node_count);
    if (!initial_fit) {
        inputs_explain_gaps(&inputs->history, settings, error);
        return false;
    }
    log_note("Learning from the %shistory.", inputs->data.simulate ? "simulated " : "");
    initial_fit_advance(initial_fit, settings->epochs);
    bool ok = initial_fit_install(initial_fit, &run->monitor, error);
    initial_fit_free(initial_fit);
    recording_free(&inputs->history);
    return ok;
}

static bool load_settings(MonitorRun *run, Error *error) {
    const char *path = run->feed->state_path;
    cJSON *model = experiment_trial_settings(run->feed->experiment, NULL);
    bool ok = path && access(path, F_OK) == 0
                  ? state_load(&run->monitor, &run->settings, model, path, error)
                  : telemetry_settings_read(&run->settings, model, error);
    cJSON_Delete(model);
    return ok;
}

// All files are read before any training, so that a bad one wastes none.
static bool read_inputs(MonitorRun *run, Error *error) {
    const Feed *feed = run->feed;
    TelemetryInputs *inputs = &run->inputs;
    if (inputs->catalog.resumed) {
        log_note("Carrying on from %s.", feed->state_path);
    } else if (!inputs_read_history(inputs, error)) {
        return false;
    }
    if (feed->path_count > 0) {
        return run->monitor.retraining == RETRAIN_BACKGROUND ||
               recording_read(&inputs->scored, feed->paths, feed->path_count, &inputs->catalog,
                              error);
    }
    if (!inputs->data.files && !inputs->data.simulate) {
        return error_usage(error, "nothing to watch: name files, or - for standard input, or set "
                                  "data.files");
    }
    return inputs_read_scored(inputs, feed->experiment, error);
}

static bool start(MonitorRun *run, Error *error) {
    const Feed *feed = run->feed;
    TelemetryInputs *inputs = &run->inputs;
    run->monitor = (Monitor){.settings = &run->settings,
                             .catalog = &inputs->catalog,
                             .seed = feed->experiment->seed,
                             .retraining = is_live(feed) ? RETRAIN_BACKGROUND : RETRAIN_IN_TURN,
                             .threads = feed->threads,
                             .sink = feed->sink};
    if (!inputs_init(inputs, feed->experiment, error) || !load_settings(run, error) ||
        !read_inputs(run, error)) {
        return false;
    }
    const Recording *first = inputs->scored.count > 0 ? &inputs->scored : &inputs->history;
    if (first->count > 0) {
        inputs_choose_bucket(inputs, &run->settings);
        describe_start(run, first);
    }
    run->clashes_reported = inputs_warn_of_mixing(inputs);
    return inputs->history.count == 0 || inputs->catalog.resumed || learn_history(run, error);
}

// Silence must not pass for health.
static bool check_scored(const MonitorRun *run, Error *error) {
    const Monitor *monitor = &run->monitor;
    if (monitor->rows_scored > 0 || run->stopped || run->feed->state_path) {
        return true;
    }
    if (monitor->node_count > 0 && monitor->nodes[0].profile) {
        error_set(error, ERROR_FAILURE,
                  "nothing was scored: no known node has %d unbroken rows of its features",
                  run->settings.window);
    } else {
        error_set(error, ERROR_FAILURE,
                  "nothing was scored: the %ld rows ended before a node had been learned; set "
                  "data.train, or a shorter model.interval",
                  monitor->rows_unscored);
    }
    inputs_explain_gaps(&run->inputs.scored, &run->settings, error);
    return false;
}

static void wind_down(MonitorRun *run) {
    Monitor *monitor = &run->monitor;
    if (!run->stopped && run->feed->state_path) {
        monitor_pause(monitor);
    } else if (!run->stopped) {
        monitor_finish(monitor);
    } else if (monitor->retraining == RETRAIN_BACKGROUND) {
        monitor_catch_up(monitor);
    }
    monitor_announce(monitor);
    if (monitor->late_samples > run->late_reported) {
        report_late_samples(run);
    }
}

static bool follow(MonitorRun *run, Error *error) {
    const Feed *feed = run->feed;
    const Monitor *monitor = &run->monitor;
    bool ok = true;
    if (monitor->retraining == RETRAIN_BACKGROUND) {
        // Saving at once keeps what was learned from the history, and shows that the file can be
        // written.
        if (!save_state(run, error)) {
            return false;
        }
        ok = !pause_feed(run) || follow_stream(run, error);
    } else {
        replay(run);
    }
    wind_down(run);
    // What was learned and found is kept even if the stream broke.
    Error later;
    ok = (!feed->on_end || feed->on_end(feed->sink.context, monitor, ok ? error : &later)) && ok;
    ok = save_state(run, ok ? error : &later) && ok;
    if (!ok || !check_scored(run, error)) {
        return false;
    }
    log_note("Scored %ld of %ld rows and raised %ld alert%s.", monitor->rows_scored,
             monitor->rows_scored + monitor->rows_unscored, monitor->alerts,
             monitor->alerts == 1 ? "" : "s");
    if (feed->state_path) {
        log_note("Saved %s, where the last few rows wait for those after them.", feed->state_path);
    }
    return true;
}

bool feed_run(const Feed *feed, Error *error) {
    MonitorRun run = {.feed = feed};
    bool ok = start(&run, error) && follow(&run, error);
    monitor_free(&run.monitor);
    inputs_free(&run.inputs);
    free(run.description);
    return ok;
}
