// How fast the store takes trials, and how fast a large one is read. Usage: store NEW_FOLDER
#include "common/base/clock.h"
#include "common/base/log.h"
#include "master/report/report.h"
#include "master/report/status.h"
#include "model/registry/registry.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNIT "{\"type\": \"float\", \"low\": 0, \"high\": 1}"

static const char experiment_text[] =
    "{\"model\": {\"type\": \"function\", \"name\": \"zdt1\"}, \"space\": {\"x1\": " UNIT
    ", \"x2\": " UNIT ", \"x3\": " UNIT ", \"x4\": " UNIT ", \"x5\": " UNIT ", \"x6\": " UNIT
    "}, \"objectives\": {\"f1\": \"minimize\", \"f2\": \"minimize\"}}";

// Opens the store, adds the trials with one commit for each batch, and closes it.
static bool add_trials(const char *path, const Experiment *experiment, int trials, int batch,
                       Error *error) {
    History history = history_make(experiment->space.count, 2);
    Store *store = store_open(path, experiment, &(DataSummary){0}, &history, error);
    Rng rng = rng_make(1, 0);
    bool ok = store;
    for (int i = 1; ok && i <= trials; i++) {
        double config[SPACE_MAX_PARAMETERS];
        space_sample(&experiment->space, &rng, config);
        Metrics metrics = {0};
        metrics_set(&metrics, "seconds", config[2]);
        // A front of some hundreds.
        metrics_set(&metrics, "f1", config[0]);
        metrics_set(&metrics, "f2", 1 - config[0] + config[1]);
        int number = store_take_number(store);
        store_trial_started(store, number, 1 + i % batch, config, 0);
        store_trial_finished(store, number, TRIAL_COMPLETE, &metrics, &(AttemptEnd){0});
        ok = i % batch != 0 || store_commit(store, error);
    }
    history_free(&history);
    return store && store_close(store, "trials", 0, error) && ok;
}

static bool measure_writing(const Experiment *experiment, Error *error) {
    static const int batches[] = {1, 64, 1000};
    static const int trials[] = {2000, 50000, 100000};
    for (int i = 0; i < COUNT_OF(batches); i++) {
        unlink("large.db");
        double start = clock_monotonic();
        if (!add_trials("large.db", experiment, trials[i], batches[i], error)) {
            return false;
        }
        printf("trials a second, %4d to a commit  %8.0f\n", batches[i],
               trials[i] / (clock_monotonic() - start));
    }
    return true;
}

static bool measure_reading(const Experiment *experiment, Error *error) {
    double start = clock_monotonic();
    bool ok = add_trials("large.db", experiment, 0, 1, error);
    double resumed = clock_monotonic();
    Results *results = ok ? results_open("large.db", error) : NULL;
    FILE *out = memory_check(tmpfile());
    ok = results && results_print_query(results, "select * from pareto", out, ROWS_CSV, error);
    double queried = clock_monotonic();
    ok = ok && status_print(results, out, ROWS_TABLE, error);
    double summarised = clock_monotonic();
    ok = ok && report_write(&(ReportRequest){.stores = (const char *[]){"large.db"},
                                             .store_count = 1,
                                             .path = "large.html"},
                            error);
    struct stat store;
    if (ok && stat("large.db", &store) == 0) {
        printf("100,000 trials: resuming           %8.3f s\n", resumed - start);
        printf("  select * from pareto             %8.3f s\n", queried - resumed);
        printf("  status                           %8.3f s\n", summarised - queried);
        printf("  the report                       %8.3f s\n", clock_monotonic() - summarised);
        printf("  the store's size                 %8.0f MB\n", (double)store.st_size / 1e6);
    }
    fclose(out);
    results_close(results);
    return ok;
}

int main(int count, const char **arguments) {
    Error error = {.message = "expected a new folder, on the file system to measure"};
    bool ok = count == 2 && mkdir(arguments[1], 0777) == 0 && chdir(arguments[1]) == 0;
    Experiment *experiment = ok ? experiment_restore(experiment_text, model_types, &error) : NULL;
    ok = experiment && measure_writing(experiment, &error) && measure_reading(experiment, &error);
    if (!ok) {
        log_error(&error);
    }
    experiment_free(experiment);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
