// Runs each release's own examples on the files that it stored, and expects the rows that it
// printed. A row may gain columns. The folders are made by record.sh, and never change.
#include "common/base/json.h"
#include "common/base/text.h"
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define RELEASES WFHPS_SOURCE_DIR "/tests/end_to_end/release/"

// Processors differ in their last digits, and a short training carries that along.
static const double TOLERANCE = 2e-3;

static bool same_value(const cJSON *expected, const cJSON *actual) {
    if (cJSON_IsNumber(expected) && cJSON_IsNumber(actual)) {
        double difference = fabs(expected->valuedouble - actual->valuedouble);
        return difference <= TOLERANCE * fabs(expected->valuedouble);
    }
    return actual && json_equal(expected, actual);
}

static void compare_rows(const char *name, const char *expected, const char *actual) {
    for (int row = 1; *expected || *actual; row++) {
        cJSON *wanted = cJSON_ParseWithOpts(expected, &expected, false);
        cJSON *printed = cJSON_ParseWithOpts(actual, &actual, false);
        if (!wanted || !printed) {
            fail_msg("%s: row %d is %s", name, row, wanted ? "missing" : "new");
        }
        for (const cJSON *cell = wanted ? wanted->child : NULL; cell; cell = cell->next) {
            if (!same_value(cell, json_get(printed, cell->string))) {
                fail_msg("%s: row %d differs in %s:\n%s\n%s", name, row, cell->string,
                         json_print(wanted), json_print(printed));
            }
        }
        cJSON_Delete(wanted);
        cJSON_Delete(printed);
        expected += strspn(expected, "\n");
        actual += strspn(actual, "\n");
    }
}

static void run_case(const char *version, const char *name, const char *command) {
    const char *printed =
        shell_ok("set -e; mkdir %s; cd %s; cp -r '" RELEASES "%s'/{experiments,stored}/. .; %s",
                 name, name, version, command);
    char *path = text_format(RELEASES "%s/expected/%s.jsonl", version, name);
    char *expected = read_text(path);
    compare_rows(name, expected, printed);
    free(expected);
    free(path);
}

static void run_cases(const char *version) {
    char *path = text_format(RELEASES "%s/cases.txt", version);
    char *cases = read_text(path);
    int count = 0;
    for (char *rest = cases, *line; (line = strsep(&rest, "\n"));) {
        if (*line && *line != '#') {
            const char *name = strsep(&line, " ");
            run_case(version, name, line);
            count++;
        }
    }
    assert_true(count > 0);
    free(cases);
    free(path);
}

TEST(files_and_commands_of_0_1_0_give_the_same_rows) {
    run_cases("0.1.0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(files_and_commands_of_0_1_0_give_the_same_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
