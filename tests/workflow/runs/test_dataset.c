#include "tests/support/testing.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "model/workflow/runs/dataset.h"
#include "model/workflow/runs/run_image.h"
#include "model/workflow/runs/run_reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKFLOW "'workflows': [{'dag': 'dag.json', 'runs': ['*/*.csv']}]"
#define FEATURES "'features': ['type', 'Ready', 'runtime', 'kickstart_executables_cpu_time']"
#define HEADER ",type,ready,runtime,kickstart_executables_cpu_time\n"
#define FIRST_ROW "create_dir_w-20210101T000000Z_0,auxiliary,1600000001.0,4,-1\n"
#define LAST_ROW "work,compute,1600000004.0,,2.5\n"

static Error error;

static Dataset *load(const char *keys) {
    char *text = text_format("{%s}", keys);
    cJSON *data = test_json(text);
    Dataset *dataset = dataset_load(data, true, &error);
    cJSON_Delete(data);
    free(text);
    return dataset;
}

static const char *refusal(const char *keys) {
    assert_null(load(keys));
    assert_int_equal(error.kind, ERROR_USAGE);
    return error.message;
}

static void write_workflow(void) {
    setenv("WFHPS_CACHE", "cache", true);
    write_json("dag.json", "{'create_dir_w-20190325052200_0': ['work', 'work']}");
    write_text("normal/a.csv", HEADER LAST_ROW FIRST_ROW);
    write_text("loss_1.0/a.csv", HEADER FIRST_ROW LAST_ROW);
    write_text("cpu_2/a.csv", HEADER FIRST_ROW LAST_ROW);
}

TEST(features_and_folder_labels_are_read) {
    write_workflow();
    Dataset *dataset = load(WORKFLOW "," FEATURES);
    assert_ok(dataset, &error);
    assert_string_equal(dataset->description, "3 runs of 2 jobs");
    assert_string_equal(dataset->workflows->name, "dag");
    assert_int_equal(dataset->workflows->dag->edge_count, 1);
    assert_string_equal(dataset->class_names[2], "loss");
    static const float expected[] = {1, 0, 0, 0, 4, 0, 0, 1, 0, 3, 0, 2.5F};
    static const int labels[] = {1, 2, 0};
    for (int i = 0; i < 3; i++) {
        const WorkflowRun *run = &dataset->workflows->runs[i];
        assert_memory_equal(run->features, expected, sizeof expected);
        assert_int_equal(run->label, labels[i]);
        assert_int_equal(run->job_labels[0], labels[i]);
    }
    dataset_free(dataset);
}

TEST(a_label_column_wins_and_columns_may_move) {
    write_workflow();
    write_text("flat/a.csv",
               "Anomaly Type;runtime;extra;\nNone;1;x;create_dir_w_0\nHDD_5;2,5;;work\n");
    write_text("normal/b.csv",
               "index,job,anomaly_type,runtime\n0,work,cpu_3,1\n1,create_dir_w_0,,1\n");
    Dataset *dataset = load(WORKFLOW ", 'features': ['runtime']");
    assert_ok(dataset, &error);
    assert_int_equal(dataset->workflows->run_count, 5);
    const WorkflowRun *flat = &dataset->workflows->runs[1];
    assert_string_equal(dataset->class_names[flat->label], "hdd");
    assert_int_equal(flat->job_labels[0], CLASS_NORMAL);
    assert_int_equal(flat->job_labels[1], flat->label);
    assert_close(flat->features[1], 2.5, 0);
    const WorkflowRun *runs = dataset->workflows->runs;
    assert_int_equal(runs[4].label, runs[0].label);
    assert_int_not_equal(runs[4].stratum, runs[0].stratum);
    dataset_free(dataset);
}

TEST(filters_keep_normal_runs_and_the_chosen_faults) {
    write_workflow();
    static const char *const filters[] = {
        WORKFLOW "," FEATURES ", 'categories': ['Loss']",
        WORKFLOW "," FEATURES ", 'levels': ['loss_1']",
        WORKFLOW "," FEATURES ", 'levels': ['1', '2'], 'categories': ['loss']",
    };
    for (int i = 0; i < COUNT_OF(filters); i++) {
        Dataset *dataset = load(filters[i]);
        assert_ok(dataset, &error);
        assert_int_equal(dataset->workflows->run_count, 2);
        assert_int_equal(dataset->class_count, 2);
        assert_string_equal(dataset->class_names[1], "loss");
        dataset_free(dataset);
    }
    assert_contains(refusal(WORKFLOW "," FEATURES ", 'levels': ['cpu_9']"),
                    "\"cpu_9\" matches no run: their labels are normal, cpu_2 or loss_1");
    assert_contains(refusal(WORKFLOW "," FEATURES ", 'categories': ['normal']"),
                    "every chosen run");
}

TEST(unusable_runs_are_counted_with_a_cause) {
    static const char *const cases[][3] = {
        {"cpu_2/b.csv", ",type,runtime\nwork,compute,1\n",
         "line 1: the header lacks the columns ready and kickstart_executables_cpu_time"},
        {"cpu_2/b.csv", HEADER LAST_ROW LAST_ROW "other,compute,1,1,1\n",
         "its 3 jobs do not match the DAG's 2; missing: create_dir_w-20190325052200_0; not in the "
         "DAG: other; repeated: work"},
        {"cpu_2/b.csv", HEADER FIRST_ROW "work,compute,1,soon,1\n", "line 3: runtime is \"soon\""},
        {"cpu_2/b.csv", HEADER FIRST_ROW "work,compute,1,inf,1\n", "beyond the limit"},
        {"cpu_2/b.csv", HEADER FIRST_ROW "work,compute,1.6E+09,1,1\n", "has been rounded"},
        {"cpu_2/b.csv", HEADER FIRST_ROW "work,gpu,1,1,1\n", "type is \"gpu\""},
        {"cpu_2/b.csv", HEADER FIRST_ROW "work,comp", "line 3: the row has 2 cells"},
        {"cpu_2/b.csv", HEADER, "has no rows"},
        {"my_runs/b.csv", HEADER FIRST_ROW LAST_ROW, "no label"},
    };
    write_workflow();
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text(cases[i][0], cases[i][1]);
        Dataset *dataset = load(WORKFLOW "," FEATURES);
        assert_ok(dataset, &error);
        const ImageHeader *header = dataset->workflows->image->header;
        assert_int_equal(header->run_count, 3);
        assert_int_equal(header->skipped_count, 1);
        assert_contains(header->first_skipped.message, cases[i][0]);
        assert_contains(header->first_skipped.message, cases[i][2]);
        dataset_free(dataset);
        remove(cases[i][0]);
    }
    assert_contains(refusal(WORKFLOW ", 'features': ['default', 'submit']"),
                    "none of the 3 runs of dag can be used");
}

TEST(the_default_columns_are_those_that_the_runs_have) {
    write_workflow();
    Dataset *named = load(WORKFLOW "," FEATURES);
    Dataset *dataset = load(WORKFLOW);
    assert_ok(named && dataset, &error);
    assert_true(dataset->fingerprint == named->fingerprint);
    dataset_free(named);
    dataset_free(dataset);
}

TEST(bad_settings_are_refused) {
    assert_contains(refusal("'features': ['default', 'Anomaly Type']"), "it is the label");
    assert_contains(refusal("'features': ['kickstart_hostname']"), "gives the label away");
    assert_contains(refusal("'features': ['runtme']"), "runtime");
    assert_contains(refusal(WORKFLOW ", 'simulate': {}"), "either simulate");
    assert_contains(refusal("'simulate': {'faults': ['cpu_4']}"), "data.simulate.faults");
    assert_contains(refusal("'simulate': {'jobs': 100000, 'runs': 1000}"), "over the limit");
}

TEST(bad_dags_are_refused) {
    static const char *const cases[][2] = {
        {"{'a': ['b'], 'b': ['c'], 'c': ['b', 'd']}", "through a cycle"},
        {"{'a': ['a']}", "\"a\" depends on itself"},
        {"{'a': [1]}", "\"a\" has no list of names"},
        {"{'a': 'b'}", "\"a\" has no list of names"},
        {"{}", "at least one job"},
        {"{'a': ['']}", "name must have"},
        {"{\n'a': [],}", "line 2"},
        {"{'cleanup_20190325052200': ['cleanup_20190325052201']}", "only in their date stamps"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_json("dag.json", cases[i][0]);
        assert_contains(refusal(WORKFLOW), cases[i][1]);
    }
    char *commas = memory_new(2 * DAG_MAX_EDGES + 1, 1);
    write_text("dag.json", memset(commas, ',', 2 * (size_t)DAG_MAX_EDGES));
    assert_contains(refusal(WORKFLOW), "more than the limit");
    free(commas);
}

TEST(a_job_is_found_under_any_stamps_or_none) {
    cJSON *json = test_json("{'cleanup_a-20200610T041238Z_b-20190325052200_0': ['=sum']}");
    Dag *dag = dag_from_json(json, &error);
    assert_ok(dag, &error);
    assert_string_equal(dag->keys[1], "cleanup_a_b_0");
    assert_int_equal(dag_find(dag, "cleanup_a_b_0"), 1);
    assert_int_equal(dag_find(dag, "cleanup_a-20240101T000000+0100_b-20240101000000_0"), 1);
    assert_int_equal(dag_find(dag, "cleanup_a_b_1"), -1);
    assert_int_equal(dag_find(dag, "'=sum"), 0);
    dag_free(dag);
    cJSON_Delete(json);
}

TEST(new_runs_find_their_dag_without_labels) {
    write_workflow();
    write_json("other.json", "{'x': ['y']}");
    Dag *dags[] = {dag_read("other.json", &error), dag_read("dag.json", &error)};
    cJSON *names = test_json("['runtime']");
    Columns *columns = columns_from_json(names, &error);
    RunReader *reader = run_reader_new((const Dag *const *)dags, 2, columns);
    write_text("new.csv", HEADER FIRST_ROW LAST_ROW);
    NewRun run;
    assert_ok(run_reader_read(reader, "new.csv", &run, &error), &error);
    assert_int_equal(run.dag, 1);
    assert_close(run.features[0], 4, 0);
    write_text("new.csv", HEADER FIRST_ROW);
    assert_false(run_reader_read(reader, "new.csv", &run, &error));
    assert_contains(error.message, "missing: work");
    run_reader_free(reader);
    columns_free(columns);
    cJSON_Delete(names);
    dag_free(dags[0]);
    dag_free(dags[1]);
}

// Files that have only just changed are not cached, so this waits until they are.
static uint64_t cached_fingerprint(void) {
    for (double deadline = clock_monotonic() + 30; clock_monotonic() < deadline;) {
        Dataset *dataset = load(WORKFLOW "," FEATURES);
        uint64_t fingerprint =
            dataset && dataset->workflows->image->mapped ? dataset->fingerprint : 0;
        dataset_free(dataset);
        if (fingerprint) {
            return fingerprint;
        }
        clock_sleep(0.01);
    }
    return 0;
}

static void damage_cache(long offset_from_end) {
    PathList files = {0};
    assert_ok(path_list_glob(&files, "cache/*.runs", &error), &error);
    assert_int_equal(files.count, 1);
    FILE *file = fopen(files.paths[0], "r+");
    assert_non_null(file);
    fseek(file, -offset_from_end, SEEK_END);
    fputc('!', file);
    fclose(file);
    path_list_free(&files);
}

TEST(the_cache_notices_changes_and_damage) {
    write_workflow();
    uint64_t first = cached_fingerprint();
    assert_true(first != 0);
    for (long offset = 0; offset < 600; offset += 23) {
        damage_cache(offset);
        assert_true(cached_fingerprint() == first);
    }
    write_text("cpu_2/a.csv", HEADER FIRST_ROW "work,compute,1600000004.0,,2.6\n");
    assert_true(cached_fingerprint() != first);
    write_workflow();
    assert_int_equal(rename("cpu_2/a.csv", "cpu_2/renamed.csv"), 0);
    assert_true(cached_fingerprint() == first);
    assert_int_equal(rename("cpu_2", "hdd_2"), 0);
    assert_true(cached_fingerprint() != first);
}

TEST(the_cache_is_optional_and_safe_in_a_crowd) {
    enum { CROWD = 64 };
    write_workflow();
    uint64_t expected = cached_fingerprint();
    setenv("WFHPS_CACHE", "dag.json/unwritable", true);
    Dataset *dataset = load(WORKFLOW "," FEATURES);
    assert_ok(dataset, &error);
    assert_true(dataset->fingerprint == expected);
    dataset_free(dataset);
    setenv("WFHPS_CACHE", "fresh", true);
    for (int i = 0; i < CROWD; i++) {
        if (fork() == 0) {
            _exit(cached_fingerprint() != expected);
        }
    }
    for (int i = 0; i < CROWD; i++) {
        int status;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
}

TEST(runs_are_simulated_by_default) {
    Dataset *dataset = load("");
    assert_ok(dataset, &error);
    assert_string_equal(dataset->description, "400 simulated runs of 38 jobs");
    assert_int_equal(dataset->columns->feature_count, 22);
    int counts[4] = {0};
    assert_int_equal(dataset->class_count, 4);
    for (int i = 0; i < 400; i++) {
        counts[dataset->workflows->runs[i].label]++;
    }
    assert_memory_equal(counts, ((int[]){160, 80, 80, 80}), sizeof counts);
    dataset_free(dataset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(features_and_folder_labels_are_read),
        scratch_test(a_label_column_wins_and_columns_may_move),
        scratch_test(filters_keep_normal_runs_and_the_chosen_faults),
        scratch_test(unusable_runs_are_counted_with_a_cause),
        scratch_test(the_default_columns_are_those_that_the_runs_have),
        scratch_test(bad_settings_are_refused),
        scratch_test(bad_dags_are_refused),
        cmocka_unit_test(a_job_is_found_under_any_stamps_or_none),
        scratch_test(new_runs_find_their_dag_without_labels),
        scratch_test(the_cache_notices_changes_and_damage),
        scratch_test(the_cache_is_optional_and_safe_in_a_crowd),
        cmocka_unit_test(runs_are_simulated_by_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
