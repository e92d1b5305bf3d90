#include "common/base/text.h"
#include "master/exchange/export.h"
#include "master/exchange/warm_start.h"
#include "tests/master/store/staged_search.h"

#include <math.h>
#include <stdlib.h>

#define MIXED                                                                                      \
    "'name': 'mixed', 'space': {'x': {'type': 'float', 'low': 0, 'high': 1},"                      \
    " 'kind': {'type': 'categorical', 'values': ['=a, b', 'NA', true, 16]},"                       \
    " 'n': {'type': 'int', 'low': 2, 'high': 9, 'when': {'kind': [16]}}},"                         \
    "'objectives': {'loss': 'minimize', 'f1': 'maximize'}, 'constraints': {'size': {'max': 5}}"

// The history that the file gives, as "STATE CONFIG... OUTCOMES...;", or else the error.
static const char *warm_start(const char *members, const char *path) {
    static char *text;
    char *whole = text_format("%s, 'search': {'warm_start': '%s'}", members, path);
    StagedSearch search;
    staged_prepare(&search, whole);
    free(whole);
    free(text);
    size_t length;
    FILE *out = text_stream(&text, &length);
    if (!warm_start_read(search.experiment, &search.history, NULL, &search.error)) {
        assert_int_equal(search.error.kind, ERROR_USAGE);
        fputs(search.error.message, out);
    }
    for (int i = 0; i < search.history.count; i++) {
        const Trial *trial = &search.history.trials[i];
        assert_int_equal(trial->number, 0);
        fputs(trial_state_names[trial->state], out);
        int parameters = search.history.parameter_count;
        for (int j = 0; j < parameters + search.history.outcome_count; j++) {
            double value = j < parameters ? trial->config[j] : trial->outcomes[j - parameters];
            fprintf(out, " %s", isnan(value) ? "-" : text_number(value).text);
        }
        fputc(';', out);
    }
    fclose(out);
    staged_close(&search);
    return text;
}

static void make_mixed_store(void) {
    StagedSearch search;
    staged_open(&search, MIXED);
    staged_trial(&search, "{'x': 0.30000000000000004, 'kind': '=a, b'}", TRIAL_COMPLETE,
                 "{'loss': 2, 'f1': 0.5, 'size': 1}");
    staged_trial(&search, "{'x': 1, 'kind': 16, 'n': 7}", TRIAL_COMPLETE,
                 "{'loss': 0, 'f1': 1, 'size': 9}");
    staged_start(&search, "{'x': 0.25, 'kind': true}");
    staged_trial(&search, "{'x': 0, 'kind': true}", TRIAL_PRUNED, "{'loss': 8, 'f1': 0.25}");
    staged_trial(&search, "{'x': 0.5, 'kind': 'NA'}", TRIAL_FAILED, "{}");
    store_trial_excluded(search.store,
                         staged_trial(&search, "{'x': 0.75, 'kind': 'NA'}", TRIAL_COMPLETE,
                                      "{'loss': 0, 'f1': 1, 'size': 1}"),
                         true);
    cJSON *attributes = test_json("{'note': '[1]', 'sizes': [1.0, 2]}");
    store_trial_attributes(search.store, 1, attributes);
    cJSON_Delete(attributes);
    staged_close(&search);
}

static bool export_to(ExportFormat format, const char *path, Error *error) {
    Results *results = results_open(STAGED_STORE, error);
    assert_ok(results, error);
    bool ok = export_write(results, format, path, error);
    results_close(results);
    return ok;
}

TEST(every_format_carries_the_same_history) {
    make_mixed_store();
    Error error;
    assert_ok(export_to(EXPORT_DEEPHYPER, "results.csv", &error), &error);
    assert_ok(export_to(EXPORT_OPTUNA, "journal.log", &error), &error);
    assert_false(export_to(EXPORT_OPTUNA, "./" STAGED_STORE, &error));
    static const char *const paths[] = {STAGED_STORE, "results.csv", "journal.log"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        assert_string_equal(warm_start(MIXED, paths[i]),
                            "complete 0.30000000000000004 0 - 2 0.5 1;complete 1 3 7 0 1 9;"
                            "pruned 0 2 - 8 0.25 -;failed 0.5 1 - - - -;");
    }
    char *csv = read_text("results.csv");
    assert_contains(csv, "p:x,p:kind,p:n,objective_0,objective_1,job_id,job_status,");
    assert_contains(csv, ",2,-2.0,0.5,1,DONE,");
    assert_contains(csv, "\n1.0,16,7,F_infeasible,F_infeasible,2,");
    free(csv);
    char *journal = read_text("journal.log");
    assert_contains(journal, "\"directions\":[1,2]");
    assert_contains(journal, "\"constraints\":[4]");
    assert_contains(journal, "\"params\":{\"x\":1.0,\"kind\":3,\"n\":7}");
    assert_contains(journal, "\"user_attrs\":{\"note\":\"[1]\",\"sizes\":[1.0,2],");
    free(journal);
}

TEST(deephyper_objectives_are_turned_back_however_the_file_was_saved) {
    static const char *const files[] = {
        "p:kind,p:x,p:other,objective,job_id\na,0.5,1,-2.5,0\nTrue,1.5,1,F_oom,1\nz,0.1,1,-1.0,2\n",
        "\xef\xbb\xbfMy search\r\n\r\nObjective;P:X;P:Kind\r\n-2,5;0,5;A\r\nF;1,5;TRUE\r\n",
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_text("results.csv", files[i]);
        assert_string_equal(warm_start(STAGED_EXPERIMENT, "results.csv"),
                            "complete 0.5 0 2.5;failed 1.5 2 -;");
    }
    write_text("results.csv", "p:kind,p:x,objective,m:timestamp_submit,m:timestamp_gather\n"
                              "b,0.5,0.75,10.0,14.5\n");
    assert_string_equal(warm_start(STAGED_SPACE
                                   ", 'objectives': {'f1': 'maximize'},"
                                   "'constraints': {'f1': {'min': 0}, 'seconds': {'max': 9}}",
                                   "results.csv"),
                        "complete 0.5 1 0.75 0.75 4.5;");
}

TEST(a_plain_table_is_read_however_it_was_saved) {
    static const char *const files[] = {
        "x,kind,loss,note\n0.5,b,2.5,fine\n1,true,7,\n",
        "Sweep of "
        "May\r\n\r\nLoss;X;Kind;State\r\n2,5;0,5;B;finished\r\n;0,1;a;running\r\n7;1;1;"
        "COMPLETE\r\n",
        ",number,value,params_kind,params_x,state\n0,0,2.5,b,0.5,COMPLETE\n1,1,7.0,True,1.0,"
        "COMPLETE\n",
        "param_kind\tconfig/x\tloss\nb\t0.5\t2.5\nTrue\t1\t7\n",
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_text("earlier.csv", files[i]);
        assert_string_equal(warm_start(STAGED_EXPERIMENT, "earlier.csv"),
                            "complete 0.5 1 2.5;complete 1 2 7;");
    }
    write_text("earlier.csv",
               "c,loss\n1.0,0\n1,0\nTrue,0\n,0\nnone,0\n\"(64,)\",0\n\"[8, 8]\",0\n");
    assert_string_equal(
        warm_start("'objectives': {'loss': 'minimize'}, 'space': {'c': {'type': "
                   "'categorical', 'values': [1, 1.0, true, null, 'none', [64], [8, 8]]}}",
                   "earlier.csv"),
        "complete 1 0;complete 0 0;complete 2 0;complete 3 0;complete 4 0;"
        "complete 5 0;complete 6 0;");
}

#define CREATE_STUDY(name, direction)                                                              \
    "{'op_code': 0, 'study_name': '" name "', 'directions': [" #direction "]}\n"
#define RUN_TRIAL(study, trial, x, ending)                                                         \
    "{'op_code': 4, 'study_id': " #study "}\n"                                                     \
    "{'op_code': 5, 'trial_id': " #trial ", 'param_name': 'x', 'param_value_internal': " #x        \
    ", 'distribution': '{}'}\n"                                                                    \
    "{'op_code': 5, 'trial_id': " #trial ", 'param_name': 'kind', 'param_value_internal': 0,"      \
    " 'distribution': '{\\'attributes\\': {\\'choices\\': [\\'b\\', \\'NaN\\']}}'}\n"              \
    "{'op_code': 7, 'trial_id': " #trial ", 'step': 1, 'intermediate_value': NaN}\n"               \
    "{'op_code': 6, 'trial_id': " #trial ", " ending "}\n"

TEST(an_optuna_journal_is_replayed) {
    static const char *const lines[] = {
        CREATE_STUDY("first", 2),
        CREATE_STUDY("first", 2),
        CREATE_STUDY("second", 1),
        RUN_TRIAL(0, 0, 0.1, "'state': 1, 'values': [7]"),
        RUN_TRIAL(1, 1, 0.2, "'state': 1, 'values': [3]"),
        "{'op_code': 6, 'trial_id': 1, 'state': 3, 'values': null}\n",
        RUN_TRIAL(1, 2, 0.3, "'state': 3, 'values': null"),
        RUN_TRIAL(1, 3, 0.4, "'state': 1, 'values': [-Infinity]"),
        RUN_TRIAL(1, 4, 0.5, "'state': 0, 'values': null"),
        "{'op_code': 4, 'stud",
    };
    char *journal;
    size_t length;
    FILE *out = text_stream(&journal, &length);
    for (int i = 0; i < COUNT_OF(lines); i++) {
        fputs(lines[i], out);
    }
    fclose(out);
    write_json("journal.log", journal);
    free(journal);
    assert_string_equal(warm_start(STAGED_EXPERIMENT ", 'name': 'second'", "journal.log"),
                        "complete 0.2 1 3;failed 0.3 1 -;");
    assert_contains(warm_start(STAGED_EXPERIMENT, "journal.log"), "first or second");
    assert_contains(warm_start(STAGED_EXPERIMENT ", 'name': 'first'", "journal.log"), "other way");
}

TEST(a_store_supplies_the_settings_that_it_held_fixed) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT ", 'model': {'type': 'function', 'epochs': 5}");
    staged_trial(&search, "{'x': 0.5, 'kind': 'a'}", TRIAL_COMPLETE, "{'loss': 2}");
    staged_trial(&search, "{'x': 0, 'kind': 'a'}", TRIAL_COMPLETE, "{'loss': 1}");
    staged_close(&search);
    assert_string_equal(warm_start("'space': {'epochs': {'type': 'int', 'low': 1, 'high': 9},"
                                   " 'x': {'type': 'float', 'low': 0.1, 'high': 1, 'log': true}},"
                                   "'objectives': {'loss': 'minimize'}",
                                   STAGED_STORE),
                        "complete 5 0.5 2;");
}

TEST(a_file_that_does_not_fit_says_why) {
    static const char *const cases[][2] = {
        {"p:x,objective\n0.5,1.0\n", "no column p:kind"},
        {"p:x,p:kind,objective_0,objective_1\n0.5,a,1.0,2.0\n", "another number of objectives"},
        {"p:x,p:kind,objective\nhalf,a,1.0\n", "line 2"},
        {"p:x,p:kind,objective,m:loss\n0.5,a,**F**,1.0\n", "line 2"},
        {"p:x,p:kind,objective\n0.5,z,1.0\n", "none of its 1 trials fits"},
        {"x,y\n1,2\n", "no column kind"},
        {"a,b\n1,2\n", "expected a store, an Optuna storage, or a CSV file"},
        {"x,kind,value\n1,a,2\n", "no column loss for the objective"},
        {"x,kind,loss,state\n1,a,2,good\n", "line 2: the state"},
        {"{\"model\": {}}\n", "line 1: expected an operation"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("earlier", cases[i][0]);
        assert_contains(warm_start(STAGED_EXPERIMENT, "earlier"), cases[i][1]);
    }
    assert_contains(warm_start(STAGED_EXPERIMENT, "missing"), "No such file");
    staged_plain_sql("CREATE TABLE studies (study_id)");
    assert_contains(warm_start(STAGED_EXPERIMENT, STAGED_STORE), "an SQLite database, but not");
    staged_plain_sql("CREATE TABLE trial_params (trial_id)");
    assert_contains(warm_start(STAGED_EXPERIMENT, STAGED_STORE), "optuna storage upgrade");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_format_carries_the_same_history),
        scratch_test(deephyper_objectives_are_turned_back_however_the_file_was_saved),
        scratch_test(a_plain_table_is_read_however_it_was_saved),
        scratch_test(an_optuna_journal_is_replayed),
        scratch_test(a_store_supplies_the_settings_that_it_held_fixed),
        scratch_test(a_file_that_does_not_fit_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
