// Opens reports in headless Chromium: all of them at once, because it is slow to start.
#include "common/base/text.h"
#include "tests/end_to_end/results/example_store.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define CHROMIUM                                                                                   \
    "env HOME=$PWD chromium --headless --no-sandbox --disable-gpu --enable-logging=stderr "        \
    "--disable-background-networking --user-data-dir=profile "

static const char *const pages[] = {"front", "one", "failed", "none", "large", "both"};

static void make_stores(void) {
    assert_int_equal(search_example("--store front.db --set 'name=<img src=x>&'").status, 0);
    search_example("--store one.db --set search.trials=1 --set 'space.hidden_size.values=[16]'");
    search_example(
        "--store failed.db --set search.trials=2 --set 'space.hidden_size.values=[128]'");
    search_example("--store none.db --set search.time=0.001");
    search_example("--store other.db --set seed=2 --set search.trials=8");
    write_branin_experiment(0, "'trials': 22000");
    shell_ok(SEARCH
             " --store large.db --workers 32 && wfhps confirm e.json --store large.db --top 2");
}

// What probe.js saw, and any error in the pages' scripts. The caller frees it.
static char *view_reports(void) {
    write_text("frames.html", "<pre id=seen></pre><script>onmessage = (event) => "
                              "seen.append(event.data)</script>");
    for (int i = 0; i < COUNT_OF(pages); i++) {
        shell_ok("page=%s; stores=$page.db; [ $page != both ] || stores='front.db other.db';"
                 "wfhps report $stores -o $page.html && "
                 "{ echo '<script>'; cat '" RESULTS_FOLDER
                 "/probe.js'; echo '</script>'; } >> $page.html"
                 " && echo \"<iframe name=$page src=$page.html width=%d></iframe>\" >> frames.html",
                 pages[i], i % 2 ? 420 : 1200);
    }
    ShellResult result =
        shell_run(CHROMIUM "--virtual-time-budget=10000 --dump-dom \"file://$PWD/frames.html\"");
    assert_int_equal(result.status, 0);
    assert_string_equal(strstr(result.err, ":CONSOLE") ? result.err : "", "");
    return text_copy(result.out);
}

static void assert_seen(const char *seen, const char *format, const char *value) {
    char *line = text_format("%s%s", format, value);
    assert_contains(seen, line);
    free(line);
}

TEST(reports_work_in_a_browser) {
    make_stores();
    char *seen = view_reports();
    for (int i = 0; i < COUNT_OF(pages); i++) {
        assert_seen(seen, pages[i], " sound: true,true,true,true,true,true\n");
    }
    assert_contains(seen, "front name: &lt;img src=x&gt;&amp;\n");
    shell_ok("cp front.db e.db");
    assert_seen(seen, "front answer: ", query("select count(*) || ' trials are on' from pareto"));
    assert_contains(seen,
                    "front sections: Pareto front|Best so far|Hypervolume|Parameter importance|"
                    "Each parameter's effect|Parallel coordinates|Learning curves|Workers|"
                    "Failures by reason|Trials|Search space\n");
    assert_seen(seen, "front hover: Trial ",
                query("select trial || ' ' from best where objective = 'accuracy'"));
    assert_contains(seen, "window.injected=1&gt; is out of memory");
    assert_contains(seen, "front switched: accuracy\n");

    // The command that the page offers gives the best trial's result again.
    const char *command = strstr(seen, "front command: ");
    assert_non_null(command);
    command += strlen("front command: ");
    write_text("command.html", command);
    char *output = text_copy(shell_ok("sed '1!d; s/&amp;/\\&/g' command.html | sh"));
    assert_seen(output, "{\"roc_auc\": ", query("select printf('%%.6f', max(roc_auc)) from best"));
    free(output);

    assert_contains(seen, "one answer: Best configuration: trial 1\n");
    assert_contains(seen, "failed answer: No trial has succeeded\n");
    assert_contains(seen, "none answer: No trial has completed yet\n");
    assert_contains(seen, "both sections: 2 searches|Best so far, by trial|Best so far, by seconds "
                          "of searching|Pareto fronts|");
    assert_contains(seen, "both opened: other.db\n");
    assert_contains(seen, "both zoom: true,true,true\n");
    assert_contains(seen, "front zoom: true,true,true\n");
    assert_contains(seen, "large space: x1|float|-5 to 10|x2|float|0 to 15\n");
    assert_contains(seen, "large confirmed: Confirmed on 3 fresh seeds");
    assert_contains(seen, "large last: 22000\n");
    shell_ok("cp large.db e.db");
    assert_seen(seen, "large answer: Best configuration: trial ", query("select trial from best"));
    free(seen);
}

TEST(a_watched_page_follows_the_search_and_keeps_the_readers_place) {
    write_script_experiment("[ $WFHPS_TRIAL != 4 ] || " WAIT_FOR_GO REPORT_X, "'trials': 20");
    background_start(SEARCH " --workers 1");
    await_query("select count(*) from results", "4");
    // The first watcher is ended so that the probe stays in the file until the browser has it.
    const char *watch = "wfhps report e.db -o page.html --watch";
    pid_t watcher = job_start("watch", watch);
    await_shell("[ -e page.html ]");
    kill(watcher, SIGKILL);
    job_wait(watcher);
    shell_ok("{ echo '<script>'; cat '" RESULTS_FOLDER
             "/watch_probe.js'; echo '</script>'; } >>page.html");
    pid_t browser =
        job_start("browser", CHROMIUM "--window-size=1200,300 \"file://$PWD/page.html\"");
    await_shell("grep -q 'top row 4, in place true' browser.log");

    watcher = job_start("watch", watch);
    await_shell("grep -q 'stays current' watch.log");
    write_text("go", "");
    assert_int_equal(background_wait(), 0);
    assert_int_equal(job_wait(watcher), 0);
    await_shell("grep -q 'top row 20, in place true' browser.log");
    kill(browser, SIGTERM);
    job_wait(browser);
}

int main(void) {
    // Ubuntu's chromium is a snap, which cannot see the test's folder.
    if (system("command -v chromium | grep -qv ^/snap/") != 0) {
        puts("SKIPPED: needs chromium on the PATH");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        search_test(reports_work_in_a_browser),
        search_test(a_watched_page_follows_the_search_and_keeps_the_readers_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
