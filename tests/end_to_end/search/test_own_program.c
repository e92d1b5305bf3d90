// The trial protocol, and trials that go wrong.
#include "tests/end_to_end/search/searching.h"

#define EXAMPLES WFHPS_SOURCE_DIR "/experiments/own-program"

TEST(the_examples_run) {
    shell_ok("wfhps search '" EXAMPLES "/shell.json' --store e.db");
    assert_string_equal(query("select count(*), sum(bytes > 0) from results"), "9,9");
    if (shell_run("python3 --version").status != 0) {
        skip();
    }
    const char *options = "--store e.db --workers 1 --set search.trials=8";
    shell_ok("rm e.db; wfhps search '" EXAMPLES "/python.json' %s", options);
    shell_ok("wfhps query e.db 'select trial, state, loss from results' >once && rm e.db");
    shell_ok("wfhps search '" EXAMPLES "/persistent.json' %s", options);
    shell_ok("wfhps query e.db 'select trial, state, loss from results' | cmp - once");
    assert_string_equal(query("select distinct state from results order by 1"), "complete;pruned");
}

TEST(parameters_arrive_exactly_and_never_through_a_shell) {
    write_text("folder/trial.sh", "printf '%s\\n' \"$2\" \"$WFHPS_PARAMS\" >seen.$WFHPS_TRIAL\n"
                                  "echo $WFHPS_SEED >>seeds\n" REPORT_X);
    write_json("folder/e.json",
               "{'model': {'type': 'command', 'run': ['sh', 'trial.sh', '{x}', '{{w}} {}']},"
               " 'space': {'x': {'type': 'float', 'low': 1e-100, 'high': 1e100, 'log': true},"
               "           'w': {'type': 'categorical', 'values': ['$(touch oops); *']}},"
               " 'objectives': {'loss': 'minimize'}, 'search': {'trials': 8}}");
    shell_ok("wfhps search folder/e.json");
    assert_string_equal(query("select count(*) from results where loss = x"), "8");
    const char *seen = shell_ok("cat folder/seen.8 && ! [ -e folder/oops ]");
    assert_contains(seen, "{$(touch oops); *} {}\n");
    assert_contains(seen, "\"w\":\"$(touch oops); *\"");
    assert_string_equal(shell_ok("sort -u folder/seeds | wc -l"), "8\n");
}

TEST(a_whole_value_of_a_real_parameter_still_reads_as_a_float) {
    write_text("trial.sh", "echo $* $WFHPS_PARAMS >seen\n" REPORT_X);
    write_json("e.json",
               "{'model': {'type': 'command', 'run': ['sh', 'trial.sh', '{x}', '{y}', '{n}']},"
               " 'space': {'x': {'type': 'float', 'low': 0, 'high': 2},"
               "           'y': {'type': 'ordinal', 'values': [0.5, 1, 2]},"
               "           'n': {'type': 'ordinal', 'values': [1]}},"
               " 'objectives': {'loss': 'minimize'}}");
    assert_string_equal(shell_ok("wfhps check e.json >/dev/null && cat seen"),
                        "1.0 1 1 {\"x\":1.0,\"y\":1,\"n\":1}\n");
}

TEST(a_command_gets_a_local_rank_and_may_use_mpi_itself) {
    write_script_experiment("touch rank.$WFHPS_LOCAL_RANK\n"
                            "until [ -e rank.0 ] && [ -e rank.1 ]; do sleep 0.05; done\n"
                            "env | grep -E '^(OMPI_COMM|PMIX_)' && exit 1\n"
                            "[ $WFHPS_TRIAL = 1 ] && mpirun --oversubscribe -n 3 wfhps search"
                            " inner.json\n" REPORT_X,
                            "'trials': 2, 'trial_time': 60");
    write_json("inner.json",
               "{'model': {'type': 'command', 'run': ['echo', 'wfhps: {\\'loss\\': 1}']},"
               " 'space': {'y': {'type': 'int', 'low': 1, 'high': 3}},"
               " 'objectives': {'loss': 'minimize'}}");
    shell_ok("mpirun -n 3 " SEARCH " && wfhps best inner.db");
    assert_string_equal(query("select state from results"), "complete;complete");
}

TEST(a_lone_worker_gets_every_core_although_mpirun_pins_it) {
    write_script_experiment("echo $WFHPS_THREADS $(env -u OMP_NUM_THREADS nproc) >cores\n" REPORT_X,
                            "'trials': 1");
    shell_ok("unset OMP_NUM_THREADS; mpirun -n 2 " SEARCH
             " && [ \"$(cat cores)\" = \"$(nproc) $(nproc)\" ]");
}

TEST(each_bad_trial_fails_alone_with_its_own_reason) {
    write_script_experiment("case $WFHPS_TRIAL in\n"
                            "2) kill -SEGV $$ ;;\n"
                            "3) echo 'wfhps: {\"loss\": 0}'; echo bad input >&2; exit 7 ;;\n"
                            "4) trap '' TERM; sleep 600 ;;\n"
                            "5) echo 'wfhps: {\"loss\": NaN}' ;;\n"
                            "6) echo 'wfhps: {\"loss\": -Infinity}' ;;\n"
                            "7) echo 'wfhps: {\"Loss\": 1}' ;;\n"
                            "8) echo \"wfhps: {'loss': 1}\" ;;\n"
                            "9) ;;\n"
                            "10) yes ;;\n"
                            "*) " REPORT_X "esac\n",
                            "'trials': 12, 'trial_time': 2");
    shell_ok(SEARCH " --workers 3");
    static const char *const reasons[] = {[2] = "signal 11", "status 7",    "timed out",
                                          "is NaN",          "is infinite", "is missing",
                                          "malformed",       "no result",   "timed out"};
    for (int trial = 2; trial < COUNT_OF(reasons); trial++) {
        assert_contains(query("select reason from failures where trial = %d", trial),
                        reasons[trial]);
    }
    assert_contains(query("select log from failures where trial = 3"), "bad input");
    assert_string_equal(query("select trial from results where loss is not null"), "1;11;12");
    await_no_processes();
}

TEST(a_flood_only_truncates_the_log) {
    write_script_experiment("echo first; head -c 20000000 /dev/zero; yes | head -c 9000000 >&2\n"
                            "seq 30000 | sed 's/.*/wfhps: {\"step\": &, \"loss\": 1}/'\n"
                            "printf 'last \\377\\n'; printf 'wfhps: {\"loss\": 2}'",
                            "'trials': 1");
    shell_ok(SEARCH);
    assert_string_equal(query("select state, loss = 2 from results"), "complete,1");
    assert_string_equal(query("select length(log) < 40000, log like 'first%%left out%%',"
                              " instr(log, 'last ?') > 0 from logs"),
                        "1,1,1");
    assert_string_equal(query("select count(*) between 2000 and 10000 from curves"), "1");
}

TEST(a_report_is_found_after_a_progress_bar_of_any_length) {
    write_script_experiment("head -c $((65536 * WFHPS_TRIAL - 9)) /dev/zero\n" REPORT_X,
                            "'trials': 3");
    shell_ok(SEARCH);
    assert_string_equal(query("select count(*) from results where loss = x"), "3");
}

TEST(retries_are_honoured) {
    write_script_experiment("echo >>attempts.$WFHPS_TRIAL\n"
                            "[ $(wc -l <attempts.$WFHPS_TRIAL) -ge $WFHPS_TRIAL ] && " REPORT_X,
                            "'trials': 4, 'retries': 2");
    shell_ok(SEARCH);
    assert_string_equal(query("select state from results"), "complete;complete;complete;failed");
    assert_string_equal(shell_ok("cat attempts.* | wc -l"), "9\n");
}

TEST(a_search_whose_first_trials_all_fail_stops_and_shows_why) {
    write_script_experiment("echo No module named torch >&2; exit 1", "'trials': 500");
    ShellResult result = shell_run("mpirun -n 3 " SEARCH);
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "No module named torch");
    assert_string_equal(query("select count(*) < 15 from results"), "1");

    result = shell_run(SEARCH " --store other.db --set 'model.run=[\"./absent\"]'");
    assert_int_equal(result.status, 1);
    assert_contains(result.err, "cannot start ./absent: No such file");
}

TEST(a_program_that_cannot_start_is_explained) {
    write_script_experiment("#!/bin/sh\r\n", "'trials': 1");
    static const char *const cases[][2] = {
        {"wfhps check e.json --set folder=gone", "cannot enter"},
        {"wfhps check e.json --set model.run=trial.sh", "put ./"},
        {"wfhps check e.json --set model.run=./trial.sh", "make it executable"},
        {"chmod +x trial.sh; wfhps check e.json --set model.run=./trial.sh", "carriage return"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(shell_run("%s", cases[i][0]).err, cases[i][1]);
    }
}

TEST(a_trial_leaves_no_descendants) {
    write_script_experiment("if [ -e daemon ] && kill -0 $(cat daemon); then exit 1; fi\n"
                            "sleep 600 &\n"
                            "(setsid sleep 600 & echo $! >daemon)\n" REPORT_X,
                            "'trials': 3");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(query("select count(*) from results where state = 'complete'"), "3");
    await_no_processes();
}

#define SERVE_TRIALS                                                                               \
    "echo >>starts\n"                                                                              \
    "while read -r request; do\n"                                                                  \
    "trial=${request#*: }; trial=${trial%%,*}; x=${request##*:}; set -- ${x%??}\n"

TEST(a_persistent_command_starts_once_a_worker) {
    write_persistent_experiment(SERVE_TRIALS "echo trial $trial\n" REPORT_X "done; touch ended",
                                "'trials': 20");
    shell_ok("mpirun -n 2 " SEARCH);
    assert_string_equal(shell_ok("wc -l <starts"), "1\n");
    assert_string_equal(query("select count(*) from results join logs using (trial)"
                              " where loss = x and log = 'trial ' || trial || char(10)"),
                        "20");
}

TEST(a_persistent_command_is_started_again_only_when_it_must_be) {
    write_persistent_experiment(SERVE_TRIALS "case $trial in\n"
                                             "2) echo 'wfhps: {\"error\": \"too big\"}' ;;\n"
                                             "3) exit 4 ;;\n"
                                             "4) sleep 600 ;;\n"
                                             "5) echo 'wfhps: {loss}' ;;\n"
                                             "6) " REPORT_X "sleep 0.1; exit ;;\n"
                                             "*) " REPORT_X "esac; done",
                                "'trials': 8, 'trial_time': 2");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(query("select trial, substr(reason, 1, 7) from failures"),
                        "2,too big;3,exited ;4,timed o;5,malform");
    assert_string_equal(query("select trial from results where loss = x"), "1;6;7;8");
    assert_string_equal(shell_ok("wc -l <starts"), "6\n");
}

TEST(pruning_stops_a_command) {
    // Trials get worse and worse, and one that is not stopped at its first step never ends.
    write_script_experiment("echo \"wfhps: {\\\"step\\\": 1, \\\"loss\\\": $WFHPS_TRIAL}\"\n"
                            "[ $WFHPS_TRIAL -le 2 ] || sleep 600\n"
                            "echo \"wfhps: {\\\"step\\\": 2, \\\"loss\\\": $WFHPS_TRIAL}\"\n",
                            "'trials': 4, 'pruner': 'asha', 'trial_time': 30");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(query("select state from results where loss = trial"),
                        "complete;complete;pruned;pruned");
    await_no_processes();
}

TEST(a_mistaken_command_line_is_refused) {
    write_script_experiment(REPORT_X, "'trials': 1");
    ShellResult result = shell_run(SEARCH " --set 'model.run=[\"sh\", \"--rate={xx}\"]'");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "\"xx\"");
    result = shell_run(SEARCH " --set model.persistent=true");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "standard input");
    result = shell_run(SEARCH " --set 'model.run=sh trial.sh'");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "no shell");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(the_examples_run),
        search_test(parameters_arrive_exactly_and_never_through_a_shell),
        search_test(a_whole_value_of_a_real_parameter_still_reads_as_a_float),
        search_test(a_command_gets_a_local_rank_and_may_use_mpi_itself),
        search_test(a_lone_worker_gets_every_core_although_mpirun_pins_it),
        search_test(each_bad_trial_fails_alone_with_its_own_reason),
        search_test(a_flood_only_truncates_the_log),
        search_test(a_report_is_found_after_a_progress_bar_of_any_length),
        search_test(retries_are_honoured),
        search_test(a_search_whose_first_trials_all_fail_stops_and_shows_why),
        search_test(a_program_that_cannot_start_is_explained),
        search_test(a_trial_leaves_no_descendants),
        search_test(a_persistent_command_starts_once_a_worker),
        search_test(a_persistent_command_is_started_again_only_when_it_must_be),
        search_test(pruning_stops_a_command),
        search_test(a_mistaken_command_line_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
