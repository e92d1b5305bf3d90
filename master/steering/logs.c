#include "master/steering/logs.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/experiment/trial_folder.h"
#include "master/steering/send.h"
#include "worker/trial_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double POLL_SECONDS = 0.25;
// For a trial that has just started to reach the store, and its first output to reach its file.
static const double STARTING_SECONDS = 1.5;

typedef struct {
    char *path;
    int descriptor; // kept, since the file goes once the store has all of it
    off_t printed;
    FILE *out;
} LogFile;

// False if there is no such file now.
static bool print_file(LogFile *file, Error *unreadable) {
    // NFS shows another host's writes only to a descriptor that was opened after them.
    int reopened = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reopened < 0 && errno != ENOENT) {
        error_set(unreadable, ERROR_FAILURE, "cannot read %s: %s", file->path, strerror(errno));
    }
    if (reopened >= 0 && file->descriptor >= 0) {
        close(file->descriptor);
    }
    file->descriptor = reopened >= 0 ? reopened : file->descriptor;
    char bytes[1 << 16];
    for (ssize_t count;
         file->descriptor >= 0 &&
         (count = pread(file->descriptor, bytes, sizeof bytes, file->printed)) > 0;) {
        fwrite(bytes, 1, (size_t)count, file->out);
        file->printed += count;
    }
    return reopened >= 0;
}

// Past its head, a log that the store has cut no longer lines up with the file.
static void print_stored_rest(LogFile *file, const char *stored) {
    off_t length = (off_t)strlen(stored);
    bool lines_up = length <= LOG_HEAD_SIZE + LOG_TAIL_SIZE || file->printed <= LOG_HEAD_SIZE;
    if (lines_up && file->printed < length) {
        fputs(stored + file->printed, file->out);
        file->printed = length;
    }
}

typedef struct {
    bool exists, may_grow;
    char *stored; // NULL if the store has no log
} LogState;

// A trial that is not there leaves its error, and is no failure yet.
static bool read_state(const char *store_path, int number, LogState *state, Error *error) {
    Results *results = results_open(store_path, error);
    if (!results) {
        return false;
    }
    StoredTrial trial;
    state->exists = results_trial(results, number, &trial, error);
    state->may_grow =
        !(state->exists && trial_is_finished(trial.state)) && search_is_running(results);
    free(state->stored);
    state->stored = results_log(results, number);
    if (state->exists) {
        stored_trial_free(&trial);
    }
    results_close(results);
    return true;
}

bool logs_print(const char *store_path, int trial, bool follows, FILE *out, Error *error) {
    LogFile file = {trial_folder_log_path(store_path, trial), -1, 0, out};
    LogState state = {0};
    Error unreadable = {0};
    double start = clock_monotonic();
    bool ok;
    while ((ok = read_state(store_path, trial, &state, error))) {
        // The folder of a trial that the store lacks may be that of an earlier store.
        if (state.exists && !print_file(&file, &unreadable) && state.stored) {
            print_stored_rest(&file, state.stored);
        }
        bool is_starting = file.printed == 0 && clock_monotonic() < start + STARTING_SECONDS;
        if (fflush(out) != 0 || !state.may_grow || !((follows && state.exists) || is_starting)) {
            break;
        }
        clock_sleep(POLL_SECONDS);
    }
    ok = ok && state.exists;
    if (ok && unreadable.kind != ERROR_NONE) {
        log_warning("%s", unreadable.message);
    } else if (ok && file.printed == 0) {
        log_note("trial %d has printed nothing%s", trial, state.may_grow ? " yet" : "");
    }
    if (file.descriptor >= 0) {
        close(file.descriptor);
    }
    free(state.stored);
    free(file.path);
    return ok;
}
