#include "common/table/source.h"

#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { GZIP_FIRST_BYTE = 0x1f, GZIP_WINDOW_BITS = MAX_WBITS + 16, IDLE_MILLISECONDS = 100 };

struct ByteSource {
    int descriptor;
    bool owns_descriptor;
    bool (*on_idle)(void *context);
    void *context;
    size_t max_bytes, total_bytes;
    bool started, stopped;
    z_stream stream;
    Bytef *packed; // NULL unless the input is gzipped
    size_t packed_capacity;
    bool between_members; // gzip files may be joined end to end
};

static bool check_size(const ByteSource *source, size_t size, Error *error) {
    return source->max_bytes == 0 || size <= source->max_bytes ||
           error_usage(error, "the file is larger than the limit of %zu MB",
                       source->max_bytes >> 20);
}

ByteSource *source_open(const char *path, const TableOptions *options, Error *error) {
    bool is_standard_input = text_equal(path, "-");
    int descriptor = is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_set(error, ERROR_USAGE, "%s", strerror(errno));
        return NULL;
    }
    ByteSource *source = memory_new(1, sizeof *source);
    source->descriptor = descriptor;
    source->owns_descriptor = !is_standard_input;
    source->on_idle = options->on_idle;
    source->context = options->context;
    source->max_bytes = options->max_bytes;
    struct stat status;
    if (fstat(descriptor, &status) == 0 && !check_size(source, status.st_size, error)) {
        source_close(source);
        return NULL;
    }
    return source;
}

bool source_was_stopped(const ByteSource *source) {
    return source->stopped;
}

void source_close(ByteSource *source) {
    if (!source) {
        return;
    }
    if (source->packed) {
        inflateEnd(&source->stream);
        free(source->packed);
    }
    if (source->owns_descriptor) {
        close(source->descriptor);
    }
    free(source);
}

static ssize_t read_raw(ByteSource *source, void *bytes, size_t size, Error *error) {
    struct pollfd input = {.fd = source->descriptor, .events = POLLIN};
    while (source->on_idle && poll(&input, 1, IDLE_MILLISECONDS) <= 0) {
        if (!source->on_idle(source->context)) {
            source->stopped = true;
            error_set(error, ERROR_USAGE, "stopped while waiting for input");
            return -1;
        }
    }
    ssize_t count = TEMP_FAILURE_RETRY(read(source->descriptor, bytes, size));
    if (count < 0) {
        error_set(error, ERROR_USAGE, "%s", strerror(errno));
    }
    return count;
}

static ssize_t read_gzipped(ByteSource *source, char *bytes, size_t size, Error *error) {
    z_stream *stream = &source->stream;
    stream->next_out = (Bytef *)bytes;
    stream->avail_out = (uInt)size;
    for (;;) {
        int status = inflate(stream, Z_SYNC_FLUSH);
        if (status == Z_STREAM_END) {
            source->between_members = true;
            inflateReset(stream);
        } else if (status == Z_OK) {
            source->between_members = false;
        } else if (status != Z_BUF_ERROR) {
            error_set(error, ERROR_USAGE, "the gzip data is damaged: %s", zError(status));
            return -1;
        }
        if (stream->avail_out < size) {
            return (ssize_t)(size - stream->avail_out);
        }
        if (stream->avail_in == 0) {
            ssize_t count = read_raw(source, source->packed, source->packed_capacity, error);
            if (count == 0 && !source->between_members) {
                error_set(error, ERROR_USAGE, "the gzip data is cut short");
                return -1;
            }
            if (count <= 0) {
                return count;
            }
            stream->next_in = source->packed;
            stream->avail_in = (uInt)count;
        }
    }
}

static ssize_t read_text(ByteSource *source, char *bytes, size_t size, Error *error) {
    if (source->packed) {
        return read_gzipped(source, bytes, size, error);
    }
    ssize_t count = read_raw(source, bytes, size, error);
    bool is_gzipped = !source->started && count > 0 && bytes[0] == GZIP_FIRST_BYTE;
    source->started = true;
    if (!is_gzipped) {
        return count;
    }
    source->packed = memory_copy(bytes, size, 1);
    source->packed_capacity = size;
    source->stream = (z_stream){.next_in = source->packed, .avail_in = (uInt)count};
    if (inflateInit2(&source->stream, GZIP_WINDOW_BITS) != Z_OK) {
        error_set(error, ERROR_USAGE, "zlib cannot start");
        return -1;
    }
    return read_gzipped(source, bytes, size, error);
}

ssize_t source_read(ByteSource *source, char *bytes, size_t size, Error *error) {
    ssize_t count = read_text(source, bytes, size, error);
    source->total_bytes += count > 0 ? count : 0;
    return check_size(source, source->total_bytes, error) ? count : -1;
}
