// train and detect, as a user runs them, on simulated runs.
#include "common/base/json.h"
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <string.h>

// Sorts the runs into folders by cause, so that a verdict can be checked against its run's path.
static void simulate(const char *folder, const char *options) {
    shell_ok("wfhps simulate --scope run --faults cpu_3,loss_5 %s -o %s && cd %s && "
             "for cause in cpu loss; do mkdir $cause && mv $(grep -l ,${cause}_[35], runs/*) "
             "$cause; done"
             " && mv runs normal",
             options, folder, folder);
}

// Every test shares one folder: two workflows to learn from, a search, and a model.
static int prepare(void **state) {
    int status = scratch_enter(state);
    simulate("small", "--jobs 12 --runs 100");
    simulate("large", "--jobs 16 --runs 60");
    simulate("new", "--jobs 12 --runs 20 --seed 2");
    write_json("search.json",
               "{'model': {'type': 'gcn', 'hidden_size': 16, 'epochs': 15, 'batch_size': 8},"
               " 'data': {'workflows': [{'dag': 'small/dag.json', 'runs': 'small/*/*.csv'}]},"
               " 'space': {'learning_rate': {'type': 'float', 'low': 0.003, 'high': 0.02}},"
               " 'objectives': {'loss': 'minimize'}, 'search': {'trials': 4}}");
    shell_ok("wfhps search search.json --workers 2");
    shell_ok("wfhps train search.json --from search.db -o jobs.model");
    return status;
}

static cJSON *json_of(const char *text) {
    Error error;
    cJSON *json = json_parse(text, strlen(text), &error);
    assert_ok(json, &error);
    return json;
}

static double first_number(const char *rows, const char *column) {
    cJSON *json = json_of(rows);
    double value = cJSON_GetNumberValue(json_get(json->child, column));
    cJSON_Delete(json);
    return value;
}

static int count_lines(const char *text) {
    int count = 0;
    for (; *text != '\0'; text++) {
        count += *text == '\n';
    }
    return count;
}

// The share of the rows whose verdict and cause are those that the run's folder names.
static double share_correct(const char *rows) {
    cJSON *json = json_of(rows);
    double correct = 0;
    const cJSON *row;
    cJSON_ArrayForEach(row, json) {
        const char *cause = cJSON_GetStringValue(json_get(row, "cause"));
        const char *folder = strchr(json_get(row, "run")->valuestring, '/') + 1;
        assert_string_equal(json_get(row, "verdict")->valuestring, cause ? "anomalous" : "normal");
        correct += strncmp(folder, cause ? cause : "normal", 3) == 0;
    }
    double share = correct / cJSON_GetArraySize(json);
    cJSON_Delete(json);
    return share;
}

static void assert_refused(ShellResult result, int status, const char *reason) {
    assert_contains(result.err, reason);
    assert_int_equal(result.status, status);
}

TEST(a_trial_is_reproduced_exactly) {
    double stored = first_number(
        shell_ok("wfhps query search.db 'select loss from results where trial = 3' --format json"),
        "loss");
    ShellResult result = shell_run("wfhps train search.json --from search.db --trial 3 --threads 2"
                                   " --format jsonl | grep loss | sed 's/.*/[&]/'");
    assert_contains(result.err, "Reproduced");
    assert_close(first_number(result.out, "validation"), stored, 0);

    result = shell_run("wfhps train search.json --from search.db --trial 3 --set model.epochs=2");
    assert_contains(result.err, "model.epochs");
    assert_contains(result.err, "but now gives");
}

TEST(repeats_side_by_side_give_the_same_figures_and_model) {
    const char *train = "wfhps train search.json --repeats 3 --set model.epochs=4 --format json";
    shell_ok("%s --threads 1 -o alone.model >alone.json", train);
    shell_ok("%s --threads 2 -o shared.model | cmp - alone.json", train);
    shell_ok("cmp alone.model shared.model");
    assert_refused(shell_run("%s --threads 2 --set model.decoupled_decay=100"
                             " --set model.learning_rate=10 --set model.keep=last",
                             train),
                   1, "diverged");
}

TEST(repeats_give_a_spread_and_a_confusion_matrix) {
    const char *rows = shell_ok("wfhps train search.json --repeats 2 --format json");
    assert_true(first_number(rows, "mean") > first_number(rows, "baseline") + 0.1);
    assert_true(first_number(shell_ok("wfhps train search.json --repeats 2 --format jsonl | "
                                      "grep loss | sed 's/.*/[&]/'"),
                             "std") > 0);
    rows = shell_ok("wfhps train search.json --set model.level=graph --set model.classes=multi"
                    " --confusion --format csv");
    assert_contains(rows, "actual,predicted_normal,predicted_cpu,predicted_loss\n");
    assert_int_equal(count_lines(rows), 4);
}

TEST(the_top_trials_are_retrained_and_a_poor_one_loses) {
    shell_ok("wfhps search search.json --store two.db --workers 1 --set search.trials=2"
             " --set space.learning_rate.low=1e-9"
             " --set 'search.initial=[{\"learning_rate\": 1e-9}, {\"learning_rate\": 0.01}]'");
    ShellResult result = shell_run("wfhps train search.json --from two.db --top 5 --repeats 2");
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "Trial 1: validation loss");
    assert_contains(result.err, "Training trial 2:");
}

TEST(train_refuses_bad_requests_before_training) {
    assert_refused(shell_run("wfhps train search.json --trial 1"), 2, "need --from");
    assert_refused(shell_run("wfhps train search.json --repeats 0"), 2, "--repeats");
    assert_refused(shell_run("wfhps train search.json --from search.db --trial 99"), 2, "99");
    assert_refused(shell_run("wfhps train search.json --from search.db -o ./search.db"), 2,
                   "overwrite");
    assert_refused(
        shell_run("wfhps train search.json --set model.level=graph --set model.split=job"), 2,
        "model.split");
    ShellResult result = shell_run("wfhps train search.json -o missing/model");
    assert_contains(result.err, "missing/model");
    assert_null(strstr(result.err, "Trained"));
}

TEST(detect_names_the_cause_of_new_faults) {
    assert_true(share_correct(shell_ok("wfhps detect jobs.model new/*/*.csv --format json")) > 0.9);
    assert_int_equal(count_lines(shell_ok("wfhps detect jobs.model new/*/*.csv --format jsonl")),
                     20 * 12);
    assert_int_equal(count_lines(shell_ok("wfhps detect jobs.model new/*/*.csv --format jsonl"
                                          " --per-run --anomalous --threshold 0")),
                     20);
    shell_ok("wfhps train search.json --set 'model={\"type\": \"forest\", \"level\": \"graph\"}'"
             " --set 'space={}' -o forest.model");
    assert_true(share_correct(shell_ok("wfhps detect forest.model new/*/*.csv --format json")) >
                0.9);
    assert_refused(shell_run("wfhps detect forest.model large/*/*.csv --dag large/dag.json"), 2,
                   "flatten");
}

TEST(one_model_judges_a_workflow_that_it_never_saw) {
    shell_ok("wfhps train search.json --set model.level=graph -o both.model --set 'data.workflows=["
             "{\"dag\": \"small/dag.json\", \"runs\": \"small/*/*.csv\", \"name\": \"small\"},"
             "{\"dag\": \"large/dag.json\", \"runs\": \"large/*/*.csv\", \"name\": \"large\"}]'");
    assert_true(share_correct(shell_ok(
                    "wfhps detect both.model new/*/*.csv large/*/*.csv --format json")) > 0.9);
    simulate("other", "--jobs 24 --runs 40 --seed 3");
    const char *detect = "wfhps detect both.model other/*/*.csv --dag other/dag.json --format json";
    assert_true(share_correct(shell_ok("%s --baseline 'other/normal/*.csv'", detect)) > 0.85);
    const char *own =
        "wfhps detect jobs.model other/normal/*.csv --dag other/dag.json --format jsonl";
    int jobs = count_lines(shell_ok("%s", own));
    assert_true(count_lines(shell_ok("%s --anomalous --baseline 'other/normal/*.csv'", own)) <=
                jobs / 10);
    assert_refused(shell_run("%s", detect), 0, "--baseline");
    assert_refused(shell_run("%s --baseline '*/normal/*.csv'", detect), 2, "different workflows");
}

TEST(a_run_that_does_not_fit_is_named_and_the_rest_are_judged) {
    shell_ok("cp $(ls new/normal/*.csv | head -1) good.csv && grep -v ^cleanup good.csv > short.csv"
             " && sed '1s/,runtime,/,duration,/' good.csv > renamed.csv");
    ShellResult result =
        shell_run("wfhps detect jobs.model short.csv good.csv renamed.csv --format jsonl");
    assert_refused(result, 1, "2 of 3 runs");
    assert_contains(result.err, "cleanup");
    assert_contains(result.err, "runtime");
    assert_int_equal(count_lines(result.out), 12);
}

TEST(a_truncated_or_foreign_model_is_refused) {
    shell_ok("head -c -100 jobs.model > cut.model");
    assert_refused(shell_run("wfhps detect cut.model new/*/*.csv"), 1, "cut.model: truncated");
    assert_refused(shell_run("wfhps detect search.db new/*/*.csv"), 1, "not a model file");
}

static void write_days(const char *label, const char *days) {
    shell_ok("mkdir -p days/%s && cd days/%s && for day in %s; do for run in 1 2 3; do "
             "printf ',runtime\\na,9\\n' >day$day-$run.csv; done; done",
             label, label, days);
}

static const char *train_on_days(const char *split) {
    return shell_ok("wfhps train days/e.json --set model.split=%s 2>&1", split);
}

TEST(train_warns_where_groups_make_its_figures_doubtful) {
    write_json("days/dag.json", "{'a': []}");
    write_json("days/e.json",
               "{'model': {'type': 'forest', 'trees': 2, 'folds': 2}, 'data': {"
               "'group': 'day(.)-', 'workflows': [{'dag': 'dag.json', 'runs': '*/*.csv'}]}}");
    write_days("normal", "1 2 3");
    write_days("cpu_2", "7 8 9");
    assert_contains(train_on_days("run"), "the labels coincide with the 6 groups");
    assert_contains(train_on_days("group"), "only one group");
    write_days("normal", "4 5");
    assert_null(strstr(train_on_days("group"), "warning"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trial_is_reproduced_exactly),
        cmocka_unit_test(repeats_side_by_side_give_the_same_figures_and_model),
        cmocka_unit_test(repeats_give_a_spread_and_a_confusion_matrix),
        cmocka_unit_test(the_top_trials_are_retrained_and_a_poor_one_loses),
        cmocka_unit_test(train_refuses_bad_requests_before_training),
        cmocka_unit_test(detect_names_the_cause_of_new_faults),
        cmocka_unit_test(one_model_judges_a_workflow_that_it_never_saw),
        cmocka_unit_test(a_run_that_does_not_fit_is_named_and_the_rest_are_judged),
        cmocka_unit_test(a_truncated_or_foreign_model_is_refused),
        cmocka_unit_test(train_warns_where_groups_make_its_figures_doubtful),
    };
    return cmocka_run_group_tests(tests, prepare, scratch_leave);
}
