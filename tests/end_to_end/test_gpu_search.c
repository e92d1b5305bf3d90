// Skipped in a build with CUDA on a host without a GPU.
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <string.h>

#define ON_GPU "e.json --set model.device=cuda --set model.epochs=10"

TEST(a_gpu_search_ends_in_a_model_for_the_processor_or_is_refused) {
    ShellResult first = shell_run("wfhps init > e.json && wfhps train " ON_GPU);
    if (strstr(first.err, "no usable GPU")) {
        skip();
    }
    if (first.status != 0) {
        assert_int_equal(first.status, 2);
        assert_contains(first.err, "model.device: this wfhps was built without CUDA");
        return;
    }
    shell_ok("wfhps search " ON_GPU " --store s.db --workers 2 --set search.trials=6");
    assert_string_equal(shell_ok("wfhps query s.db --format csv \"select count(*) as n,"
                                 " max(roc_auc) > 0.7 as learned from results"
                                 " where state = 'complete'\""),
                        "n,learned\n6,1\n");
    assert_contains(shell_ok("wfhps train " ON_GPU " --from s.db -o m.safetensors 2>&1"),
                    "Reproduced");
    assert_contains(
        shell_ok("wfhps simulate --runs 5 -o new >&2 && wfhps detect m.safetensors new/runs/*.csv"),
        "anomalous");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_gpu_search_ends_in_a_model_for_the_processor_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
