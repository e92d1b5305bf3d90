#include "worker/trial_log.h"

#include "common/base/text.h"
#include "common/base/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOG_KEPT_SIZE = LOG_HEAD_SIZE + LOG_TAIL_SIZE };

// Where the byte at this position of the log is kept, and how many can follow it there.
static size_t place_of(uint64_t position, size_t *room) {
    bool in_head = position < LOG_HEAD_SIZE;
    size_t offset = in_head ? position : (position - LOG_HEAD_SIZE) % LOG_TAIL_SIZE;
    *room = (in_head ? LOG_HEAD_SIZE : LOG_TAIL_SIZE) - offset;
    return offset;
}

static void keep(TrialLog *log, const char *bytes, size_t size) {
    while (size > 0) {
        size_t room, offset = place_of(log->size, &room);
        size_t count = size < room ? size : room;
        memcpy((log->size < LOG_HEAD_SIZE ? log->head : log->tail) + offset, bytes, count);
        log->size += count;
        bytes += count;
        size -= count;
    }
}

// Writes the log from `position` on, with a note in place of what is no longer kept.
static void write_kept(const TrialLog *log, uint64_t position, FILE *out) {
    while (position < log->size) {
        if (position >= LOG_HEAD_SIZE && log->size - position > LOG_TAIL_SIZE) {
            fprintf(out, "\n[truncated: %" PRIu64 " bytes left out]\n",
                    log->size - LOG_TAIL_SIZE - position);
            position = log->size - LOG_TAIL_SIZE;
        }
        size_t room, offset = place_of(position, &room);
        size_t count = log->size - position < room ? log->size - position : room;
        fwrite((position < LOG_HEAD_SIZE ? log->head : log->tail) + offset, 1, count, out);
        position += count;
    }
}

static void read_earlier(TrialLog *log, FILE *file) {
    char bytes[LOG_TAIL_SIZE];
    keep(log, bytes, fread(bytes, 1, LOG_HEAD_SIZE, file));
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && status.st_size > LOG_KEPT_SIZE &&
        fseek(file, -LOG_TAIL_SIZE, SEEK_END) == 0) {
        log->size = status.st_size - LOG_TAIL_SIZE;
    }
    keep(log, bytes, fread(bytes, 1, LOG_TAIL_SIZE, file));
    bool is_cut = log->size > LOG_FILE_LIMIT && truncate(log->path, LOG_FILE_LIMIT) == 0;
    log->written = is_cut ? LOG_FILE_LIMIT : log->size;
}

void trial_log_begin(TrialLog *log, const char *path, bool continued) {
    log->size = log->written = 0;
    log->path = path ? text_copy(path) : NULL;
    FILE *earlier = path && continued ? fopen(path, "re") : NULL;
    if (earlier != NULL) {
        read_earlier(log, earlier);
        fclose(earlier);
    }
}

// False if there is no file to write to, which must not cost the trial its result.
static bool open_file(TrialLog *log) {
    if (log->file == NULL && log->path != NULL && (log->file = fopen(log->path, "ae")) != NULL &&
        log->written < LOG_FILE_LIMIT) {
        write_kept(log, log->written, log->file);
        log->written = log->size;
    }
    return log->file != NULL;
}

void trial_log_add(TrialLog *log, const char *bytes, size_t size) {
    bool needs_file = log->file != NULL || log->size + size > LOG_KEPT_SIZE;
    if (needs_file && open_file(log) && log->written < LOG_FILE_LIMIT) {
        size_t room = LOG_FILE_LIMIT - log->written, count = size < room ? size : room;
        fwrite(bytes, 1, count, log->file);
        log->written += count;
    }
    keep(log, bytes, size);
}

void trial_log_flush(TrialLog *log) {
    if (log->size > 0 && open_file(log)) {
        fflush(log->file);
    }
}

void trial_log_end(TrialLog *log, bool keep_file) {
    if (keep_file && log->size > 0 && open_file(log)) {
        write_kept(log, log->written, log->file);
    }
    if (log->file != NULL) {
        fclose(log->file);
    }
    if (!keep_file && log->written > 0) {
        unlink(log->path);
    }
    free(log->path);
    log->path = NULL;
    log->file = NULL;
    log->written = 0;
}

bool trial_log_is_short(const TrialLog *log) {
    return log->size <= LOG_KEPT_SIZE;
}

char *trial_log_text(const TrialLog *log) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    write_kept(log, 0, out);
    fclose(out);
    utf8_repair(text, length);
    return text;
}
