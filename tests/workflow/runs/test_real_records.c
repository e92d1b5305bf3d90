// Checks what is read of real Pegasus and WfFormat runs against their own logs and JSON.
#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "model/workflow/runs/formats/recorded_run.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static RecordedRun read_run(const char *path) {
    RecordedRun run;
    Error error;
    assert_ok(recorded_run_read(&run, path, &error), &error);
    return run;
}

static int field_of_event(const char *event) {
    static const char *const events[FIELD_COUNT][2] = {
        [FIELD_PRE_SCRIPT_START] = {"PRE_SCRIPT_STARTED"},
        [FIELD_PRE_SCRIPT_END] = {"PRE_SCRIPT_SUCCESS"},
        [FIELD_SUBMIT] = {"SUBMIT"},
        [FIELD_EXECUTE_START] = {"EXECUTE"},
        [FIELD_EXECUTE_END] = {"JOB_SUCCESS", "JOB_FAILURE"},
        [FIELD_POST_SCRIPT_START] = {"POST_SCRIPT_STARTED"},
        [FIELD_POST_SCRIPT_END] = {"POST_SCRIPT_SUCCESS", "POST_SCRIPT_FAILURE"},
    };
    for (int i = 0; i < 2 * FIELD_COUNT; i++) {
        if (events[i / 2][i % 2] && text_equal(event, events[i / 2][i % 2])) {
            return i / 2;
        }
    }
    return -1;
}

// Returns how many times agree. The log covers the outermost workflow, and its last line counts.
static int compare_with_log(const RecordedRun *run, const char *folder) {
    char *path = text_format("%s/jobstate.log", folder);
    char *log = read_text(path);
    JobRecord *logged = memory_new(run->job_count, sizeof *logged);
    for (char *line = strtok(log, "\n"); line; line = strtok(NULL, "\n")) {
        char name[200], event[40];
        assert_int_equal(sscanf(line, "%*s %199s %39s", name, event), 2);
        if (field_of_event(event) >= 0) {
            assert_true(dag_find(run->dag, name) >= 0);
            logged[dag_find(run->dag, name)].fields[field_of_event(event)] = strtod(line, NULL);
        }
    }
    int agreed = 0;
    for (int job = 0; job < run->job_count; job++) {
        // The database is behind the log for a job whose post script still runs.
        bool is_logged = !strchr(run->dag->jobs[job], '/') && run->states[job] != JOB_RUNNING;
        for (int f = FIELD_PRE_SCRIPT_START; is_logged && f <= FIELD_POST_SCRIPT_END; f++) {
            assert_close(fmax(run->jobs[job].fields[f], 0), logged[job].fields[f], 0);
            agreed += logged[job].fields[f] > 0;
        }
    }
    free(logged);
    free(log);
    free(path);
    return agreed;
}

TEST(submit_directories_agree_with_their_logs) {
    static const struct {
        const char *folder;
        int jobs, times;
        const char *culprit;
    } samples[] = {
        {"pegasus/process_wf_success", 5, 25, NULL},
        {"pegasus/process_wf_failure", 5, 10, "ls_ID0000001"},
        {"pegasus/hierarchical_wf_success", 28, 50, NULL},
    };
    for (int i = 0; i < COUNT_OF(samples); i++) {
        const char *folder = real_data(samples[i].folder);
        RecordedRun run = read_run(folder);
        assert_int_equal(run.job_count, samples[i].jobs);
        assert_int_equal(compare_with_log(&run, folder), samples[i].times);
        assert_int_equal(job_states_culprit(run.states, run.dag),
                         samples[i].culprit ? dag_find(run.dag, samples[i].culprit) : -1);
        recorded_run_free(&run);
    }
}

static void compare_with_json(const RecordedRun *run, const cJSON *workflow) {
    const cJSON *tasks = json_get(json_get(workflow, "execution"), "tasks");
    assert_int_equal(run->job_count, cJSON_GetArraySize(tasks));
    const cJSON *task;
    cJSON_ArrayForEach(task, tasks) {
        const double *fields =
            run->jobs[dag_find(run->dag, json_get(task, "id")->valuestring)].fields;
        double runtime = json_get(task, "runtimeInSeconds")->valuedouble;
        double percent = cJSON_GetNumberValue(json_get(task, "avgCPU"));
        assert_close(fields[FIELD_RUNTIME], runtime, 0);
        assert_close(fmax(fields[FIELD_CPU_TIME], -1), fmax(runtime * percent / 100, -1), 1e-6);
    }
    tasks = json_get(json_get(workflow, "specification"), "tasks");
    cJSON_ArrayForEach(task, tasks) {
        const int *first =
            &run->dag->first_edges[dag_find(run->dag, json_get(task, "id")->valuestring)];
        assert_int_equal(first[1] - first[0], cJSON_GetArraySize(json_get(task, "children")));
    }
}

TEST(wfformat_files_agree_with_their_json) {
    char *pattern = text_format("%s/*.json", real_data("wfformat"));
    PathList files = {0};
    Error error;
    assert_ok(path_list_glob(&files, pattern, &error), &error);
    for (int i = 0; i < files.count; i++) {
        RecordedRun run = read_run(files.paths[i]);
        char *text = read_text(files.paths[i]);
        cJSON *json = cJSON_Parse(text);
        compare_with_json(&run, json_get(json, "workflow"));
        assert_true(run.started > 1e9);
        cJSON_Delete(json);
        free(text);
        recorded_run_free(&run);
    }
    path_list_free(&files);
    free(pattern);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(submit_directories_agree_with_their_logs),
        cmocka_unit_test(wfformat_files_agree_with_their_json),
    };
    real_data("pegasus");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
