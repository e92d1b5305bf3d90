#include "master/join/job_log.h"

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/os/inbox.h"
#include "master/join/backlog.h"
#include "master/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// What a part may grow by, besides doubling.
enum { PART_BYTES = 1 << 20 };

JobLog job_log_make(const char *store_path, const Experiment *experiment, const DataSummary *data,
                    int worker_count) {
    JobLog log = {
        .store_path = store_path,
        .worker_count = worker_count,
        .backlog = cJSON_CreateArray(),
        .hello = job_record("hello"),
        .descriptor = -1,
        .earlier_descriptor = -1,
    };
    // By age first, so that jobs are numbered in the order in which they came.
    uint64_t place = hash_text(getpid(), lock_host().text);
    snprintf(log.id, sizeof log.id, "%016.0f-%016" PRIx64, 1e6 * clock_wall(), place);
    cJSON_AddNumberToObject(log.hello, "format", JOB_RECORDS_FORMAT);
    cJSON_AddStringToObject(log.hello, "job", log.id);
    cJSON_AddStringToObject(log.hello, "host", lock_host().text);
    cJSON_AddNumberToObject(log.hello, "process", getpid());
    cJSON_AddNumberToObject(log.hello, "workers", worker_count);
    cJSON_AddItemToObject(log.hello, "terms", job_terms(experiment, data));
    return log;
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
    }
    *descriptor = -1;
}

static void close_files(JobLog *log) {
    close_descriptor(&log->descriptor);
    close_descriptor(&log->earlier_descriptor);
    record_reader_free(&log->commands);
    free(log->path);
    log->path = NULL;
}

void job_log_free(JobLog *log) {
    close_files(log);
    cJSON_Delete(log->backlog);
    cJSON_Delete(log->hello);
}

static void list_files(const char *store_path, const char *prefix, const char *id, PathList *list) {
    char *start = text_format("%s%s", prefix, id);
    inbox_list(store_path, start, list);
    free(start);
}

void job_files_remove(const char *store_path, const char *prefix, const char *id,
                      const char *kept) {
    PathList files = {0};
    list_files(store_path, prefix, id, &files);
    for (int i = 0; i < files.count; i++) {
        if (kept == NULL || !text_equal(files.paths[i], kept)) {
            unlink(files.paths[i]);
        }
    }
    path_list_free(&files);
}

void job_log_remove(JobLog *log) {
    if (log->path != NULL) {
        unlink(log->path);
        close_files(log);
        job_files_remove(log->store_path, JOB_LOG_PREFIX, log->id, NULL);
        job_files_remove(log->store_path, JOB_COMMANDS_PREFIX, log->id, NULL);
    }
}

static struct flock whole_file(void) {
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET};
}

bool job_log_is_locked(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct flock range = whole_file();
    bool held =
        descriptor >= 0 && fcntl(descriptor, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
    close_descriptor(&descriptor);
    return held;
}

static bool was_deleted(JobLog *log) {
    struct stat status;
    if (fstat(log->descriptor, &status) != 0 || status.st_nlink == 0) {
        return true;
    }
    // NFS renames a file that is deleted on the host that has it open.
    bool is_missing = access(log->path, F_OK) != 0 && (errno == ENOENT || errno == ESTALE);
    log->was_visible |= !is_missing;
    return is_missing && log->was_visible;
}

void job_log_add(JobLog *log, cJSON *record) {
    Error error;
    if (log->path == NULL) {
        cJSON_Delete(record);
    } else if (!job_record_write(log->descriptor, record, &error) && errno != ESTALE &&
               log->failure.kind == ERROR_NONE) {
        error_prepend(&error, "%s", log->path);
        log->failure = error;
    }
}

void job_log_add_event(JobLog *log, cJSON *record) {
    cJSON_AddNumberToObject(record, "n", ++log->last_event);
    job_log_add(log, cJSON_Duplicate(record, true));
    cJSON_AddItemToArray(log->backlog, record);
}

void job_log_add_state(JobLog *log, bool accepts_trials) {
    cJSON *state = job_record("state");
    cJSON_AddStringToObject(state, "follows",
                            log->commands.path ? strrchr(log->commands.path, '-') + 1 : "");
    cJSON_AddBoolToObject(state, "accepts", accepts_trials);
    cJSON_AddNumberToObject(state, "first", log->first_number);
    cJSON_AddNumberToObject(state, "stored", log->stored);
    job_log_add(log, state);
}

static void begin_part(JobLog *log) {
    char *name = text_format(JOB_LOG_PREFIX "%s.%08d", log->id, ++log->part);
    int descriptor = inbox_create(log->store_path, name, &log->failure);
    if (descriptor >= 0) {
        log->failure.kind = ERROR_NONE;
        struct flock range = whole_file();
        fcntl(descriptor, F_OFD_SETLK, &range);
        // The old part stays locked, for a master that has not got to its end.
        close_descriptor(&log->earlier_descriptor);
        log->earlier_descriptor = log->descriptor;
        log->descriptor = descriptor;
        char *folder = inbox_path(log->store_path);
        free(log->path);
        log->path = text_format("%s/%s", folder, name);
        free(folder);
        log->was_visible = false;

        json_set(log->hello, "part", cJSON_CreateNumber(log->part));
        json_set(log->hello, "first", cJSON_CreateNumber(log->first_number));
        job_log_add(log, cJSON_Duplicate(log->hello, true));
        for (const cJSON *record = log->backlog->child; record != NULL; record = record->next) {
            job_log_add(log, cJSON_Duplicate(record, true));
        }
        log->size_limit = 2 * lseek(descriptor, 0, SEEK_END) + PART_BYTES;
        Error ignored;
        if (log->earlier_descriptor >= 0) {
            job_record_write(log->earlier_descriptor, job_record("moved"), &ignored);
        }
    }
    free(name);
}

// Names sort by run, so an earlier master's file that shows up late is passed over.
static void follow_latest_commands(JobLog *log) {
    PathList files = {0};
    list_files(log->store_path, JOB_COMMANDS_PREFIX, log->id, &files);
    const char *latest = files.count > 0 ? files.paths[files.count - 1] : NULL;
    if (latest != NULL && (log->commands.path == NULL || strcmp(latest, log->commands.path) > 0)) {
        record_reader_free(&log->commands);
        log->commands = record_reader_make(latest);
    }
    path_list_free(&files);
}

void job_log_maintain(JobLog *log) {
    if (log->failure.kind != ERROR_NONE) {
        return;
    }
    if (log->path != NULL && was_deleted(log)) {
        close_files(log);
    }
    if (log->path == NULL || lseek(log->descriptor, 0, SEEK_END) > log->size_limit) {
        begin_part(log);
    }
    follow_latest_commands(log);
}

cJSON *job_log_next_command(JobLog *log) {
    cJSON *command = log->commands.path ? record_reader_next(&log->commands) : NULL;
    if (job_record_is(command, "welcome")) {
        log->first_number = (int)job_record_number(command, "first");
    }
    if (job_record_number(command, "stored") > log->stored) {
        log->stored = job_record_number(command, "stored");
        backlog_trim(log->backlog, log->worker_count, log->stored);
    }
    return command;
}
