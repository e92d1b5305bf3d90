#include "model/workflow/runs/cache.h"

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "model/workflow/runs/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// Raise it whenever the image's layout changes, or a trace comes to be read differently.
enum { CACHE_FORMAT = 2 };

// Past this, whoever holds the lock is taken to be stuck.
static const double longest_wait = 60;

// With labels, every job needs its measurements, however it exited. Without, a run that failed is
// no example of a normal one, while the finished jobs of one that is still going are.
static bool check_states(const Trace *trace, bool unlabelled, const char *path, Error *error) {
    const Dag *dag = trace_dag(trace);
    bool usable = true;
    bool any_ended = false;
    for (int job = 0; job < dag->job_count; job++) {
        JobState state = trace->states[job];
        bool ended = state == JOB_FINISHED || state == JOB_FAILED;
        usable = usable && (unlabelled ? !job_state_is_failure(state) : ended);
        any_ended = any_ended || ended;
    }
    if (!usable || !any_ended) {
        char *jobs = job_states_describe(trace->states, dag);
        error_set(error, ERROR_USAGE, "%s: %s", path, jobs);
        free(jobs);
    }
    return usable && any_ended;
}

static void add_run(RunImage *image, const Trace *trace, int source, bool unlabelled) {
    ImageRun *run = run_image_begin(image);
    run->source = source;
    run->started = trace->started;
    run->origin = trace->origin;
    if (unlabelled) {
        trace_make_features(trace, run->features);
    } else {
        columns_make_features(trace->columns, trace->values, image->header->job_count,
                              run->features);
    }
    run_image_finish(image, trace->labels);
}

static RunImage *parse_traces(const RunRequest *request) {
    const PathList *files = request->files;
    RunImage *image = run_image_new(request->dag->job_count, request->columns, files->count);
    ImageHeader *header = image->header;
    Trace trace = {.dags = &request->dag,
                   .dag_count = 1,
                   .columns = request->columns,
                   .label_set = request->unlabelled ? NULL : &header->labels};
    Error error = {0};
    for (int i = 0; i < files->count; i++) {
        int known_faults = header->labels.fault_count;
        if (trace_read(&trace, files->paths[i], &error) &&
            check_states(&trace, request->unlabelled, files->paths[i], &error)) {
            add_run(image, &trace, i, request->unlabelled);
            continue;
        }
        header->labels.fault_count = known_faults;
        if (header->skipped_count++ == 0) {
            header->first_skipped = error;
        }
    }
    trace_free(&trace);
    return image;
}

// By default on the host's own disk: on NFS, a mapping dies when another host replaces its file.
// NULL if there is no folder to be trusted.
static char *open_folder(void) {
    const char *chosen = getenv("WFHPS_CACHE");
    Error ignored;
    if (chosen) {
        return chosen[0] && file_make_folders(chosen, &ignored) ? text_copy(chosen) : NULL;
    }
    const char *temporary = getenv("TMPDIR");
    char *folder = text_format("%s/wfhps-cache-%ld", temporary && temporary[0] ? temporary : "/tmp",
                               (long)geteuid());
    mkdir(folder, S_IRWXU);
    struct stat status;
    if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid()) {
        free(folder);
        return NULL;
    }
    return folder;
}

// Names the cache's file. It leaves the runs out, so that changing them replaces that file.
static uint64_t hash_request(const RunRequest *request) {
    const Columns *columns = request->columns;
    uint64_t hash =
        dag_hash(hash_text(CACHE_FORMAT, WFHPS_VERSION) + request->unlabelled, request->dag);
    for (int i = 0; i < columns->count; i++) {
        hash = hash_text(hash, columns->names[i]);
    }
    for (const cJSON *pattern = request->patterns->child; pattern; pattern = pattern->next) {
        hash = hash_text(hash, pattern->valuestring);
    }
    return hash;
}

// A database that is being written may keep its latest rows in a log beside it.
static bool has_open_log(const char *path) {
    if (!text_ends_with(path, ".db")) {
        return false;
    }
    char *log = text_format("%s-wal", path);
    bool found = access(log, F_OK) == 0;
    free(log);
    return found;
}

// Sets *unchanging unless a file changed so lately that it could change again with the same times.
static uint64_t stamp_files(uint64_t hash, const PathList *files, bool *unchanging) {
    double now = clock_wall();
    *unchanging = true;
    for (int i = 0; i < files->count; i++) {
        struct stat status = {0};
        bool is_file = stat(files->paths[i], &status) == 0 && S_ISREG(status.st_mode);
        const int64_t facts[] = {status.st_size,        (int64_t)status.st_ino,
                                 status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                 status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
        hash = hash_bytes(hash_text(hash, files->paths[i]), facts, sizeof facts);
        double age = now - (double)status.st_ctim.tv_sec - 1e-9 * (double)status.st_ctim.tv_nsec;
        double tick = status.st_ctim.tv_nsec == 0 ? 2 : 0.02;
        *unchanging = *unchanging && is_file && fabs(age) > tick && !has_open_log(files->paths[i]);
    }
    return hash;
}

// Only saves work: the file is replaced whole, so going on without the lock is safe.
static int take_lock(const char *path) {
    char *lock_path = text_format("%s.lock", path);
    int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    free(lock_path);
    double deadline = clock_monotonic() + longest_wait;
    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           clock_monotonic() < deadline) {
        clock_sleep(0.01);
    }
    return lock;
}

// Returns the saved file's mapping in place of `image`, or else `image` itself.
static RunImage *save(RunImage *image, const char *path, uint64_t stamp) {
    FileDraft draft;
    Error ignored;
    if (!file_begin(&draft, path, &ignored)) {
        return image;
    }
    run_image_write(image, stamp, draft.stream);
    RunImage *mapped = file_commit(&draft, &ignored) ? run_image_map(path, stamp) : NULL;
    if (!mapped) {
        return image;
    }
    run_image_free(image);
    return mapped;
}

RunImage *cache_load(const RunRequest *request) {
    uint64_t name = hash_request(request);
    bool unchanging;
    uint64_t stamp = stamp_files(name, request->files, &unchanging);
    char *folder = unchanging ? open_folder() : NULL;
    if (!folder) {
        return parse_traces(request);
    }
    char *path = text_format("%s/%016llx.runs", folder, (unsigned long long)name);
    RunImage *image = run_image_map(path, stamp);
    if (!image) {
        int lock = take_lock(path);
        image = run_image_map(path, stamp);
        if (!image) {
            image = save(parse_traces(request), path, stamp);
        }
        if (lock >= 0) {
            close(lock);
        }
    }
    free(path);
    free(folder);
    return image;
}
