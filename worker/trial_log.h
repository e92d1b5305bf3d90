// A trial's output, of which only the beginning and the end are kept. Start from {0}.
#pragma once

#include "common/base/memory.h"

#include <stdint.h>

enum { LOG_HEAD_SIZE = 8 * 1024, LOG_TAIL_SIZE = 24 * 1024 };

typedef struct {
    uint64_t size; // of all that was added; set it to 0 to start again
    char head[LOG_HEAD_SIZE];
    char tail[LOG_TAIL_SIZE]; // a ring
} TrialLog;

void trial_log_add(TrialLog *log, const char *bytes, size_t size);
// As valid UTF-8, with a note of how much was left out. The caller frees it.
ALLOCATES char *trial_log_text(const TrialLog *log);
