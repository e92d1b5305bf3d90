// The tutorial, as it is written.
#include "tests/end_to_end/search/searching.h"

#include <stdio.h>

#define FOLLOW "'" WFHPS_SOURCE_DIR "/tests/end_to_end/tutorial/follow.sh'"
#define WITH_SLURM "'" WFHPS_SOURCE_DIR "/experiments/benchmarks/slurm/private_cluster.sh' "

TEST(the_tutorial_leads_to_a_confirmed_winner) {
    bool has_slurm =
        shell_run("command -v slurmctld && unshare --net ip link add test type bridge").status == 0;
    if (!has_slurm) {
        puts("No private Slurm can run here, so a stand-in for sbatch runs the jobs.");
    }
    assert_contains(shell_ok("%s" FOLLOW, has_slurm ? WITH_SLURM : ""), "the runner-up");
    shell_ok("test -s report.html && cp circle.db e.db");
    assert_string_equal(query("select count(*), count(distinct worker), min(loss) < 0.1"
                              " from results where state = 'complete'"),
                        "30,4,1");
    assert_string_equal(query("select count(distinct trial), min(state = 'complete'),"
                              " count(distinct loss) = count(*) from confirmations"),
                        "5,1,1");
}

int main(void) {
    const struct CMUnitTest tests[] = {search_test(the_tutorial_leads_to_a_confirmed_winner)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
