// Stores of each format, as a kill left them, open whole and resume.
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#define FORMAT_2 "'" WFHPS_SOURCE_DIR "/tests/master/store/format_2'"
#define FORMAT_1 "'" WFHPS_SOURCE_DIR "/tests/master/store/format_1'"

static void assert_rows(const char *sql, const char *expected) {
    const char *rows = shell_ok("wfhps query e.db \"%s\" --format csv | tail -n +2 | tr -d '\\r' |"
                                " paste -sd ';' | tr -d '\\n'",
                                sql);
    assert_string_equal(rows, expected);
}

TEST(a_store_of_format_2_and_its_spool_open_and_resume) {
    shell_ok("cp " FORMAT_2 "/{e.json,trial.sh} .; sqlite3 e.db <" FORMAT_2 "/dump.sql;"
             " cp " FORMAT_2 "/spool.jsonl e.db-spool");
    assert_rows("select trial, state, loss from results",
                "1,complete,0.25;2,complete,0.5;3,failed,;4,complete,0.75;5,pruned,9;6,running,");
    assert_rows("select count(*) from curves", "8");
    assert_rows("select * from attributes where trial = 4", "4,sizes,\"[1,2]\"");
    assert_rows("select trial, repeat, loss from confirmations", "1,1,0.25;1,2,0.25");
    assert_rows("select command from orders",
                "exclude 1;extend --trials 7;retry;stop 5;add x=0.125;stop");
    assert_rows("select retry_of, trial from requests", "3,4;,");
    assert_rows("select reason, drain_ordered from runs", "trials,0;,1");
    assert_contains(shell_ok("wfhps best e.db --format jsonl"), "\"x\": 0.5, \"kind\": 1.0,");
    assert_contains(shell_ok("wfhps logs e.db 3"), "trial 3\n");

    shell_ok("wfhps search e.json --workers 1");
    assert_rows("select count(*), count(finished), sum(x = 0.125) from results", "8,8,1");
    assert_rows("select trial, reason from interruptions", "6,the master died");
    assert_string_equal(shell_ok("sqlite3 e.db 'pragma integrity_check'; ls -d e.db-spool* || :"),
                        "ok\n");
}

// Release 0.1.0 gave 1.0 where a list had a fraction, and 1 elsewhere.
TEST(a_store_of_format_1_keeps_its_spellings_through_orders_and_resuming) {
    write_text("trial.sh", "echo \"$WFHPS_PARAMS\" >>seen; echo 'wfhps: {\"loss\": 1}'");
    shell_ok("cp " FORMAT_1 "/spellings.json e.json; sqlite3 e.db <" FORMAT_1 "/spellings.sql");
    const char *printed = "\"mixed\": 1, \"fraction\": 1.0, \"real\": 1.0,";
    assert_contains(shell_ok("wfhps best e.db --format jsonl"), printed);
    shell_ok("wfhps add e.db mixed=1.0 fraction=1 real=1; wfhps search e.json --workers 1"
             " --set search.trials=2");
    assert_string_equal(shell_ok("cat seen"), "{\"mixed\":1,\"fraction\":1.0,\"real\":1.0}\n");
    assert_contains(shell_ok("wfhps best e.db --format jsonl"), printed);
    assert_contains(shell_ok("wfhps export e.db --to deephyper -o e.csv; cat e.csv"),
                    "\n1,1.0,1.0,-1.0,1,");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_store_of_format_2_and_its_spool_open_and_resume),
        scratch_test(a_store_of_format_1_keeps_its_spellings_through_orders_and_resuming),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
