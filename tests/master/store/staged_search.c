#include "tests/master/store/staged_search.h"

#include "common/base/text.h"

#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const Setting model_settings[] = {{.name = "epochs", .type = SETTING_INT, .high = 1000},
                                         {.name = "resumes", .type = SETTING_BOOL},
                                         {0}};
static const Setting no_settings[] = {{0}};
static const ModelType staged_type = {.name = "function",
                                      .settings = model_settings,
                                      .data = no_settings,
                                      .takes_any_parameter = true};
static const ModelType *const staged_types[] = {&staged_type, NULL};

void staged_prepare(StagedSearch *search, const char *members) {
    char *text = text_format("{%s}", members);
    Experiment *experiment = test_experiment(text, staged_types);
    free(text);
    *search = (StagedSearch){
        .experiment = experiment,
        .history = history_make(experiment->space.count, goals_outcome_count(&experiment->goals)),
    };
}

bool staged_try_open(StagedSearch *search, const char *members) {
    staged_prepare(search, members);
    search->store = store_open(STAGED_STORE, search->experiment, &search->data, &search->history,
                               &search->error);
    if (!search->store) {
        staged_close(search);
    }
    return search->store;
}

void staged_open(StagedSearch *search, const char *members) {
    assert_ok(staged_try_open(search, members), &search->error);
}

void staged_close(StagedSearch *search) {
    if (search->store) {
        assert_ok(store_close(search->store, "done", 0, &search->error), &search->error);
    }
    history_free(&search->history);
    experiment_free(search->experiment);
}

int staged_start(StagedSearch *search, const char *parameters) {
    cJSON *json = test_json(parameters);
    double config[SPACE_MAX_PARAMETERS];
    assert_ok(space_from_json(&search->experiment->space, json, config, &search->error),
              &search->error);
    cJSON_Delete(json);
    int number = store_take_number(search->store);
    store_trial_started(search->store, number, 1, config, 0);
    return number;
}

Metrics staged_metrics(const char *metrics) {
    Metrics parsed = {0};
    cJSON *json = test_json(metrics);
    metrics_from_json(&parsed, json);
    cJSON_Delete(json);
    return parsed;
}

int staged_trial(StagedSearch *search, const char *parameters, TrialState state,
                 const char *metrics) {
    int number = staged_start(search, parameters);
    Metrics parsed = staged_metrics(metrics);
    bool failed = state == TRIAL_FAILED;
    store_trial_finished(search->store, number, state, &parsed,
                         &(AttemptEnd){.reason = failed ? "exit status 3" : NULL,
                                       .log = failed ? "out of memory" : NULL});
    return number;
}

void staged_commit(StagedSearch *search) {
    assert_ok(store_commit(search->store, &search->error), &search->error);
}

void staged_crash(const char *members, void (*scenario)(StagedSearch *search)) {
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", true);
        StagedSearch search;
        staged_open(&search, members);
        scenario(&search);
        raise(SIGKILL);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static char *answer;

const char *staged_query(const char *sql) {
    Error error;
    Results *results = results_open(STAGED_STORE, &error);
    assert_ok(results, &error);
    free(answer);
    size_t length;
    FILE *out = text_stream(&answer, &length);
    assert_ok(results_print_query(results, sql, out, ROWS_CSV, &error), &error);
    fclose(out);
    results_close(results);
    const char *rows = strchr(answer, '\n') + 1;
    for (char *end = answer; (end = strchr(end, '\n'));) {
        *end = end[1] ? ';' : '\0';
    }
    return rows;
}

static int collect_row(void *out, int count, char **cells, char **names __attribute__((unused))) {
    for (int i = 0; i < count; i++) {
        fprintf(out, "%s%s", i ? "," : ";", cells[i] ? cells[i] : "");
    }
    return 0;
}

const char *staged_plain_sql(const char *sql) {
    sqlite3 *handle;
    assert_int_equal(sqlite3_open(STAGED_STORE, &handle), SQLITE_OK);
    free(answer);
    size_t length;
    FILE *out = text_stream(&answer, &length);
    sqlite3_exec(handle, sql, collect_row, out, NULL);
    fclose(out);
    assert_string_equal(sqlite3_errmsg(handle), "not an error");
    sqlite3_close(handle);
    return answer + (length > 0);
}
