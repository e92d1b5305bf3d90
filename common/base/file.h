// Whole files, paths and patterns. Errors name the path.
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#include <stdio.h>

// The contents with a zero after them, for the caller to free. Refuses more than `limit` bytes.
char *file_read(const char *path, size_t limit, size_t *size, Error *error);

// A file that appears whole or not at all, and never damages the one that it replaces.
typedef struct {
    FILE *stream;
    char *path;
    char *temporary; // NULL when writing straight to a pipe or device
} FileDraft;

// After success, call exactly one of file_commit (which syncs) and file_abandon.
bool file_begin(FileDraft *draft, const char *path, Error *error);
bool file_commit(FileDraft *draft, Error *error);
void file_abandon(FileDraft *draft);

// Like `mkdir -p`.
bool file_make_folders(const char *path, Error *error);

// The caller frees these. An absolute `path` ignores `folder`; a NULL folder is the working one.
ALLOCATES char *path_resolve(const char *folder, const char *path);
// The same for a glob pattern: special characters in `folder` match only themselves.
ALLOCATES char *path_resolve_pattern(const char *folder, const char *pattern);
ALLOCATES char *path_folder(const char *path);
// Points into `path`.
const char *path_name(const char *path);
// Whether both exist and are one file, by whatever links.
bool path_same_file(const char *a, const char *b);

typedef struct {
    char **paths;
    int count;
    size_t capacity;
} PathList;

// Adds the files that match, keeping the list sorted and free of repeats. A pattern that matches
// no file is a usage error. Start from a zeroed list.
bool path_list_glob(PathList *list, const char *pattern, Error *error);
void path_list_free(PathList *list);
