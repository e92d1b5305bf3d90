#include "common/base/text.h"
#include "common/table/rows.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>

static void assert_prints(RowFormat format, bool with_rows, const char *expected) {
    static const char *const columns[] = {"trial", "name", "loss"};
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    Rows *rows = rows_open(out, format, columns, 3);
    if (with_rows) {
        rows_integer(rows, 1);
        rows_text(rows, "=é(\"a\",\033)");
        rows_number(rows, -0.1234567);
        rows_integer(rows, 20);
        rows_text(rows, "-5");
        rows_number(rows, NAN);
    }
    rows_close(rows);
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
}

TEST(each_format_keeps_text_as_text) {
    assert_prints(ROWS_TABLE, true,
                  "trial  name              loss\n"
                  "    1  =é(\"a\",\\x1b)  -0.12346\n"
                  "   20  -5                    \n");
    assert_prints(ROWS_CSV, true,
                  "trial,name,loss\n1,\"'=é(\"\"a\"\",\033)\",-0.1234567\n20,-5,\n");
    assert_prints(ROWS_JSON, true,
                  "[\n{\"trial\": 1, \"name\": \"=é(\\\"a\\\",\\u001b)\", \"loss\": -0.1234567},\n"
                  "{\"trial\": 20, \"name\": \"-5\", \"loss\": null}\n]\n");
}

TEST(no_rows_is_still_well_formed) {
    assert_prints(ROWS_CSV, false, "trial,name,loss\n");
    assert_prints(ROWS_JSON, false, "[]\n");
    assert_prints(ROWS_JSONL, false, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_keeps_text_as_text),
        cmocka_unit_test(no_rows_is_still_well_formed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
