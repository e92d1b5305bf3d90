// What a trial gets besides its parameters: a folder, a log, GPUs, time to save and a report file.
#include "tests/end_to_end/search/searching.h"

#include <signal.h>

#define SAVE_X "echo $1 >\"$WFHPS_DIR/model\"\n"

TEST(only_folders_with_something_in_them_stay_and_best_names_one) {
    write_script_experiment("echo hello\n"
                            "[ $WFHPS_TRIAL = 2 ] && " SAVE_X
                            "[ $WFHPS_TRIAL = 3 ] && seq 20000\n" REPORT_X,
                            "'trials': 3, 'initial': [{'x': 1}, {'x': 0}]");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(shell_ok("cd e.db-trials && find . -mindepth 2 | sort | xargs"),
                        "./0/2 ./0/2/model ./0/2/wfhps.log ./0/3 ./0/3/wfhps.log\n");
    assert_string_equal(shell_ok("wc -l <e.db-trials/0/3/wfhps.log"), "20001\n");
    assert_contains(shell_ok("wfhps best e.db"), "e.db-trials/0/2");
    assert_string_equal(query("select trial from attributes where name = 'dir'"), "2;3");
    assert_contains(shell_ok("mkdir moved && mv e.db* moved && wfhps best moved/e.db"),
                    "moved/e.db-trials/0/2");
    assert_contains(shell_ok("wfhps query moved/e.db 'select * from attributes'"),
                    "moved/e.db-trials/0/3");
}

TEST(check_and_a_new_store_find_nothing_of_earlier_trials) {
    write_script_experiment("[ -e \"$WFHPS_DIR/model\" ] && exit 1\n" SAVE_X REPORT_X,
                            "'trials': 1");
    shell_ok(SEARCH " && wfhps check e.json && rm e.db && " SEARCH);
    shell_ok("cmp e.db-trials/0/1/model e.db-trials.old-1/0/1/model");
}

TEST(keep_folders_keeps_the_best) {
    write_script_experiment(SAVE_X REPORT_X, "'trials': 4, 'keep_folders': 2, 'initial':"
                                             " [{'x': 0.3}, {'x': 0.1}, {'x': 0.4}, {'x': 0.2}]");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(shell_ok("cat e.db-trials/0/*/model"), "0.1\n0.2\n");
    assert_string_equal(query("select trial from attributes where name = 'dir'"), "2;4");
}

TEST(a_trial_saves_after_one_sigterm_and_goes_on_in_its_folder) {
    write_script_experiment("cd \"$WFHPS_DIR\"\n"
                            "if [ -e saved ]; then\n"
                            "echo second; echo 'wfhps: {\"step\": 2, \"loss\": 2}'; exit; fi\n"
                            "trap 'echo >>signals' TERM\n"
                            "echo first; echo 'wfhps: {\"step\": 1, \"loss\": 1}'\n"
                            "until [ -e signals ]; do sleep 0.05 & wait; done 2>/dev/null\n"
                            "sleep 0.5; touch saved\n",
                            "'trials': 1");
    pid_t search = background_start(SEARCH " --workers 1 --set model.resumes=true");
    await_query("select count(*) from curves", "1");
    kill(search, SIGTERM);
    assert_int_equal(background_wait(), 1);
    assert_string_equal(query("select state from results"), "interrupted");
    shell_ok(SEARCH " --workers 1 --set model.resumes=true");
    assert_string_equal(query("select state, seconds > 0.5 from results"), "complete,1");
    assert_string_equal(query("select step from curves"), "1;2");
    assert_string_equal(shell_ok("wfhps logs e.db 1"), "first\nsecond\n");
    assert_string_equal(shell_ok("wc -l <e.db-trials/0/1/signals"), "1\n");
}

TEST(a_program_that_saves_behind_a_wrapper_keeps_its_helpers) {
    if (shell_run("python3 --version").status != 0) {
        skip();
    }
    write_script_experiment("trap : TERM; python3 -S save.py; true", "'trials': 1");
    write_text("save.py", "import os, signal, time\n"
                          "helper = os.fork() or time.sleep(600)\n"
                          "def save(*_):\n"
                          "    time.sleep(0.3)\n"
                          "    print('helper alive:', os.waitpid(helper, os.WNOHANG) == (0, 0))\n"
                          "    os._exit(0)\n"
                          "signal.signal(signal.SIGTERM, save)\n"
                          "open('ready', 'w')\n"
                          "time.sleep(600)\n");
    pid_t search = background_start(SEARCH " --workers 1 --set search.grace=500");
    await_shell("[ -e ready ]");
    kill(search, SIGTERM);
    background_wait();
    assert_contains(query("select log from logs"), "helper alive: True");
    await_no_processes();
}

TEST(the_report_file_wins_over_standard_output_and_texts_are_kept) {
    write_script_experiment("echo \"{\\\"loss\\\": $1, \\\"tags\\\": [1]}\" >>\"$WFHPS_REPORT\"\n"
                            "echo 'wfhps: {\"loss\": 7' >/dev/stdout\n",
                            "'trials': 3");
    shell_ok(SEARCH " --workers 1");
    assert_string_equal(query("select count(*) from results join attributes using (trial)"
                              " where loss = x and name = 'tags' and value = '[1]'"),
                        "3");
}

TEST(a_stray_report_is_not_the_next_trial_s) {
    write_persistent_experiment(
        "while read -r request; do x=${request##*:}; set -- ${x%??}\n" REPORT_X
        "sleep 0.02; echo 'wfhps: {\"loss\": 7}'; done",
        "'trials': 6");
    assert_contains(shell_run(SEARCH " --workers 1").err, "between two trials");
    assert_string_equal(query("select count(*) from results where loss = x"), "6");
}

static void write_passing_experiment(const char *pass) {
    write_text("trial.sh", "printf '<%s>' \"$@\" \"$RATE\" >seen; cp \"$CONFIG\" config\n"
                           "echo 'wfhps: {\"loss\": 1}'");
    write_json("e.json",
               "{'model': {'type': 'command', 'run': ['sh', 'trial.sh', '{trial.number}'],"
               "           'env': {'RATE': '{a.rate}', 'CONFIG': '{trial.config}'}},"
               " 'space': {'a.rate': {'type': 'ordinal', 'values': [-1e-5]},"
               "           'on': {'type': 'categorical', 'values': [true]},"
               "           'off': {'type': 'categorical', 'values': [false]},"
               "           'none': {'type': 'categorical', 'values': [null]},"
               "           'text': {'type': 'categorical', 'values': ['1,2']},"
               "           'list': {'type': 'categorical', 'values': [[1, 2.0]]}},"
               " 'objectives': {'loss': 'minimize'}}");
    shell_ok("wfhps check e.json --set model.pass=%s", pass);
}

TEST(parameters_are_passed_as_options_overrides_variables_or_a_file) {
    write_passing_experiment("options");
    assert_string_equal(shell_ok("cat seen"),
                        "<1><--a.rate=-0.00001><--on><--text=1,2><--list=[1,2.0]><-0.00001>");
    write_passing_experiment("overrides");
    assert_string_equal(shell_ok("cat seen"), "<1><a.rate=-0.00001><on=true><off=false><none=null>"
                                              "<text='1,2'><list=[1,2.0]><-0.00001>");
    assert_contains(shell_ok("tr -d ' \\n' <config"), "{\"a\":{\"rate\":-0.00001},\"on\":true,");
}

#define ONLY "env -u CUDA_VISIBLE_DEVICES -u HIP_VISIBLE_DEVICES -u ROCR_VISIBLE_DEVICES "

TEST(gpus_are_handed_out_whole_or_shared) {
    write_script_experiment("echo $CUDA_VISIBLE_DEVICES$ROCR_VISIBLE_DEVICES >gpu.$WFHPS_TRIAL\n"
                            "until [ -e gpu.$LAST ]; do sleep 0.05; done\n" REPORT_X,
                            "'trials': 2, 'gpus': 2");
    shell_ok(ONLY "LAST=2 CUDA_VISIBLE_DEVICES=1,3,4,6 " SEARCH);
    assert_string_equal(shell_ok("sort gpu.* | xargs; rm -r gpu.* e.db*"), "1,3 4,6\n");
    shell_ok(ONLY "LAST=4 ROCR_VISIBLE_DEVICES=2,5 " SEARCH
                  " --set search.gpus=0.5 --set search.trials=4");
    assert_string_equal(shell_ok("sort gpu.* | xargs; rm -r gpu.* e.db*"), "2 2 5 5\n");
    ShellResult result = shell_run(ONLY "CUDA_VISIBLE_DEVICES=0,1,2 " SEARCH " --workers 2");
    assert_int_not_equal(result.status, 0);
    assert_contains(result.err, "this job has 3 GPUs");
    shell_ok("! ls gpu.* e.db");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(only_folders_with_something_in_them_stay_and_best_names_one),
        search_test(check_and_a_new_store_find_nothing_of_earlier_trials),
        search_test(keep_folders_keeps_the_best),
        search_test(a_trial_saves_after_one_sigterm_and_goes_on_in_its_folder),
        search_test(a_program_that_saves_behind_a_wrapper_keeps_its_helpers),
        search_test(the_report_file_wins_over_standard_output_and_texts_are_kept),
        search_test(a_stray_report_is_not_the_next_trial_s),
        search_test(parameters_are_passed_as_options_overrides_variables_or_a_file),
        search_test(gpus_are_handed_out_whole_or_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
