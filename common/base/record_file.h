// Files of records that one process appends and others read, perhaps on other hosts and seconds
// late. A record is one line: a JSON object whose first member, "check", is a hash of the rest of
// the line, so a record that is damaged or only partly visible is never taken for a whole one.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <cJSON.h>
#include <sys/types.h>

// How every record starts.
#define RECORD_PREFIX "{\"check\":\""

// The line, with its line break, for an object that has at least one member. The caller frees it.
ALLOCATES char *record_encode(const cJSON *object);
// Whether these bytes, which exclude the line break, are a record as it was written.
bool record_is_sound(const char *line, size_t length);

// Writes without syncing. On failure errno says why.
bool record_write_text(int descriptor, const char *text);
bool record_append(int descriptor, const cJSON *object, Error *error);

typedef struct {
    char *path;
    off_t offset; // of the first byte that is not yet in `buffer`
    char *buffer;
    size_t start, end, capacity;
} RecordReader;

// Touches no file, and the file need not exist yet.
RecordReader record_reader_make(const char *path);
void record_reader_free(RecordReader *reader);
// The next record, for the caller to delete, or NULL until it is whole and sound. It never skips a
// record: a shared file system may show a gap that it fills later.
cJSON *record_reader_next(RecordReader *reader);
