// Searches in a Slurm job, with stand-ins for Slurm's commands. experiments/benchmarks/slurm has
// the same on a real Slurm.
#include "tests/end_to_end/search/searching.h"

#define REASONS "select reason from runs"
#define IN_JOB "chmod +x bin/*; PATH=$PWD/bin:$PATH SLURM_JOB_ID=42 "

TEST(the_job_s_end_is_honoured) {
    write_script_experiment("sleep 600", "'trials': 6");
    shell_ok("SLURM_JOB_END_TIME=$(($(date +%%s) + 3)) " SEARCH);
    // Older versions have no such variable.
    write_text("bin/squeue", "#!/bin/sh\n[ \"$*\" = '-h -j 42 -o %L' ] || exit\n"
                             "[ -e asked ] && echo 0:00 || echo 0:02\ntouch asked\n");
    shell_ok(IN_JOB SEARCH);
    assert_string_equal(query(REASONS), "allocation;allocation");
    await_no_processes();
}

TEST(an_extended_task_of_an_array_is_used_to_its_new_end) {
    write_script_experiment(REPORT_X, "'trials': 1");
    write_text("bin/squeue", "#!/bin/sh\n[ $3 = 42_7 ] && echo 1-00:00:00\n");
    shell_ok(IN_JOB "SLURM_JOB_END_TIME=1 SLURM_ARRAY_JOB_ID=42 SLURM_ARRAY_TASK_ID=7 " SEARCH);
    assert_string_equal(query(REASONS), "trials");
}

TEST(a_trial_gets_the_job_s_id_but_not_its_layout) {
    write_script_experiment("env | grep ^SLURM_ | sort >seen\n" REPORT_X, "'trials': 1");
    write_text("bin/squeue", "#!/bin/sh\necho UNLIMITED\n");
    shell_ok(IN_JOB "SLURM_NTASKS=8 SLURM_STEP_ID=0 SLURM_PROCID=3 SLURM_NODELIST=a " SEARCH);
    assert_string_equal(shell_ok("cat seen"), "SLURM_JOB_ID=42\n");
}

static void run_batch_script(void) {
    shell_ok("rm -f submitted; " IN_JOB "SLURM_JOB_NAME=n SLURM_JOB_PARTITION=p SLURM_NTASKS=2 "
             "SLURM_MEM_PER_NODE=500 SLURM_ARRAY_JOB_ID=42 SLURM_ARRAY_TASK_ID=7 "
             "bash '" WFHPS_SOURCE_DIR "/experiments/search.sbatch' e.json e.db");
}

TEST(the_batch_script_submits_itself_until_the_search_is_finished) {
    // The second trial makes the job's end come.
    write_script_experiment(
        "[ $WFHPS_TRIAL = 1 ] || [ -e go ] || { touch ends; sleep 600; }\n" REPORT_X,
        "'trials': 2");
    write_text("bin/squeue",
               "#!/bin/sh\ncase $* in *%l) echo 5:00 ;; *%L) [ -e ends ] && [ ! -e go "
               "] && echo 0:00 || echo 0:04 ;; *) echo N/A ;; esac\n");
    write_text("bin/srun", "#!/bin/sh\n");
    write_text("bin/sbatch", "#!/bin/sh\necho \"$* ${SLURM_MEM_PER_NODE-clean}\" >submitted\n");
    run_batch_script();
    const char *submitted = shell_ok("cat submitted");
    assert_contains(submitted, "--time=5:00 --mem=500 --array=7 --dependency=afterany:42_7 ");
    assert_contains(submitted, "e.json e.db clean\n");

    write_text("go", "");
    run_batch_script();
    shell_ok("[ ! -e submitted ]");
    assert_string_equal(query(REASONS), "allocation;trials");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        search_test(the_job_s_end_is_honoured),
        search_test(an_extended_task_of_an_array_is_used_to_its_new_end),
        search_test(a_trial_gets_the_job_s_id_but_not_its_layout),
        search_test(the_batch_script_submits_itself_until_the_search_is_finished),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
