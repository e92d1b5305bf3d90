#include "tests/support/testing.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"

#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

void testing_close(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(actual == expected || fabs(actual - expected) <= tolerance)) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void testing_contains(const char *text, const char *part, const char *file, int line) {
    if (!text || !strstr(text, part)) {
        fprintf(stderr, "\"%s\" is not in:\n%s\n", part, text ? text : "(null)");
        _fail(file, line);
    }
}

void testing_ok(bool succeeded, const Error *error, const char *file, int line) {
    if (!succeeded) {
        fprintf(stderr, "%s\n", error->message);
        _fail(file, line);
    }
}

static char *scratch_folder;
static char *home_folder;

int scratch_enter(void **state __attribute__((unused))) {
    const char *temporary = getenv("TMPDIR");
    home_folder = path_resolve(NULL, ".");
    scratch_folder = path_resolve(temporary ? temporary : "/tmp", "wfhps-test-XXXXXX");
    if (!mkdtemp(scratch_folder) || chdir(scratch_folder) != 0) {
        return -1;
    }
    // Keeps tests out of the user's cache.
    char *cache = path_resolve(scratch_folder, ".cache");
    setenv("WFHPS_CACHE", cache, true);
    free(cache);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)),
                        struct FTW *walk __attribute__((unused))) {
    remove(path);
    return 0;
}

int scratch_leave(void **state __attribute__((unused))) {
    int status = chdir(home_folder);
    nftw(scratch_folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    free(scratch_folder);
    free(home_folder);
    return status;
}

void write_text(const char *path, const char *text) {
    Error error;
    char *folder = path_folder(path);
    assert_ok(file_make_folders(folder, &error), &error);
    free(folder);
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    fputs(text, out);
    assert_int_equal(fclose(out), 0);
}

char *read_text(const char *path) {
    Error error;
    char *text = file_read(path, SIZE_MAX, NULL, &error);
    assert_ok(text, &error);
    return text;
}

static char *with_double_quotes(const char *text) {
    char *json = text_copy(text);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    return json;
}

cJSON *test_json(const char *text) {
    Error error;
    char *quoted = with_double_quotes(text);
    cJSON *json = json_parse(quoted, strlen(quoted), &error);
    free(quoted);
    assert_ok(json, &error);
    return json;
}

void write_json(const char *path, const char *text) {
    char *quoted = with_double_quotes(text);
    write_text(path, quoted);
    free(quoted);
}

Experiment *test_experiment(const char *text, const ModelType *const *types) {
    cJSON *json = test_json(text);
    if (!json_get(json, "model")) {
        json_set(json, "model", test_json("{'type': 'function'}"));
    }
    char *saved = json_print(json);
    cJSON_Delete(json);
    Error error;
    Experiment *experiment = experiment_restore(saved, types, &error);
    free(saved);
    assert_ok(experiment, &error);
    return experiment;
}

const char *real_data(const char *relative) {
    static char *path;
    const char *root = getenv("WFHPS_DATA");
    char *folder = path_resolve(WFHPS_SOURCE_DIR, root ? root : ".");
    free(path);
    path = path_resolve(folder, relative);
    free(folder);
    if (!root || access(path, R_OK) != 0) {
        printf("SKIPPED: needs %s in the folder that WFHPS_DATA names\n", relative);
        exit(EXIT_SKIPPED);
    }
    return path;
}
