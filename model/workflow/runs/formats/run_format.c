#include "model/workflow/runs/formats/run_format.h"

#include "common/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char run_formats_read[] =
    "a run is a Pegasus submit directory, its *.stampede.db, a WfFormat file or a CSV trace";

static const char database_suffix[] = ".stampede.db";

typedef struct {
    char text[1024];
} FileStart;

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// Empty for all but regular files, since reading would use up a pipe.
static FileStart read_start(const char *path) {
    FileStart start = {0};
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int descriptor = is_file ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        if (read(descriptor, start.text, sizeof start.text - 1) < 0) {
            start.text[0] = '\0';
        }
        close(descriptor);
    }
    return start;
}

RunFormat run_format_of(const char *path) {
    FileStart start = read_start(path);
    if (text_equal(start.text, "SQLite format 3") || (!start.text[0] && is_folder(path))) {
        return RUN_FORMAT_PEGASUS;
    }
    const char *text = start.text + (text_starts_with(start.text, "\xef\xbb\xbf") ? 3 : 0);
    return text[strspn(text, " \t\r\n")] == '{' ? RUN_FORMAT_WFFORMAT : RUN_FORMAT_TRACE;
}

bool run_format_refuse_other(const char *path, Error *error) {
    static const char in_submit_directory[] = "give the submit directory that holds it";
    static const char planned[] = "give the submit directory of a run that was planned from it";
    static const struct {
        const char *suffix, *mark; // of its name, or else near its start
        const char *kind, *advice;
    } kinds[] = {
        {"jobstate.log", " INTERNAL *** ", "Pegasus's jobstate.log", in_submit_directory},
        {".dag", "\nJOB ", "a DAGMan input file", in_submit_directory},
        {".dagman.out", NULL, "DAGMan's log", in_submit_directory},
        {NULL, "root_wf_uuid", "Pegasus's braindump file", in_submit_directory},
        {NULL, "- invocation: ", "the Kickstart record of one job", in_submit_directory},
        {database_suffix, NULL, "empty, damaged or not yet written by pegasus-monitord", NULL},
        {".dax", "<adag", "an abstract Pegasus workflow", planned},
        {NULL, "pegasus: ", "an abstract Pegasus workflow", planned},
        {NULL, "task_id\t", "a Nextflow trace, which holds no DAG", NULL},
        {NULL, "task_id,hash", "a Nextflow trace, which holds no DAG", NULL},
        {NULL, "s\th:m:s", "a Snakemake benchmark of one rule", NULL},
        {NULL, "\"schemaVersion\"", "JSON with other text before its \"{\"", "remove that text"},
        {NULL, "\"workflow\": {", "JSON with other text before its \"{\"", "remove that text"},
        {".json.gz", NULL, "compressed JSON", "unpack it first"},
        {".tar.gz", NULL, "an archive", "unpack it first"},
        {".tgz", NULL, "an archive", "unpack it first"},
        {".tar", NULL, "an archive", "unpack it first"},
        {".zip", NULL, "an archive", "unpack it first"},
    };
    if (access(path, R_OK) != 0 && !text_equal(path, "-")) {
        return error_usage(error, "cannot be read: %s", strerror(errno));
    }
    FileStart start = read_start(path);
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if ((kinds[i].suffix && text_ends_with(path, kinds[i].suffix)) ||
            (kinds[i].mark && strstr(start.text, kinds[i].mark))) {
            return error_usage(error, "this is %s%s%s; %s", kinds[i].kind,
                               kinds[i].advice ? ": " : "", kinds[i].advice ? kinds[i].advice : "",
                               run_formats_read);
        }
    }
    return true;
}

char *run_format_find_database(const char *path, Error *error) {
    if (!is_folder(path)) {
        return text_copy(path);
    }
    char *pattern = path_resolve_pattern(path, "*.stampede.db");
    PathList files = {0};
    path_list_glob(&files, pattern, error);
    char *file = files.count == 1 ? text_copy(files.paths[0]) : NULL;
    if (files.count == 0) {
        error_set(error, ERROR_USAGE,
                  "this folder holds no *.stampede.db, which pegasus-monitord writes into the "
                  "submit directory of the outermost workflow; %s",
                  run_formats_read);
    } else if (!file) {
        error_set(error, ERROR_USAGE, "this folder holds %d of Pegasus's databases: name one",
                  files.count);
    }
    path_list_free(&files);
    free(pattern);
    return file;
}

bool run_format_glob(PathList *list, const char *pattern, Error *error) {
    char *databases =
        text_format("%s%s*%s", pattern, text_ends_with(pattern, "/") ? "" : "/", database_suffix);
    Error ignored;
    bool has_folders = path_list_glob(list, databases, &ignored);
    free(databases);
    return path_list_glob(list, pattern, has_folders ? &ignored : error) || has_folders;
}

char *run_format_run_path(const char *path) {
    char *run = text_ends_with(path, database_suffix) ? path_folder(path) : text_copy(path);
    for (size_t length = strlen(run); length > 1 && run[length - 1] == '/';) {
        run[--length] = '\0';
    }
    return run;
}
