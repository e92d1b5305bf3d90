// A trial's output. The store gets its beginning and its end, and a file gets all of it, up to a
// limit. Start from {0}.
#pragma once

#include "common/base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { LOG_HEAD_SIZE = 8 * 1024, LOG_TAIL_SIZE = 24 * 1024, LOG_FILE_LIMIT = 64 << 20 };

typedef struct {
    uint64_t size; // of all that was added
    char head[LOG_HEAD_SIZE];
    char tail[LOG_TAIL_SIZE]; // a ring
    char *path;               // NULL if there is to be no file
    FILE *file;               // NULL until it is needed
    uint64_t written;         // to the file
} TrialLog;

// Starts afresh. With `continued`, it goes on from what the file holds. The path may be NULL.
void trial_log_begin(TrialLog *log, const char *path, bool continued);
void trial_log_add(TrialLog *log, const char *bytes, size_t size);
// Brings the file up to date. A short log has none until then.
void trial_log_flush(TrialLog *log);
// Completes the file, or with `keep_file` false, deletes it.
void trial_log_end(TrialLog *log, bool keep_file);

// Whether trial_log_text leaves nothing out.
bool trial_log_is_short(const TrialLog *log);
// As valid UTF-8, with a note of how much was left out. The caller frees it.
ALLOCATES char *trial_log_text(const TrialLog *log);
