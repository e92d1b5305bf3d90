// Opens reports in headless Chromium: all of them at once, because it is slow to start.
#include "common/base/text.h"
#include "tests/end_to_end/results/example_store.h"

#include <stdlib.h>
#include <string.h>

static const char *const pages[] = {"front", "one", "failed", "none", "large"};

static void make_stores(void) {
    assert_int_equal(search_example("--store front.db --set 'name=<img src=x>&'").status, 0);
    search_example("--store one.db --set search.trials=1 --set 'space.hidden_size.values=[16]'");
    search_example(
        "--store failed.db --set search.trials=2 --set 'space.hidden_size.values=[128]'");
    search_example("--store none.db --set search.time=0.001");
    write_branin_experiment(0, "'trials': 10000");
    shell_ok(SEARCH " --store large.db --workers 32");
}

// What probe.js saw, and any error in the pages' scripts. The caller frees it.
static char *view_reports(void) {
    write_text("frames.html", "<pre id=seen></pre><script>onmessage = (event) => "
                              "seen.append(event.data)</script>");
    for (int i = 0; i < COUNT_OF(pages); i++) {
        shell_ok("page=%s; wfhps report $page.db -o $page.html && "
                 "{ echo '<script>'; cat '" RESULTS_FOLDER
                 "/probe.js'; echo '</script>'; } >> $page.html"
                 " && echo \"<iframe name=$page src=$page.html width=%d></iframe>\" >> frames.html",
                 pages[i], i % 2 ? 420 : 1200);
    }
    ShellResult result = shell_run(
        "HOME=$PWD chromium --headless --no-sandbox --disable-gpu --enable-logging=stderr "
        "--disable-background-networking --user-data-dir=profile "
        "--virtual-time-budget=10000 --dump-dom \"file://$PWD/frames.html\"");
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
                    "Failures by reason|Trials\n");
    assert_seen(seen, "front hover: Trial ",
                query("select trial || ' ' from best where objective = 'accuracy'"));
    assert_contains(seen, "window.injected=1&gt; is out of memory");
    assert_contains(seen, "front switched: accuracy\n");

    // The command that the page offers gives the best trial's result again.
    const char *command = strstr(seen, "front command: ");
    assert_non_null(command);
    command += strlen("front command: ");
    char *output = text_copy(shell_ok("%.*s", (int)strcspn(command, "\n"), command));
    assert_seen(output, "{\"roc_auc\": ", query("select printf('%%.6f', max(roc_auc)) from best"));
    free(output);

    assert_contains(seen, "one answer: Best configuration: trial 1\n");
    assert_contains(seen, "failed answer: No trial has succeeded\n");
    assert_contains(seen, "none answer: No trial has completed yet\n");
    assert_contains(seen, "large last: 10000\n");
    shell_ok("cp large.db e.db");
    assert_seen(seen, "large answer: Best configuration: trial ", query("select trial from best"));
    free(seen);
}

int main(void) {
    // Ubuntu's chromium is a snap, which cannot see the test's folder.
    if (system("command -v chromium | grep -qv ^/snap/") != 0) {
        puts("SKIPPED: needs chromium on the PATH");
        return EXIT_SKIPPED;
    }
    const struct CMUnitTest tests[] = {search_test(reports_work_in_a_browser)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
