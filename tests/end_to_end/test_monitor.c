#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STARTER "'" WFHPS_SOURCE_DIR "/experiments/telemetry.json'"

// Two nodes from 2023-11-14T22:13:20Z on. From 00:53:20 to 01:03:10, the second one runs hot.
static void write_rows(const char *path, int from, int to) {
    FILE *out = fopen(path, "w");
    fputs("time,node,power,temp,anomaly\n", out);
    for (int step = from; step < to; step++) {
        for (int node = 0; node < 2; node++) {
            Rng rng = rng_make(step, node);
            double load = sin(step / 11.0 + node);
            bool hot = node == 1 && step >= 960 && step < 1020;
            double power = 200 + 50 * load + 2 * rng_normal(&rng);
            fprintf(out, "%d,%s,%.1f,%.2f,%d\n", 1700000000 + 10 * step, node ? "<b>&'2" : "n1",
                    power, 60 + 10 * load + 0.5 * rng_normal(&rng) + 25 * hot, hot);
        }
    }
    fclose(out);
}

static int set_up(void **state) {
    int status = scratch_enter(state);
    write_rows("history.csv", 0, 800);
    write_rows("today.csv", 800, 1400);
    write_json("e.json", "{'model': {'type': 'lstm_autoencoder', 'interval': '1h', 'epochs': 8,"
                         " 'hidden_size': 16},"
                         " 'data': {'train': 'history.csv', 'files': 'today.csv'}}");
    return status;
}

#define monitor_test(test) cmocka_unit_test_setup_teardown(test, set_up, scratch_leave)

TEST(an_alert_goes_to_the_terminal_the_store_and_the_plot) {
    const char *out = shell_ok("wfhps monitor e.json --format json --store a.db --plot p.svg");
    Error error;
    cJSON *alerts = json_parse(out, strlen(out), &error);
    assert_int_equal(cJSON_GetArraySize(alerts), 1);
    assert_string_equal(json_get(alerts->child, "node")->valuestring, "<b>&'2");
    assert_contains(json_get(alerts->child, "start")->valuestring, "2023-11-15T00:5");
    assert_contains(json_get(alerts->child, "end")->valuestring, "2023-11-15T01:0");
    assert_true(json_get(alerts->child, "score")->valuedouble > 1);
    assert_true(text_starts_with(json_get(alerts->child, "features")->valuestring, "temp"));
    cJSON_Delete(alerts);

    shell_ok("wfhps monitor e.json --store a.db --format csv >printed");
    shell_ok("wfhps query a.db 'select * from alerts' --format csv | cmp - printed");
    char *plot = read_text("p.svg");
    assert_contains(plot, "&lt;b&gt;&amp;");
    assert_contains(plot, "class=\"reconstruction\" d=\"M");
    assert_null(strstr(plot, "nan"));
    free(plot);
}

TEST(an_alert_goes_to_a_program_and_the_exit_status_and_names_stay_text) {
    shell_ok("sed -i 's/<b>[^,]*/$(touch x)\\\\/' history.csv today.csv");
    ShellResult result = shell_run("wfhps monitor e.json --fail-on-anomaly --prometheus m.prom "
                                   "--on-alert 'sh -c \"cat >>got; exit 7\"'");
    assert_int_equal(result.status, 3);
    assert_contains(result.err, "sh ended with status 7");
    const char *got = shell_ok("test ! -e x && cat got");
    Error error;
    cJSON *alert = json_parse(got, strlen(got), &error);
    assert_string_equal(json_get(alert, "node")->valuestring, "$(touch x)\\");
    assert_string_equal(json_get(alert, "change")->valuestring, "ended");
    assert_string_equal(json_get(alert, "feature_names")->child->valuestring, "temp");
    cJSON_Delete(alert);
    assert_contains(shell_ok("cat m.prom"), "wfhps_node_alert{node=\"$(touch x)\\\\\"} 0\n");
    shell_ok("head -200 today.csv >calm.csv; wfhps monitor e.json calm.csv --fail-on-anomaly");
}

TEST(a_program_that_hangs_stalls_nothing) {
    write_rows("first.csv", 800, 1000);
    write_rows("rest.csv", 1000, 1400);
    // The program waits for what the monitor can only do by scoring on.
    const char *out = shell_ok(
        "echo 'cat >>got; until grep -q \"silent.*n1.*} 1\" m.prom; do sleep 0.05; done' >hook;"
        "mkfifo feed; wfhps monitor e.json - --on-alert 'sh hook' --prometheus m.prom <feed >out & "
        "exec 3>feed; cat first.csv >&3;"
        "until [ -s got ]; do kill -0 $! || exit; sleep 0.05; done;"
        "tail -n +2 rest.csv | grep -v n1 >&3; exec 3>&-; wait $!; grep -o '\"change\":\"[a-z]*' "
        "got");
    assert_true(text_starts_with(out, "\"change\":\"opened"));
    assert_contains(out, "\"ended");
    assert_contains(out, "\"unfinished");
}

TEST(every_way_to_give_the_files_gives_the_same_scores) {
    const char *monitor = "wfhps monitor e.json --scores --format csv";
    assert_string_equal(shell_ok("%s >all; wc -l <all; grep -c ,, all || true", monitor),
                        "1201\n0\n");
    shell_ok("%s --threads 1 - <today.csv | cmp - all", monitor);
    shell_ok("gzip -k today.csv && %s today.csv.gz today.csv | cmp - all", monitor);
    shell_ok("awk -F, -v OFS=, 'NR == 1 {print \"time,node,metric,value\"} NR > 1 {"
             "print $1, $2, \"temp\", $4; print $1, $2, \"power\", $3}' today.csv >long.csv &&"
             "%s long.csv | cmp - all",
             monitor);
}

TEST(the_order_of_columns_changes_no_metric) {
    const char *train = "wfhps train e.json --set model.epochs=1 --format csv";
    shell_ok("%s >before; grep injected_roc_auc before", train);
    shell_ok("awk -F, -v OFS=, '{print $5, $4, $3, $2, $1}' history.csv >moved.csv");
    shell_ok("%s --set data.train=moved.csv | cmp - before", train);
}

TEST(scored_files_may_be_older_than_the_history) {
    write_rows("later.csv", 5000, 5800);
    assert_contains(shell_ok("wfhps monitor e.json --set data.train=later.csv"), "2023-11-15T00:5");
}

TEST(a_history_of_one_node_serves_any) {
    shell_ok("grep -v n1 history.csv | cut -d, -f1,3,4 >one.csv");
    assert_contains(shell_ok("wfhps monitor e.json --set data.train=one.csv"), "2023-11-15T00:5");
}

TEST(what_is_not_watched_is_named) {
    shell_ok("awk -F, -v OFS=, '{print $0, NR == 1 ? \"slow\" : NR %% 200 < 2 ? 1 : \"\"}' "
             "history.csv >slow.csv; sed 's/n1/n3/; 1s/$/,slow/; 2,$s/$/,1/' today.csv >new.csv");
    ShellResult result = shell_run("wfhps monitor e.json new.csv --set data.train=slow.csv");
    assert_contains(result.err, "n1: slow has no value in most rows");
    assert_contains(result.err, "n3 is new");
}

TEST(nodes_under_an_unknown_name_are_told_apart_or_else_refused) {
    const char *monitor = "wfhps monitor e.json --set model.epochs=1 --scores --format csv";
    shell_ok("%s >named; sed -i 1s/node/blade/ history.csv today.csv", monitor);
    ShellResult found = shell_run("%s | cmp - named", monitor);
    assert_int_equal(found.status, 0);
    assert_contains(found.err, "Watching 2 nodes by 2 features: power, temp.\n"
                               "A row covers 10s. Time comes from the column \"time\". Series are "
                               "told apart by blade.\nLeft out: anomaly (the label).");
    shell_ok("grep -v n1 history.csv >one.csv; cut -d, -f1,3,4 history.csv >mixed.csv");
    ShellResult refused = shell_run("cat today.csv | %s - --set data.train=one.csv", monitor);
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "\"blade\" tells several series apart here");
    const char *mixed = "mixed.csv --set data.train=mixed.csv";
    assert_contains(shell_run("%s %s", monitor, mixed).err, "no column tells them apart");
    assert_contains(shell_run("%s %s --set model.preset=v1", monitor, mixed).err,
                    "second value at the same time");
}

TEST(a_live_alert_shows_while_it_lasts_and_survives_a_restart) {
    write_rows("before.csv", 800, 1000);
    write_rows("after.csv", 990, 1400);
    ShellResult first = shell_run(
        "mkfifo feed; wfhps monitor e.json - --state s --store a.db --format csv <feed >out & "
        "exec 3>feed; cat before.csv >&3; echo 'soon,n1,1,2,0' >&3;"
        "until grep -q temp out; do kill -0 $! || exit; sleep 0.05; done; kill $!; wait $!");
    assert_int_equal(first.status, 0);
    assert_contains(first.err, "\"soon\" is not a time");
    assert_string_equal(
        shell_ok("wfhps query a.db 'select count(*) n from alerts where end is null' --format csv"),
        "n\n1\n");

    ShellResult second = shell_run("rm history.csv; cat after.csv | wfhps monitor e.json - "
                                   "--state s --store a.db");
    assert_contains(second.err, "Carrying on");
    assert_contains(second.out, "2023-11-15T01:0");
    assert_string_equal(shell_ok("wfhps query a.db 'select count(*) n, count(end) ended from "
                                 "alerts' --format csv"),
                        "n,ended\n1,1\n");
}

TEST(a_fast_pipe_without_history_is_scored_after_its_first_interval) {
    write_json("bare.json",
               "{'model': {'type': 'lstm_autoencoder', 'interval': 300, 'epochs': 2}}");
    assert_string_equal(shell_ok("grep -v n1 history.csv | cut -d, -f3,4 | wfhps monitor bare.json "
                                 "- --scores --format csv | awk -F, '$3 > 0 && NR > 1 {n++} END "
                                 "{print n, $2}'"),
                        "500 800\n");
}

TEST(mistakes_are_refused_and_damage_nothing) {
    static const char *const cases[][2] = {
        {"--set data.features=fan", "no values of the feature \"fan\""},
        {"missing.csv", "missing.csv"},
        {"--set model.bucket=0.1", "samples are about 10s apart, so set model.bucket"},
        {"--state today.csv", "today.csv"},
        {"--store today.csv", "today.csv"},
        {"today.csv --plot today.csv", "would overwrite an input"},
        {"--plot today.csv", "would overwrite an input"},
        {"--on-alert ./absent", "./absent is not a program"},
        {"--prometheus today.csv", "would overwrite an input"},
        {"--plot same --store same", "or another output"},
        {"--plot p.svg --plot-node n9", "no rows of n9"},
        {"--set 'data={\"files\":\"today.csv\"}' --set model.interval=4h", "nothing was scored"},
    };
    shell_ok("cp today.csv copy");
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ShellResult result = shell_run("wfhps monitor e.json %s", cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        assert_in_range(result.status, 1, 2);
    }
    shell_ok("cmp today.csv copy");
}

TEST(the_starter_finds_its_simulated_faults) {
    const char *out = shell_ok("wfhps monitor " STARTER
                               " --set data.simulate.nodes=1 --set model.hidden_size=16");
    assert_contains(out, "sim01  2025-01-01T10:3");
    assert_contains(out, "cpu0_temp");
    // Its two faults, and none of the starts and ends of its jobs.
    assert_string_equal(
        shell_ok("wfhps monitor " STARTER " --set data.simulate.nodes=1 | grep -c ^sim"), "2\n");
}

TEST(a_search_under_mpi_ends_in_a_model_that_monitors) {
    const char *tuned = "--set 'space.window={\"type\":\"int\",\"low\":2,\"high\":6}' "
                        "--set objectives.roc_auc=maximize --set search.trials=3";
    shell_ok("mpirun -n 3 wfhps search e.json %s", tuned);
    assert_string_equal(shell_ok("wfhps query e.db 'select count(*) n from results where roc_auc > "
                                 "0.95 and injected_roc_auc > 0.6' --format csv"),
                        "n\n3\n");
    ShellResult trained = shell_run("wfhps train e.json --from e.db -o model %s", tuned);
    assert_contains(trained.err, "exactly");
    assert_contains(shell_ok("rm history.csv; wfhps monitor e.json --state model"),
                    "2023-11-15T00:5");
}

TEST(a_labelled_objective_needs_labels) {
    ShellResult result = shell_run("wfhps train e.json --set objectives.f1=maximize "
                                   "--set data.files=history.csv");
    assert_int_equal(result.status, 2);
    assert_contains(result.err, "use injected_f1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        monitor_test(an_alert_goes_to_the_terminal_the_store_and_the_plot),
        monitor_test(an_alert_goes_to_a_program_and_the_exit_status_and_names_stay_text),
        monitor_test(a_program_that_hangs_stalls_nothing),
        monitor_test(every_way_to_give_the_files_gives_the_same_scores),
        monitor_test(the_order_of_columns_changes_no_metric),
        monitor_test(scored_files_may_be_older_than_the_history),
        monitor_test(a_history_of_one_node_serves_any),
        monitor_test(what_is_not_watched_is_named),
        monitor_test(nodes_under_an_unknown_name_are_told_apart_or_else_refused),
        monitor_test(a_live_alert_shows_while_it_lasts_and_survives_a_restart),
        monitor_test(a_fast_pipe_without_history_is_scored_after_its_first_interval),
        monitor_test(mistakes_are_refused_and_damage_nothing),
        monitor_test(the_starter_finds_its_simulated_faults),
        monitor_test(a_search_under_mpi_ends_in_a_model_that_monitors),
        monitor_test(a_labelled_objective_needs_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
