// A Pegasus user's way, from submit directories without labels to verdicts.
#include "common/base/rng.h"
#include "common/base/text.h"
#include "tests/support/shell.h"
#include "tests/support/stampede_file.h"
#include "tests/support/testing.h"

#include <stdlib.h>
#include <string.h>

enum { WORKERS = 4, HISTORY = 24 };

typedef enum { RUN_NORMAL, RUN_SLOW, RUN_FAILED, RUN_SLOW_AND_GOING } RunKind;

// Whatever goes wrong, goes wrong with work_2.
static void write_run(const char *folder, int number, RunKind kind) {
    char *path = text_format("%s/run%04d/example-0.stampede.db", folder, number);
    sqlite3 *database = stampede_file_create(path);
    free(path);
    Rng rng = rng_make(1, number);
    stampede_file_run(database, "BEGIN");
    stampede_file_add_job(database, 1, "fetch", "stage-in-tx", NULL);
    int ready = stampede_file_add_success(database, "fetch", 1005, 10 + rng_below(&rng, 3));
    for (int i = 0; i < WORKERS; i++) {
        char name[16];
        snprintf(name, sizeof name, "work_%d", i);
        stampede_file_add_job(database, 1, name, "compute", "fetch");
        int busy = 100 + 20 * i + rng_below(&rng, 10);
        if (i == 2 && kind == RUN_FAILED) {
            stampede_file_add_attempt(database, name, "SUBMIT 1030 EXECUTE 1031 JOB_FAILURE 1040");
            continue;
        }
        int slowdown = i == 2 && kind != RUN_NORMAL ? 4 : 1;
        stampede_file_add_success(database, name, ready + 5, slowdown * busy + rng_below(&rng, 8));
        stampede_file_add_task(database, 1, busy);
    }
    stampede_file_add_job(database, 1, "tidy", "cleanup", "work_2");
    if (kind == RUN_NORMAL || kind == RUN_SLOW) {
        stampede_file_add_success(database, "tidy", kind == RUN_SLOW ? 1650 : 1200, 2);
    }
    if (kind != RUN_SLOW_AND_GOING) {
        stampede_file_end(database, 1, 2000);
    }
    stampede_file_run(database, "COMMIT");
    sqlite3_close(database);
}

// The history holds a slow and a failed run, as real ones do.
static int prepare(void **state) {
    int status = scratch_enter(state);
    for (int number = 1; number <= HISTORY; number++) {
        write_run("history", number,
                  number == 7   ? RUN_SLOW
                  : number == 9 ? RUN_FAILED
                                : RUN_NORMAL);
        write_run("later", 100 + number, RUN_NORMAL);
    }
    write_run("slow", 201, RUN_SLOW);
    write_run("failed", 202, RUN_FAILED);
    write_run("going", 203, RUN_SLOW_AND_GOING);
    write_json("e.json", "{'model': {'type': 'gcn'},"
                         " 'data': {'labels': 'none', 'workflows': [{'runs': 'history/run*'}]},"
                         " 'space': {'dropout': {'type': 'float', 'low': 0, 'high': 0.3}},"
                         " 'objectives': {'roc_auc': 'maximize'}}");
    shell_ok("wfhps train e.json --threads 1 -o model --format csv >train.out 2>train.err");
    return status;
}

TEST(train_says_what_it_used_and_marks_its_figures) {
    const char *notes = shell_ok("cat train.err");
    assert_contains(notes, "the 16 columns");
    assert_contains(notes, "run0009/example-0.stampede.db: work_2 failed");
    assert_contains(notes, "far from the other runs: run0007.");
    assert_contains(notes, "injected faults");
    assert_contains(shell_ok("grep ^roc_auc train.out"), ",injected");
}

TEST(a_slow_job_is_found_and_normal_runs_pass) {
    assert_contains(shell_ok("wfhps detect model slow/* --anomalous --format csv"),
                    "slow/run0201,work_2,anomalous,");
    const char *alarms =
        shell_ok("wfhps detect model later/* --per-run --anomalous --format jsonl | wc -l");
    assert_in_range(strtol(alarms, NULL, 10), 0, 1);
    assert_contains(shell_ok("wfhps explain model slow/* --top 1 --format csv | grep ^feature"),
                    ",work_2,");
}

TEST(a_failed_run_is_flagged_at_the_job_that_failed) {
    ShellResult result = shell_run("wfhps detect model failed/* --per-run --format csv");
    assert_contains(result.out, "failed/run0202,work_2,anomalous,failed,1");
    assert_contains(result.err, "work_2 failed; tidy never ran");
    assert_int_equal(result.status, 0);
    assert_int_equal(shell_run("wfhps detect model failed/* --fail-on-anomaly").status, 3);
    assert_int_equal(shell_run("wfhps detect model later/run0101 --fail-on-anomaly").status, 0);
    assert_contains(shell_ok("wfhps explain model failed/* --format csv"), "job,1,1,work_2");
}

TEST(the_finished_jobs_of_a_run_that_is_going_are_judged) {
    ShellResult result = shell_run("wfhps detect model going/* --format csv");
    assert_contains(result.out, "work_2,anomalous");
    assert_contains(result.out, "fetch,normal");
    assert_null(strstr(result.out, "tidy"));
    assert_contains(result.err, "tidy has yet to start");
}

TEST(converted_runs_get_the_same_verdicts) {
    shell_ok("wfhps convert slow/* failed/* going/* -o csv");
    shell_ok("wfhps detect model slow/* failed/* going/* --format csv | cut -d, -f2- >direct");
    shell_ok("wfhps detect model csv/runs/*.csv --format csv | cut -d, -f2- | cmp - direct");
    shell_ok("cut -d, -f1,3- csv/runs/run0202.csv | head -3 >short.csv");
    assert_contains(shell_ok("wfhps detect model short.csv --per-run"), "failed");
}

static ShellResult train_on_first(int runs) {
    return shell_run("wfhps train e.json --threads 1 --set model.epochs=3 "
                     "--set 'data.workflows=[{\"runs\": \"history/run000[1-%d]\"}]'",
                     runs);
}

TEST(four_runs_give_a_model_and_a_warning_and_three_do_not) {
    ShellResult result = train_on_first(4);
    assert_int_equal(result.status, 0);
    assert_contains(result.err, "too few to support");
    result = train_on_first(3);
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "at least 4");
}

TEST(runs_are_searched_and_take_injected_faults) {
    shell_ok("wfhps search e.json --workers 1 --set search.trials=2 --set model.epochs=2");
    assert_contains(shell_run("wfhps train e.json --from e.db --set model.epochs=2").err,
                    "Reproduced");
    shell_ok("wfhps simulate later/* --runs 80 -o injected");
    assert_contains(shell_ok("wfhps train injected/experiment.json --set model.epochs=2"),
                    "injected");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(train_says_what_it_used_and_marks_its_figures),
        cmocka_unit_test(a_slow_job_is_found_and_normal_runs_pass),
        cmocka_unit_test(a_failed_run_is_flagged_at_the_job_that_failed),
        cmocka_unit_test(the_finished_jobs_of_a_run_that_is_going_are_judged),
        cmocka_unit_test(converted_runs_get_the_same_verdicts),
        cmocka_unit_test(four_runs_give_a_model_and_a_warning_and_three_do_not),
        cmocka_unit_test(runs_are_searched_and_take_injected_faults),
    };
    return cmocka_run_group_tests(tests, prepare, scratch_leave);
}
