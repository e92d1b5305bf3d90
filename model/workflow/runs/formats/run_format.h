// Tells the formats of runs apart, and finds runs by pattern.
#pragma once

#include "common/base/file.h"

typedef enum {
    RUN_FORMAT_TRACE,    // a table, or else nothing that is read
    RUN_FORMAT_PEGASUS,  // a folder, or an SQLite database
    RUN_FORMAT_WFFORMAT, // JSON
} RunFormat;

// What messages say is read.
extern const char run_formats_read[];

// By its first bytes. A pipe, or whatever cannot be opened, counts as a trace.
RunFormat run_format_of(const char *path);

// Fails, naming the kind, if the file is one that users often give in place of a run. Otherwise it
// leaves the error alone. The message names no path.
bool run_format_refuse_other(const char *path, Error *error);

// The database of a submit directory, or a copy of `path` if that is a file.
char *run_format_find_database(const char *path, Error *error);

// As path_list_glob, and a submit directory that matches adds its database.
bool run_format_glob(PathList *list, const char *pattern, Error *error);

// What a user calls the run: a database's submit directory, and else the file. The caller frees it.
ALLOCATES char *run_format_run_path(const char *path);
