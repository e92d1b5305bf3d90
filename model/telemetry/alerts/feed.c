#include "model/telemetry/alerts/feed.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "model/telemetry/alerts/state.h"
#include "model/telemetry/input/inputs.h"
#include "model/telemetry/input/reader.h"
#include "model/telemetry/learning/initial_fit.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLES_BETWEEN_PAUSES = 4096, FEATURES_NAMED = 8 };

static const double CATCH_UP_SECONDS = 1;
static const double SAVE_SECONDS = 10;
// A large state is saved less often, so that saving takes no more than this share of the time.
static const double SAVE_TIME_SHARE = 0.02;

typedef struct {
    const Feed *feed;
    TelemetrySettings settings;
    Inputs inputs;
    Monitor monitor;
    bool stopped, clashes_reported;
    long samples, samples_saved, late_reported;
    double next_catch_up, next_save;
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

static bool save_state(MonitorRun *follower, Error *error) {
    if (!follower->feed->state_path) {
        return true;
    }
    double started = clock_monotonic();
    bool ok = state_save(&follower->monitor, follower->feed->state_path, error);
    double ended = clock_monotonic();
    follower->next_save = ended + fmax(SAVE_SECONDS, (ended - started) / SAVE_TIME_SHARE);
    follower->samples_saved = follower->samples;
    return ok;
}

static void report_late_samples(MonitorRun *follower) {
    follower->late_reported = follower->monitor.late_samples;
    log_warning("skipped %ld samples that came after their row was finished%s",
                follower->late_reported,
                follower->inputs.catalog.resumed ? ", in this run or an earlier one"
                                                 : "; model.lateness sets how long a row waits");
}

static void report_clashes(MonitorRun *follower) {
    follower->clashes_reported =
        follower->clashes_reported ||
        inputs_warn_of_clashes(follower->monitor.clashing_samples, follower->samples);
}

static bool pause_feed(MonitorRun *follower) {
    const Feed *feed = follower->feed;
    follower->stopped = !feed->on_pause(feed->sink.context, &follower->monitor);
    return !follower->stopped;
}

static bool attend_stream(void *context) {
    MonitorRun *follower = context;
    monitor_catch_up(&follower->monitor);
    monitor_close_silent(&follower->monitor, clock_monotonic());
    monitor_announce(&follower->monitor);
    if (follower->monitor.late_samples > 10 * follower->late_reported) {
        report_late_samples(follower);
    }
    report_clashes(follower);
    // The results are out before the state says that they are.
    bool go_on = pause_feed(follower);
    Error error;
    if (go_on && clock_monotonic() >= follower->next_save &&
        follower->samples > follower->samples_saved && !save_state(follower, &error)) {
        log_warning("%s; watching goes on", error.message);
    }
    follower->next_catch_up = clock_monotonic() + CATCH_UP_SECONDS;
    return go_on;
}

static bool take_live_sample(void *context, const Sample *sample) {
    MonitorRun *follower = context;
    monitor_add_sample(&follower->monitor, sample);
    follower->samples++;
    return clock_monotonic() < follower->next_catch_up || attend_stream(follower);
}

static bool follow_stream(MonitorRun *follower, Error *error) {
    SampleSink sink = {
        .on_sample = take_live_sample, .on_idle = attend_stream, .context = follower};
    follower->next_catch_up = clock_monotonic() + CATCH_UP_SECONDS;
    bool ok = telemetry_read(follower->feed->paths[0], &follower->inputs.catalog, &sink, error);
    report_clashes(follower);
    return ok || follower->stopped;
}

static void replay(MonitorRun *follower) {
    const Recording *scored = &follower->inputs.scored;
    for (size_t i = 0; i < scored->count; i++) {
        if (i % SAMPLES_BETWEEN_PAUSES == 0 && !pause_feed(follower)) {
            return;
        }
        monitor_add_sample(&follower->monitor, &scored->samples[i]);
    }
}

static void note_features(const Catalog *catalog) {
    char *names = NULL;
    size_t length = 0;
    FILE *out = text_stream(&names, &length);
    int count = catalog->features.count - 1;
    for (int i = 0; i < count && i < FEATURES_NAMED; i++) {
        fprintf(out, "%s%s", i > 0 ? ", " : "", catalog->features.items[LABEL_COLUMN + 1 + i]);
    }
    fclose(out);
    log_note("Watching %d node%s%s by %d feature%s: %s%s.", catalog->nodes.count,
             catalog->nodes.count == 1 ? "" : "s",
             catalog->timing == TIMING_ROWS ? ", with no time column," : "", count,
             count == 1 ? "" : "s", names, count > FEATURES_NAMED ? " and more" : "");
    free(names);
}

static bool learn_history(MonitorRun *follower, Error *error) {
    Inputs *inputs = &follower->inputs;
    const TelemetrySettings *settings = &follower->settings;
    int node_count = inputs->catalog.nodes.count;
    Series *history = recording_rows(&inputs->history, settings, node_count);
    InitialFit *initial_fit =
        initial_fit_create(history, settings, &inputs->catalog, follower->monitor.seed,
                           follower->feed->threads, error);
    series_free_all(history, node_count);
    if (!initial_fit) {
        inputs_explain_gaps(&inputs->history, settings, error);
        return false;
    }
    log_note("Learning from the %shistory.", inputs->data.simulate ? "simulated " : "");
    initial_fit_advance(initial_fit, settings->epochs);
    bool ok = initial_fit_teach(initial_fit, &follower->monitor, error);
    initial_fit_free(initial_fit);
    recording_free(&inputs->history);
    return ok;
}

static bool load_settings(MonitorRun *follower, Error *error) {
    const char *path = follower->feed->state_path;
    cJSON *model = experiment_trial_settings(follower->feed->experiment, NULL);
    bool ok = path && access(path, F_OK) == 0
                  ? state_load(&follower->monitor, &follower->settings, model, path, error)
                  : telemetry_settings_read(&follower->settings, model, error);
    cJSON_Delete(model);
    return ok;
}

// All files are read before any training, so that a bad one wastes none.
static bool read_inputs(MonitorRun *follower, Error *error) {
    const Feed *feed = follower->feed;
    Inputs *inputs = &follower->inputs;
    if (inputs->catalog.resumed) {
        log_note("Carrying on from %s.", feed->state_path);
    } else if (!inputs_read_history(inputs, error)) {
        return false;
    }
    if (feed->path_count > 0) {
        return follower->monitor.retraining == RETRAIN_BACKGROUND ||
               recording_read(&inputs->scored, feed->paths, feed->path_count, &inputs->catalog,
                              error);
    }
    if (!inputs->data.files && !inputs->data.simulate) {
        return error_usage(error, "nothing to watch: name files, or - for standard input, or set "
                                  "data.files");
    }
    return inputs_read_scored(inputs, feed->experiment, error);
}

static bool start(MonitorRun *follower, Error *error) {
    const Feed *feed = follower->feed;
    Inputs *inputs = &follower->inputs;
    follower->monitor =
        (Monitor){.settings = &follower->settings,
                  .catalog = &inputs->catalog,
                  .seed = feed->experiment->seed,
                  .retraining = is_live(feed) ? RETRAIN_BACKGROUND : RETRAIN_IN_TURN,
                  .threads = feed->threads,
                  .sink = feed->sink};
    if (!inputs_init(inputs, feed->experiment, error) || !load_settings(follower, error) ||
        !read_inputs(follower, error)) {
        return false;
    }
    if (inputs->catalog.nodes.count > 0) {
        note_features(&inputs->catalog);
    }
    follower->clashes_reported = inputs_warn_of_mixing(inputs);
    if (inputs->history.count > 0 && !inputs->catalog.resumed) {
        return learn_history(follower, error);
    }
    if (!inputs->catalog.resumed) {
        log_note("Without data.train, each node's first interval is learned from, not scored.");
    }
    return true;
}

// Silence must not pass for health.
static bool check_scored(const MonitorRun *follower, Error *error) {
    const Monitor *monitor = &follower->monitor;
    if (monitor->rows_scored > 0 || follower->stopped || follower->feed->state_path) {
        return true;
    }
    if (monitor->watch_count > 0 && monitor->watches[0].profile) {
        error_set(error, ERROR_FAILURE,
                  "nothing was scored: no known node has %d unbroken rows of its features",
                  follower->settings.window);
    } else {
        error_set(error, ERROR_FAILURE,
                  "nothing was scored: the %ld rows ended before a node had been learned; set "
                  "data.train, or a shorter model.interval",
                  monitor->rows_unscored);
    }
    inputs_explain_gaps(&follower->inputs.scored, &follower->settings, error);
    return false;
}

static void wind_down(MonitorRun *follower) {
    Monitor *monitor = &follower->monitor;
    if (!follower->stopped && follower->feed->state_path) {
        monitor_pause(monitor);
    } else if (!follower->stopped) {
        monitor_finish(monitor);
    } else if (monitor->retraining == RETRAIN_BACKGROUND) {
        monitor_catch_up(monitor);
    }
    monitor_announce(monitor);
    if (monitor->late_samples > follower->late_reported) {
        report_late_samples(follower);
    }
}

static bool follow(MonitorRun *follower, Error *error) {
    const Feed *feed = follower->feed;
    const Monitor *monitor = &follower->monitor;
    bool ok = true;
    if (monitor->retraining == RETRAIN_BACKGROUND) {
        // Saving at once keeps what the history taught, and shows that the file can be written.
        if (!save_state(follower, error)) {
            return false;
        }
        ok = !pause_feed(follower) || follow_stream(follower, error);
    } else {
        replay(follower);
    }
    wind_down(follower);
    // What was learned and found is kept even if the stream broke.
    Error later;
    ok = (!feed->on_end || feed->on_end(feed->sink.context, monitor, ok ? error : &later)) && ok;
    ok = save_state(follower, ok ? error : &later) && ok;
    if (!ok || !check_scored(follower, error)) {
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
    MonitorRun follower = {.feed = feed};
    bool ok = start(&follower, error) && follow(&follower, error);
    monitor_free(&follower.monitor);
    inputs_free(&follower.inputs);
    return ok;
}
