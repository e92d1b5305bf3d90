#include "master/exchange/warm_start.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "master/exchange/optuna.h"
#include "master/exchange/trial_table.h"

#include <errno.h>
#include <string.h>

typedef struct {
    Importer *importer;
    const Experiment *source;
} StoreImport;

static void import_stored(void *context, const StoredTrial *trial) {
    const StoreImport *reader = context;
    // What that search held fixed, this one may vary.
    StoredTrial whole = *trial;
    whole.parameters = experiment_trial_settings(reader->source, trial->parameters);
    if (!trial->outdated && !trial->excluded) {
        importer_add(reader->importer, &whole);
    }
    cJSON_Delete(whole.parameters);
}

static bool read_store(Importer *importer, const char *path, Error *error) {
    Results *results = results_open(path, error);
    bool ok =
        results && results_each_trial(results, import_stored,
                                      &(StoreImport){importer, results_experiment(results)}, error);
    results_close(results);
    return ok;
}

static bool read_any_format(Importer *importer, const char *path, Error *error) {
    FILE *in = fopen(path, "rbe");
    if (!in) {
        return error_usage(error, "%s: %s%s", path, strerror(errno),
                           strstr(path, "/sqlite:/") ? "; give the file's path, not a URL" : "");
    }
    char start[256];
    start[fread(start, 1, sizeof start - 1, in)] = '\0';
    fclose(in);
    if (text_equal(start, "SQLite format 3")) {
        return (optuna_is_database(path) ? optuna_read_database : read_store)(importer, path,
                                                                              error);
    }
    const char *text = start + strspn(start, "\xef\xbb\xbf \t\r\n");
    return *text == '{' ? optuna_read_journal(importer, path, error)
                        : trial_table_read(importer, path, error);
}

static bool read_file(Importer *importer, const char *path, Error *error) {
    if (!read_any_format(importer, path, error)) {
        return false;
    }
    if (importer->taken == 0 && importer->left_out > 0) {
        return error_usage(error, "%s: none of its %d trials fits this experiment: %s", path,
                           importer->left_out, importer->first_rejection.message);
    }
    log_note("warm start: %d trial%s from %s", importer->taken, importer->taken == 1 ? "" : "s",
             path);
    if (importer->left_out > 0) {
        log_warning("%s: left out %d that do not fit this experiment, the first because %s", path,
                    importer->left_out, importer->first_rejection.message);
    }
    return true;
}

bool warm_start_read(const Experiment *experiment, History *history, Discovery *discovery,
                     Error *error) {
    const cJSON *path;
    cJSON_ArrayForEach(path, experiment->search.warm_start) {
        Importer importer = {.experiment = experiment, .history = history, .discovery = discovery};
        if (!read_file(&importer, path->valuestring, error)) {
            error->kind = ERROR_USAGE;
            return error_context(error, "search.warm_start");
        }
    }
    return true;
}
