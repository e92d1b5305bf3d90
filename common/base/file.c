#include "common/base/file.h"

#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { READ_CHUNK = 1 << 16 };

static bool refuse_size(const char *path, size_t limit, Error *error) {
    return error_usage(error, "%s: larger than the limit of %g MB", path, (double)limit / 0x1p20);
}

static bool read_stream(FILE *in, const char *path, size_t limit, char **text, size_t *size,
                        Error *error) {
    struct stat status;
    if (fstat(fileno(in), &status) == 0 && (size_t)status.st_size > limit) {
        return refuse_size(path, limit, error);
    }
    size_t capacity = 0;
    do {
        *text = memory_reserve(*text, &capacity, *size + READ_CHUNK + 1, 1);
        *size += fread(*text + *size, 1, READ_CHUNK, in);
        if (ferror(in)) {
            return error_usage(error, "%s: %s", path, strerror(errno));
        }
        if (*size > limit) {
            return refuse_size(path, limit, error);
        }
    } while (!feof(in));
    (*text)[*size] = '\0';
    return true;
}

char *file_read(const char *path, size_t limit, size_t *size, Error *error) {
    FILE *in = fopen(path, "rbe");
    if (!in) {
        error_usage(error, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    if (!read_stream(in, path, limit, &text, &length, error)) {
        free(text);
        text = NULL;
    }
    fclose(in);
    if (size) {
        *size = length;
    }
    return text;
}

static bool draft_fail(FileDraft *draft, Error *error) {
    error_fail(error, "cannot write %s: %s", draft->path, strerror(errno));
    file_abandon(draft);
    return false;
}

bool file_begin(FileDraft *draft, const char *path, Error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    // Writing through a link must not replace the link.
    char *target = exists ? realpath(path, NULL) : NULL;
    *draft = (FileDraft){.path = target ? target : text_copy(path)};
    if (exists && !S_ISREG(status.st_mode)) {
        draft->stream = fopen(path, "wbe");
    } else {
        // Random, as processes on several hosts may write the same file at once.
        unsigned long tag = 0;
        if (getentropy(&tag, sizeof tag) == 0) {
            draft->temporary = text_format("%s.%lx.partial", draft->path, tag);
            draft->stream = fopen(draft->temporary, "wbxe");
        }
    }
    return draft->stream || draft_fail(draft, error);
}

bool file_commit(FileDraft *draft, Error *error) {
    if (fflush(draft->stream) != 0 || ferror(draft->stream)) {
        return draft_fail(draft, error);
    }
    if (draft->temporary &&
        (fsync(fileno(draft->stream)) != 0 || rename(draft->temporary, draft->path) != 0)) {
        return draft_fail(draft, error);
    }
    file_abandon(draft);
    return true;
}

void file_abandon(FileDraft *draft) {
    if (draft->stream) {
        fclose(draft->stream);
        if (draft->temporary) {
            unlink(draft->temporary);
        }
    }
    free(draft->temporary);
    free(draft->path);
    *draft = (FileDraft){0};
}

bool file_make_folders(const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) == 0) {
        return S_ISDIR(status.st_mode) || error_fail(error, "%s is not a folder", path);
    }
    char *parent = path_folder(path);
    bool made = text_equal(parent, path) || file_make_folders(parent, error);
    free(parent);
    if (made && mkdir(path, 0777) != 0 && errno != EEXIST) {
        return error_fail(error, "cannot make the folder %s: %s", path, strerror(errno));
    }
    return made;
}

static char *working_folder(void) {
    char *folder = getcwd(NULL, 0);
    return folder ? folder : text_copy(".");
}

static char *path_join(const char *folder, const char *path) {
    while (text_starts_with(path, "./")) {
        path += 1 + strspn(path + 1, "/");
    }
    if (!*path || text_equal(path, ".")) {
        return text_copy(folder);
    }
    return text_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", path);
}

char *path_resolve(const char *folder, const char *path) {
    if (*path == '/') {
        return text_copy(path);
    }
    char *base = folder ? text_copy(folder) : working_folder();
    char *resolved = path_join(base, path);
    free(base);
    return resolved;
}

char *path_resolve_pattern(const char *folder, const char *pattern) {
    char *base = path_resolve(folder, ".");
    char *escaped = memory_new(2 * strlen(base) + 1, 1);
    char *end = escaped;
    for (const char *at = base; *at; at++) {
        if (strchr("*?[]{}\\", *at)) {
            *end++ = '\\';
        }
        *end++ = *at;
    }
    char *resolved = path_resolve(escaped, pattern);
    free(escaped);
    free(base);
    return resolved;
}

char *path_folder(const char *path) {
    char *scratch = text_copy(path);
    char *folder = text_copy(dirname(scratch));
    free(scratch);
    return folder;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void path_list_tidy(PathList *list) {
    qsort(list->paths, (size_t)list->count, sizeof(char *), compare_paths);
    int kept = 1;
    for (int i = 1; i < list->count; i++) {
        if (text_equal(list->paths[i], list->paths[kept - 1])) {
            free(list->paths[i]);
        } else {
            list->paths[kept++] = list->paths[i];
        }
    }
    list->count = kept;
}

bool path_list_glob(PathList *list, const char *pattern, Error *error) {
    glob_t found = {0};
    int before = list->count;
    glob(pattern, GLOB_NOSORT | GLOB_MARK | GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!text_ends_with(found.gl_pathv[i], "/")) {
            list->paths = memory_reserve(list->paths, &list->capacity, (size_t)list->count + 1,
                                         sizeof(char *));
            list->paths[list->count++] = text_copy(found.gl_pathv[i]);
        }
    }
    globfree(&found);
    if (list->count == before) {
        return error_usage(error, "no file matches %s", pattern);
    }
    path_list_tidy(list);
    return true;
}

void path_list_free(PathList *list) {
    for (int i = 0; i < list->count; i++) {
        free(list->paths[i]);
    }
    free(list->paths);
    *list = (PathList){0};
}

bool path_same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
