// What every command shares: help, usage errors, starters, and the files that describe them.
#include "common/base/text.h"
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <stdlib.h>

#define COMMANDS "$(wfhps --help | sed -n 's/^  \\([a-z]\\+\\)  .*/\\1/p')"
#define SCHEMA "'" WFHPS_SOURCE_DIR "/packaging/experiment.schema.json'"

TEST(bad_usage_exits_with_2_and_says_why) {
    static const char *const cases[][2] = {
        {"", "a command is needed"},
        {"serch", "did you mean \"search\"?"},
        {"search", "expected wfhps search EXPERIMENT"},
        {"search x.json --worker 2", "--worker: unknown option"},
        {"search missing.json", "missing.json: No such file"},
        {"best x.db --format xml", "expected table, csv, json or jsonl"},
        {"init cnn", "expected gcn, command or telemetry"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ShellResult result = shell_run("wfhps %s", cases[i][0]);
        assert_int_equal(result.status, 2);
        assert_string_equal(result.out, "");
        assert_contains(result.err, cases[i][1]);
    }
    assert_string_equal(shell_ok("wfhps --version"), "wfhps " WFHPS_VERSION "\n");
    assert_int_equal(shell_run("wfhps init >/dev/full").status, 1);
}

TEST(bad_usage_under_mpirun_is_told_once) {
    ShellResult result = shell_run("mpirun -n 3 wfhps search x.json --worker 2 2>err.txt");
    assert_int_equal(result.status, 2);
    assert_string_equal(shell_ok("grep -c 'unknown option' err.txt"), "1\n");
}

TEST(every_starter_searches) {
    static const char *const starters[][2] = {
        {"gcn", "--set model.epochs=2"}, {"command", ""}, {"telemetry", "--set model.epochs=1"}};
    for (int i = 0; i < COUNT_OF(starters); i++) {
        shell_ok("wfhps init %s > e.json && wfhps search e.json --store %d.db --workers 1"
                 " --set search.trials=2 %s",
                 starters[i][0], i, starters[i][1]);
        assert_string_equal(
            shell_ok("sqlite3 %d.db \"select count(*) from results where state = 'complete'\"", i),
            "2\n");
    }
}

TEST(the_starter_chooses_bfloat16_only_where_it_is_faster) {
    int expected =
        shell_run("grep -q AuthenticAMD /proc/cpuinfo && grep -qw avx512_bf16 /proc/cpuinfo")
            .status;
    assert_int_equal(shell_run("WFHPS_KERNELS= wfhps init | grep -c bfloat16").status, expected);
    assert_int_equal(shell_run("WFHPS_KERNELS=portable wfhps init | grep -c bfloat16").status, 1);
    // The setting is inserted after this text.
    assert_contains(shell_ok("wfhps init"), "\"type\": \"gcn\", ");
}

// After changing a table of settings: wfhps schema > packaging/experiment.schema.json
TEST(the_shipped_schema_is_the_parsers) {
    shell_ok("wfhps schema | diff - " SCHEMA);
}

static bool schema_accepts(const char *files) {
    return shell_run("/usr/bin/python3 -c 'import json, sys, jsonschema\n"
                     "schema, *files = (json.load(open(name)) for name in sys.argv[1:])\n"
                     "for file in files: jsonschema.validate(file, schema)' " SCHEMA " %s",
                     files)
               .status == 0;
}

TEST(the_schema_and_the_parser_agree) {
    if (shell_run("/usr/bin/python3 -c 'import jsonschema'").status != 0) {
        skip();
    }
    assert_true(schema_accepts("$(find '" WFHPS_SOURCE_DIR
                               "/experiments' -name FlowGAD -prune -o -name '*.json' -print)"));
    static const char *const mistakes[] = {
        "{'model': {'type': 'gcn', 'epoch': 5}}",
        "{'model': {'type': 'forest', 'trees': 0}}",
        "{'model': {'type': 'command'}}",
        "{'model': {'type': 'gcn'}, 'objectives': {'value': 'minimize'}}",
        "{'model': {'type': 'gcn'}, 'space': {'trees': {'type': 'int', 'low': 1, 'high': 2}}}",
    };
    for (int i = 0; i < COUNT_OF(mistakes); i++) {
        write_json("mistake.json", mistakes[i]);
        assert_false(schema_accepts("mistake.json"));
        assert_int_equal(shell_run("wfhps train mistake.json").status, 2);
    }
}

TEST(the_manual_page_has_every_command_and_option) {
    const char *missing =
        shell_ok("sed 's/\\\\-/-/g' '" WFHPS_BINARY_DIR "/wfhps.1' > page\n"
                 "test -n \"" COMMANDS "\" || echo no commands\n"
                 "for command in " COMMANDS "; do\n"
                 "  grep -q \"^.SS \\\"$command\\b\" page || echo $command\n"
                 "  for option in $(wfhps $command --help | grep -o -e '--[a-z-]*'); do\n"
                 "    grep -q -e $option page || echo $command $option\n"
                 "  done\n"
                 "done");
    assert_string_equal(missing, "");
}

TEST(the_docs_name_every_key) {
    const char *missing =
        shell_ok("cat '" WFHPS_SOURCE_DIR "'/docs/*.md > docs.txt\n"
                 "sqlite3 :memory: \"select distinct key from json_tree(readfile(" SCHEMA "))"
                 " where path like '%%.properties'\" > keys.txt\n"
                 "grep -qx hidden_size keys.txt || echo no keys\n"
                 "while read -r key; do\n"
                 "  grep -qF -e \"\\`$key\\`\" -e \".$key\\`\" -e \"\\`\\\"$key\" docs.txt ||\n"
                 "    echo $key\n"
                 "done < keys.txt");
    assert_string_equal(missing, "");
}

static const char *completions(const char *words) {
    return shell_ok("source '" WFHPS_SOURCE_DIR "/packaging/wfhps.bash'; COMP_WORDS=(wfhps %s);"
                    " COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _wfhps wfhps; echo ${COMPREPLY[*]}",
                    words);
}

TEST(bash_completes_commands_options_and_values) {
    assert_string_equal(completions("par"), "pareto\n");
    assert_string_equal(completions("search x.json --s"), "--store --set\n");
    assert_string_equal(completions("best x.db --format j"), "json jsonl\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(bad_usage_exits_with_2_and_says_why),
        scratch_test(bad_usage_under_mpirun_is_told_once),
        scratch_test(every_starter_searches),
        scratch_test(the_starter_chooses_bfloat16_only_where_it_is_faster),
        scratch_test(the_shipped_schema_is_the_parsers),
        scratch_test(the_schema_and_the_parser_agree),
        scratch_test(the_manual_page_has_every_command_and_option),
        scratch_test(the_docs_name_every_key),
        scratch_test(bash_completes_commands_options_and_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
