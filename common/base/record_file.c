#include "common/base/record_file.h"

#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HEAD_FORMAT RECORD_PREFIX "%016" PRIx64 "\","

enum { HEAD_LENGTH = sizeof RECORD_PREFIX - 1 + 16 + 2, READ_CHUNK = 1 << 16 };

char *record_encode(const cJSON *object) {
    char *text = json_print(object);
    const char *members = text + 1;
    char *line = text_format(HEAD_FORMAT "%s\n", hash_text(0, members), members);
    free(text);
    return line;
}

bool record_is_sound(const char *line, size_t length) {
    if (length <= HEAD_LENGTH) {
        return false;
    }
    char head[HEAD_LENGTH + 1];
    snprintf(head, sizeof head, HEAD_FORMAT,
             hash_bytes(0, line + HEAD_LENGTH, length - HEAD_LENGTH));
    return memcmp(head, line, HEAD_LENGTH) == 0;
}

bool record_write_text(int descriptor, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        ssize_t written = write(descriptor, text, left);
        if (written < 0 && errno != EINTR) {
            return false;
        }
        if (written > 0) {
            text += written;
            left -= (size_t)written;
        }
    }
    return true;
}

bool record_append(int descriptor, const cJSON *object, Error *error) {
    char *line = record_encode(object);
    bool written = record_write_text(descriptor, line) ||
                   error_fail(error, "cannot write a record: %s", strerror(errno));
    free(line);
    return written;
}

RecordReader record_reader_make(const char *path) {
    return (RecordReader){.path = text_copy(path)};
}

void record_reader_free(RecordReader *reader) {
    free(reader->path);
    free(reader->buffer);
    *reader = (RecordReader){0};
}

// Reads again whatever was not a whole record, up to at least one line break.
static void refill(RecordReader *reader) {
    reader->offset -= (off_t)(reader->end - reader->start);
    reader->start = reader->end = 0;
    // NFS shows another host's writes only to a descriptor that was opened after them.
    int descriptor = open(reader->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        return;
    }
    for (bool has_line = false; !has_line;) {
        reader->buffer =
            memory_reserve(reader->buffer, &reader->capacity, reader->end + READ_CHUNK, 1);
        ssize_t count = pread(descriptor, reader->buffer + reader->end, READ_CHUNK, reader->offset);
        if (count <= 0) {
            break;
        }
        has_line = memchr(reader->buffer + reader->end, '\n', (size_t)count) != NULL;
        reader->end += (size_t)count;
        reader->offset += count;
    }
    close(descriptor);
}

static cJSON *take_buffered(RecordReader *reader) {
    if (reader->start == reader->end) {
        return NULL;
    }
    const char *line = reader->buffer + reader->start;
    const char *line_break = memchr(line, '\n', reader->end - reader->start);
    size_t length = line_break ? (size_t)(line_break - line) : 0;
    if (!record_is_sound(line, length)) {
        return NULL;
    }
    reader->start += length + 1;
    cJSON *record = cJSON_ParseWithLength(line, length);
    cJSON_DeleteItemFromArray(record, 0);
    return record;
}

cJSON *record_reader_next(RecordReader *reader) {
    cJSON *record = take_buffered(reader);
    if (!record) {
        refill(reader);
        record = take_buffered(reader);
    }
    return record;
}
