#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/support/testing.h"

#include <stdlib.h>

static const char *const level_names[] = {"node", "graph", NULL};
static const char *const metric_names[] = {"accuracy", "roc_auc", NULL};
static const Setting model_settings[] = {
    {.name = "level", .type = SETTING_CHOICE, .choices = level_names, .flags = SETTING_FIXED},
    {.name = "epochs", .type = SETTING_INT, .low = 1, .high = 1000},
    {.name = "dropout", .type = SETTING_FLOAT, .low = 0, .high = 0.9},
    {.name = "threads", .type = SETTING_INT, .low = 1, .high = 8, .flags = SETTING_NEUTRAL},
    {0},
};
static const Setting workflow_settings[] = {
    {.name = "dag", .type = SETTING_PATH, .flags = SETTING_REQUIRED},
    {.name = "runs", .type = SETTING_PATTERNS},
    {0},
};
static const Setting data_settings[] = {
    {.name = "workflows", .type = SETTING_OBJECTS, .members = workflow_settings},
    {0},
};
static const ModelType toy = {
    .name = "toy", .settings = model_settings, .data = data_settings, .metrics = metric_names};
static const ModelType *const types[] = {&toy, NULL};

static Experiment *load(const char *const *overrides, Error *error) {
    write_json("a [1]/tune.json",
               "{'model': {'type': 'Toy', 'level': 'GRAPH', 'epochs': 5, 'threads': 2},"
               " 'data': {'root': 'traces', 'workflows': [{'dag': 'd.json', 'runs': '*.csv'}]},"
               " 'space': {'dropout': {'type': 'float', 'low': 0, 'high': 0.5}},"
               " 'objectives': {'accuracy': 'maximize', 'seconds': 'minimize'},"
               " 'search': {'time': '01:30:00'}}");
    return experiment_load("a [1]/tune.json", overrides, types, error);
}

static const cJSON *workflow_key(const Experiment *experiment, const char *key) {
    return json_get(json_get(experiment->data, "workflows")->child, key);
}

TEST(a_file_gets_its_defaults_and_absolute_paths) {
    Error error;
    Experiment *experiment = load(NULL, &error);
    assert_ok(experiment, &error);
    assert_string_equal(experiment->name, "tune");
    assert_close(experiment->search.time, 5400, 0);
    assert_int_equal(experiment->search.trials, 0);
    assert_true(experiment->goals.objectives[0].maximize);
    assert_false(experiment->goals.objectives[1].maximize);
    assert_contains(workflow_key(experiment, "dag")->valuestring, "/a [1]/traces/d.json");

    write_text("a [1]/traces/run.csv", "");
    PathList runs = {0};
    assert_ok(path_list_glob(&runs, workflow_key(experiment, "runs")->child->valuestring, &error),
              &error);
    assert_int_equal(runs.count, 1);
    path_list_free(&runs);
    experiment_free(experiment);
}

TEST(overridden_paths_start_at_the_working_folder) {
    Error error;
    const char *const overrides[] = {"data.root=elsewhere", "data.workflows.0.dag=my.json", NULL};
    Experiment *experiment = load(overrides, &error);
    assert_ok(experiment, &error);
    char *dag = path_resolve(NULL, "my.json");
    char *runs = path_resolve(NULL, "elsewhere/*.csv");
    assert_string_equal(workflow_key(experiment, "dag")->valuestring, dag);
    assert_string_equal(workflow_key(experiment, "runs")->child->valuestring, runs);
    free(dag);
    free(runs);
    experiment_free(experiment);
}

TEST(an_override_moves_a_setting_between_model_and_space) {
    Error error;
    const char *const overrides[] = {"model.dropout=0.2",
                                     "space.epochs={\"type\": \"int\", \"low\": 1, \"high\": 9}",
                                     "search.time=null", NULL};
    Experiment *experiment = load(overrides, &error);
    assert_ok(experiment, &error);
    assert_int_equal(experiment->space.count, 1);
    assert_int_equal(space_find(&experiment->space, "epochs"), 0);
    assert_null(json_get(experiment->model, "epochs"));
    assert_int_equal(experiment->search.trials, 100);
    experiment_free(experiment);
}

TEST(a_saved_experiment_comes_back_the_same) {
    Error error;
    Experiment *experiment = load(NULL, &error);
    assert_ok(experiment, &error);
    char *saved = experiment_save(experiment);
    Experiment *restored = experiment_restore(saved, types, &error);
    assert_ok(restored, &error);
    assert_true(json_equal(experiment->json, restored->json));
    assert_string_equal(restored->folder, experiment->folder);

    cJSON *identity = experiment_identity(restored);
    cJSON *expected =
        test_json("{'seed': 1, 'model.type': 'toy', 'model.level': 'graph', 'model.epochs': 5}");
    assert_true(json_equal(identity, expected));
    cJSON_Delete(expected);
    cJSON_Delete(identity);
    experiment_free(restored);
    experiment_free(experiment);
    free(saved);
}

TEST(mistakes_name_the_file_and_the_key) {
    static const char *const cases[][2] = {
        {"serach.trials=5", "serach: unknown key \"serach\"; did you mean \"search\"?"},
        {"search.trials=2.5", "search.trials: expected a whole number, not 2.5"},
        {"search.trials=0", "search.trials: expected a whole number from 1 to"},
        {"search.time=soon", "search.time: expected a duration"},
        {"search.surrogate=forrest", "did you mean \"forest\"?"},
        {"search=5", "search: expected an object, not 5"},
        {"model.type=cnn", "model.type: unknown value \"cnn\"; expected toy"},
        {"model.Epochs=3", "model.Epochs: unknown key \"Epochs\"; did you mean \"epochs\"?"},
        {"data.workflows.0.dag=null", "data.workflows.0.dag: missing"},
        {"data.workflows.7.dag=x", "\"7\" is neither a key"},
        {"space.dropout.low=0.6", "space.dropout: the range is empty"},
        {"space.dropout.log=true", "space.dropout: a log range must stay above zero"},
        {"space.dropout.high=2", "space.dropout: expected a number from 0 to 0.9, not 2"},
        {"space.dropout.type=int", "space.dropout: an int needs whole numbers"},
        {"space.dropout.when={\"dropout\": [0]}", "space.dropout.when: \"dropout\" must be"},
        {"space.epochs={\"type\": \"float\", \"low\": 1, \"high\": 2}", "takes a whole number"},
        {"space.epochs={\"type\": \"ordinal\", \"values\": [1, 1]}", "no repeats"},
        {"space.epochs={\"type\": \"ordinal\", \"values\": [1], \"when\": {\"epochs\": 1}}",
         "form a cycle"},
        {"space.level={\"type\": \"categorical\", \"values\": [\"node\"]}", "cannot be searched"},
        {"space.droput={\"type\": \"int\", \"low\": 0, \"high\": 1}", "did you mean \"dropout\"?"},
        {"objectives.auc_roc=maximize", "objectives.auc_roc: unknown metric"},
        {"objectives.accuracy=up", "expected minimize or maximize"},
        {"constraints.accuracy={}", "constraints.accuracy: expected \"min\", \"max\" or both"},
        {"search.initial={\"dropout\": 0.7}", "search.initial.0: dropout: 0.7 is outside"},
        {"name=a/b", "name: must not"},
        {"seed", "--set seed: expected KEY.PATH=VALUE"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        const char *const overrides[] = {cases[i][0], NULL};
        assert_null(load(overrides, &error));
        assert_int_equal(error.kind, ERROR_USAGE);
        assert_true(text_starts_with(error.message, "a [1]/tune.json: "));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_file_gets_its_defaults_and_absolute_paths),
        scratch_test(overridden_paths_start_at_the_working_folder),
        scratch_test(an_override_moves_a_setting_between_model_and_space),
        scratch_test(a_saved_experiment_comes_back_the_same),
        scratch_test(mistakes_name_the_file_and_the_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
