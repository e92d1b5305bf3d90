#include "master/scheduler/progress.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "transport/launcher.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LIVE_INTERVAL 0.2
#define SHORTEST_LOG_INTERVAL 10.0
#define LONGEST_LOG_INTERVAL 600.0

// The Python package draws the line itself, and cuts it to fit.
enum { PYTHON_COLUMNS = 400 };

static int tally_finished(const StoreTally *tally) {
    return tally->complete + tally->pruned + tally->failed;
}

static int columns_of(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) {
        return 0;
    }
    return size.ws_col > 0 ? size.ws_col : 80;
}

// A rank writes to a pipe, which mpirun copies to its own standard error.
static int terminal_columns(void) {
    if (launcher_is_python()) {
        return PYTHON_COLUMNS;
    }
    if (!launcher_is_parent()) {
        return columns_of(STDERR_FILENO);
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/2", getppid());
    char *target = realpath(path, NULL);
    int terminal = target != NULL && text_starts_with(target, "/dev/")
                       ? open(target, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)
                       : -1;
    free(target);
    if (terminal < 0) {
        return 0;
    }
    int columns = columns_of(terminal);
    close(terminal);
    return columns;
}

Progress progress_begin(const Experiment *experiment, const StoreTally *tally, double now) {
    int columns = terminal_columns();
    return (Progress){
        .experiment = experiment,
        .columns = columns,
        .started = now,
        .next_line = columns > 0 ? now : now + SHORTEST_LOG_INTERVAL,
        .finished_at_start = tally_finished(tally),
        .finished_when_shown = -1,
    };
}

static char *describe(const Progress *progress, const StoreTally *tally, int budget, int running,
                      double now, double time_left) {
    int finished = tally_finished(tally);
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fprintf(out, "%d", finished);
    if (budget > 0) {
        fprintf(out, "/%d", budget);
    }
    fprintf(out, " done, %d running", running);
    if (tally->pruned > 0) {
        fprintf(out, ", %d pruned", tally->pruned);
    }
    if (tally->failed > 0) {
        fprintf(out, ", %d failed", tally->failed);
    }
    if (budget > 0 && finished > progress->finished_at_start) {
        double pace = (now - progress->started) / (finished - progress->finished_at_start);
        time_left = fmin(time_left, pace * (budget - finished));
    }
    if (isfinite(time_left)) {
        fprintf(out, ", %s left", clock_format_duration(ceil(fmax(time_left, 0))).text);
    }
    const Goals *goals = &progress->experiment->goals;
    for (int i = 0; i < goals->objective_count && tally->best[i].trial != 0; i++) {
        fprintf(out, ", %s%s %.5g", i == 0 ? "best " : "", goals->objectives[i].metric,
                tally->best[i].value);
    }
    fclose(out);
    return text;
}

void progress_show(Progress *progress, const StoreTally *tally, int budget, int running, double now,
                   double time_left) {
    bool live = progress->columns > 0;
    if (now < progress->next_line ||
        (!live && tally_finished(tally) == progress->finished_when_shown)) {
        return;
    }
    char *text = describe(progress, tally, budget, running, now, time_left);
    if (live) {
        char *printable = text_printable(text);
        fprintf(stderr, "\r%.*s\033[K", progress->columns - 1, printable);
        free(printable);
        progress->line_is_open = true;
        progress->next_line = now + LIVE_INTERVAL;
    } else {
        double elapsed = now - progress->started;
        log_note("[%s] %s", clock_format_duration(elapsed).text, text);
        progress->next_line =
            now + fmin(fmax(elapsed / 4, SHORTEST_LOG_INTERVAL), LONGEST_LOG_INTERVAL);
    }
    progress->finished_when_shown = tally_finished(tally);
    free(text);
}

void progress_clear(Progress *progress) {
    if (progress->line_is_open) {
        fputs("\r\033[K", stderr);
        progress->line_is_open = false;
    }
}
