// The bytes of a file or pipe, decompressed if they are gzipped. zlib's gzread would wait until its
// whole buffer is full, which holds back the rows of a live stream.
#pragma once

#include "common/base/error.h"
#include "common/table/options.h"

#include <sys/types.h>

typedef struct ByteSource ByteSource;

// "-" is standard input. Errors do not name the path.
ByteSource *source_open(const char *path, const TableOptions *options, Error *error);
// Whether the last error was only that `on_idle` asked to stop.
bool source_was_stopped(const ByteSource *source);
void source_close(ByteSource *source);

// Returns as soon as it has any bytes: their count, 0 at the end, or -1 after an error.
ssize_t source_read(ByteSource *source, char *bytes, size_t size, Error *error);
