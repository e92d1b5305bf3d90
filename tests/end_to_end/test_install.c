#include "tests/support/shell.h"
#include "tests/support/testing.h"

static void assert_runs_the_starter(const char *prefix) {
    shell_ok("export PATH=\"$PWD/%s/bin:$PATH\"; mkdir elsewhere && cd elsewhere &&"
             " wfhps init > experiment.json &&"
             " mpirun -n 3 wfhps search experiment.json --set search.trials=3 --set model.epochs=2",
             prefix);
    assert_string_equal(shell_ok("sqlite3 elsewhere/*.db \"select count(*) from results"
                                 " where state = 'complete'\""),
                        "3\n");
    // It can outlive the source tree only if it does not know where that was.
    assert_int_equal(shell_run("grep -F '" WFHPS_SOURCE_DIR "/' '%s/bin/wfhps'", prefix).status, 1);
    shell_ok("cd '%s/share' && ls man/man1/wfhps.1 bash-completion/completions/wfhps"
             " wfhps/experiment.schema.json wfhps/experiments/genome-a.json doc/wfhps/README.md",
             prefix);
}

TEST(an_installation_runs_from_any_folder) {
    shell_ok("cmake --install '" WFHPS_BINARY_DIR "' --prefix 'my prefix'");
    assert_runs_the_starter("my prefix");
}

TEST(the_debian_package_names_its_dependencies_and_runs) {
    if (shell_run("command -v dpkg-shlibdeps").status != 0) {
        skip();
    }
    shell_ok("cpack --config '" WFHPS_BINARY_DIR "/CPackConfig.cmake' -B .");
    const char *depends = shell_ok("dpkg-deb --field wfhps_*.deb Depends");
    static const char *const needed[] = {"openmpi-bin", "libsqlite3", "libgsl",  "libopenblas",
                                         "libcjson",    "libcsv",     "libpopt", "zlib1g"};
    for (int i = 0; i < COUNT_OF(needed); i++) {
        assert_contains(depends, needed[i]);
    }
    shell_ok("dpkg-deb --extract wfhps_*.deb root");
    assert_runs_the_starter("root/usr");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(an_installation_runs_from_any_folder),
        scratch_test(the_debian_package_names_its_dependencies_and_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
