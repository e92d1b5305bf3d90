#include "tests/support/testing.h"

#include "common/base/rng.h"
#include "common/base/text.h"
#include "common/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static void dump_header(const Table *table, FILE *out) {
    for (int column = 0; column < table_column_count(table); column++) {
        fprintf(out, "%s%s", column ? "|" : "[", table_column_name(table, column));
    }
    fputs("]", out);
}

// Columns whose names start with "n" are numbers.
static void dump_row(Table *table, FILE *out) {
    for (int column = 0; column < table_column_count(table); column++) {
        double value;
        Error error;
        fputs(column ? "|" : " ", out);
        if (table_column_name(table, column)[0] != 'n') {
            fputs(table_text(table, column), out);
        } else {
            fputs(table_number(table, column, &value, &error) ? text_number(value).text
                                                              : error.message,
                  out);
        }
    }
}

// The headers, rows and errors of a file, valid until the next call.
static const char *dump(const char *path, const TableOptions *options) {
    static char *text;
    free(text);
    size_t length;
    FILE *out = text_stream(&text, &length);
    Error error;
    Table *table = table_open(path, options, &error);
    TableStep step = table ? TABLE_HEADER : TABLE_FAILED;
    for (; step != TABLE_END && step != TABLE_FAILED; step = table_next(table, &error)) {
        if (step == TABLE_HEADER) {
            dump_header(table, out);
        } else if (step == TABLE_ROW) {
            dump_row(table, out);
        } else {
            fprintf(out, " <%s>", error.message);
        }
    }
    fputs(step == TABLE_FAILED ? error.message : "", out);
    fclose(out);
    table_close(table);
    return text;
}

static const char *dump_text(const char *text) {
    write_text("t.csv", text);
    return dump("t.csv", NULL);
}

TEST(every_way_of_saving_reads_alike) {
    static const char *const variants[] = {
        "host,n1,n2\na,1.5,\nb,-2,3\n",
        "host,n1,n2\na,1.5,\nb,-2,3",
        "\xEF\xBB\xBFhost,n1,n2\r\na,1.5,\r\nb,-2,3\r\n",
        "host,n1,n2\ra,1.5,\rb,-2,3\r",
        "host;n1;n2\na;1,5;NA\nb;-2;3\n",
        "host\tn1\tn2\na\t1,5\t\nb\t-2\t3\n",
        "host|n1|n2\na|1.5|null\nb|\u22122|3\n",
        "\xEF\xBB\xBF\"host\",\"n1\",\"n2\"\n\"a\",\"1,5\",\"\"\n\"b\",\"-2\",\"3\"\n",
        "\"host\"\t\"n1\"\t\"n2\"\n\"a\"\t1.5\t\n\"b\"\t-2\t3\n",
        " host , n1 , n2\u00A0\n a , 1.5 , #N/A\n \"b\" , -2 , +3e0\n",
        "\n,,\nhost,n1,n2\n\na,1.5,\n,,\n  \nb,-2,3\n\n\n",
        "Report\nExported 2024-01-01, by Kim\n\nhost,n1,n2\na,1.5,\nb,-2,3\n",
        "Report,,\nYear,2024,\n,,\nhost,n1,n2\na,1.5,\nb,-2,3\n",
        "sep=;\nhost;n1;n2\na;1.5;\nb;-2;3\n",
        "# made today\nhost,n1,n2\n# a note\na,1.5,\n# \"another, longer, note, here\nb,-2,3\n",
        "# host,n1,n2\na,1.5,\nb,-2,3\n",
        "host,n1,n2\na,1.5,\n\xEF\xBB\xBFhost,n1,n2\nb,-2,3,,\n",
    };
    static const char *const known[] = {"N1", NULL};
    for (int i = 0; i < COUNT_OF(variants); i++) {
        assert_string_equal(dump_text(variants[i]), "[host|n1|n2] a|1.5|nan b|-2|3");
        assert_string_equal(dump("t.csv", &(TableOptions){.header_names = known}),
                            "[host|n1|n2] a|1.5|nan b|-2|3");
    }
}

TEST(unusual_shapes_are_read) {
    assert_string_equal(dump_text("Load\nn\n1,5\n2\n"), "[n] 1.5 2");
    assert_string_equal(dump_text(",n\n0,5\n"), "[|n] 0|5");
    assert_string_equal(dump_text("a,n,\nx,5\ny,6,z\n"), "[a|n|] x|5| y|6|z");
    assert_string_equal(dump_text("time,n,a\ns,[W],-\n1,2,x\n"), "[time|n|a] 1|2|x");
    assert_string_equal(dump_text("a,n\n#7,2\n"), "[a|n] #7|2");
    assert_string_equal(dump_text("a,n\n#N/A,2\n#DIV/0!,\n"), "[a|n] #N/A|2 #DIV/0!|nan");
    assert_string_equal(dump_text("a,n\n"), "[a|n]");
    assert_string_equal(dump_text("a,n\n5\" disk,1\n#7,2\n"), "[a|n] 5\" disk|1 #7|2");
    assert_string_equal(dump_text("a,n\n\"x,\"\"y\"\"\r\nz\",1\nw,?\n"),
                        "[a|n] x,\"y\"\r\nz|1 w|t.csv: line 4: n is \"?\", which is not a number");
}

TEST(marks_follow_the_file_or_are_refused) {
    assert_string_equal(dump_text("a;n\nx;1,234\ny;2,5\nz;1.234\n"), "[a|n] x|1.234 y|2.5 z|1234");
    assert_string_equal(dump_text("n1,n2\n\"1,234\",2.5\n"), "[n1|n2] 1234|2.5");
    assert_string_equal(dump_text("n1;n2\n1.234.567,5;1 000\n"), "[n1|n2] 1234567.5|1000");
    assert_string_equal(dump_text("n1,n2\n1.234,1.234e3\n"), "[n1|n2] 1.234|1234");
    assert_contains(dump_text("a\tn\nx\t1,234\n"), "line 2: n is \"1,234\", and the file does not");
    assert_contains(dump_text("a;n\nx;1.234\ny;2,5\n"),
                    "line 3: n is \"2,5\", so the other mark on line 2");
    static const char *const others[] = {"1.2.3", "0x10", "1,23,4", "12abc", "--1", ".", "1 2"};
    for (int i = 0; i < COUNT_OF(others); i++) {
        char *text = text_format("a;n\nx;0\ny;%s\n", others[i]);
        assert_contains(dump_text(text), "not a number");
        free(text);
    }
}

TEST(numbers_round_as_strtod_does) {
    Rng rng = rng_make(1, 0);
    FILE *out = fopen("t.csv", "w");
    assert_non_null(out);
    fputs("n,other\n", out);
    for (int i = 0; i < 20000; i++) {
        double value = rng_normal(&rng) * pow(10, rng_below(&rng, 16) - 4);
        fprintf(out, i % 2 ? "%.*f,0.5\n" : "%.*g,0.5\n", rng_below(&rng, 18), value);
    }
    fclose(out);
    Error error;
    Table *table = table_open("t.csv", NULL, &error);
    assert_ok(table, &error);
    while (table_next(table, &error) == TABLE_ROW) {
        double value;
        assert_ok(table_number(table, 0, &value, &error), &error);
        assert_true(value == strtod(table_text(table, 0), NULL));
    }
    assert_int_equal(table_line(table), 20001);
    table_close(table);
}

TEST(bad_rows_are_named_and_reading_goes_on) {
    assert_string_equal(dump_text("a,n\nx,1\ny\nz,1,5\n\"w,2\nv,3\n"),
                        "[a|n] x|1 <t.csv: line 3: the row has 1 cell, but the header has 2>"
                        " <t.csv: line 4: the row has 3 cells, but the header has 2>"
                        " <t.csv: line 5: a quote is never closed> v|3");
    assert_contains(dump_text("a,n\nx,1,5\ny,2\n"), "line 2: the row has 3 cells");
    assert_contains(dump_text("a,n\nx,1\n\"y\"z,2\n"), "line 3: a quote is out of place in cell 1");
}

TEST(bad_files_are_refused) {
    assert_string_equal(dump("absent.csv", NULL), "absent.csv: No such file or directory");
    assert_string_equal(dump(".", NULL), ".: Is a directory");
    assert_string_equal(dump_text(""), "t.csv: the file is empty");
    assert_contains(dump_text("1,2\n3,4\n"), "t.csv: found no header");
    assert_contains(dump_text("n,a,n\n1,2,3\n"), "line 1: two columns are named \"n\"");
    assert_contains(dump("/dev/zero", NULL), "UTF-16 or other binary data");
}

TEST(limits_are_kept) {
    char *text = memory_new(TABLE_MAX_ROW_BYTES + 100, 1);
    memset(stpcpy(text, "a,n\nx,1\n"), ',', TABLE_MAX_COLUMNS);
    assert_contains(dump_text(text), "line 3: the row has more than the limit of 16384 cells");
    memset(text + strlen("a,n\nx,1\n"), 'x', TABLE_MAX_ROW_BYTES + 1);
    assert_contains(dump_text(text), "line 3: the row is longer than the limit of 1 MB");
    assert_contains(dump("t.csv", &(TableOptions){.max_bytes = 1 << 20}), "larger than the limit");
    gzFile file = gzopen("t.gz", "wb");
    gzwrite(file, text, 10000);
    gzclose(file);
    assert_contains(dump("t.gz", &(TableOptions){.max_bytes = 9999}), "larger than the limit");
    free(text);
}

TEST(influx_tables_follow_each_other) {
    write_text("t.csv",
               "#group,false,false,true\n#datatype,string,long,double\n#default,_result,,\n"
               ",result,table,n1\n,,0,1\n\n"
               "#datatype,string,long,double,double\n,result,table,n1,n2\n,,1,2,3\n\n"
               ",result,table,n3\n,,2,4\n");
    assert_string_equal(dump("t.csv", &(TableOptions){.sections = true}),
                        "[|result|table|n1] ||0|1[|result|table|n1|n2] ||1|2|3"
                        "[|result|table|n3] ||2|4");
    assert_contains(dump("t.csv", NULL), "line 8: a second table starts here");
}

TEST(gzip_is_read_and_checked) {
    for (int member = 0; member < 2; member++) {
        gzFile file = gzopen("t.gz", "ab");
        gzputs(file, "a,n\nx,1\n");
        gzclose(file);
    }
    assert_string_equal(dump("t.gz", NULL), "[a|n] x|1 x|1");
    assert_int_equal(truncate("t.gz", 24), 0);
    assert_contains(dump("t.gz", NULL), "the gzip data is cut short");
}

TEST(names_match_loosely) {
    write_text("t.csv", "Stage In-Delay,LR,lr\n1,2,3\n");
    Error error;
    Table *table = table_open("t.csv", NULL, &error);
    assert_ok(table, &error);
    assert_int_equal(table_find(table, "stage_in_delay"), 0);
    assert_int_equal(table_find(table, "lr"), 2);
    assert_int_equal(table_find(table, "stage_in"), -1);
    table_close(table);
}

static bool give_up(void *context) {
    ++*(int *)context;
    return false;
}

TEST(a_pipe_gives_each_row_as_it_arrives) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    dprintf(ends[1], "a,n\r\nx,1\r");
    int waits = 0;
    Error error;
    Table *table = table_open("-", &(TableOptions){.on_idle = give_up, .context = &waits}, &error);
    assert_ok(table, &error);
    assert_int_equal(table_next(table, &error), TABLE_ROW);
    dprintf(ends[1], "\ny,2\r\nhalf,");
    assert_int_equal(table_next(table, &error), TABLE_ROW);
    assert_string_equal(table_text(table, 0), "y");
    assert_int_equal(table_line(table), 3);
    assert_int_equal(waits, 0);
    assert_int_equal(table_next(table, &error), TABLE_END);
    assert_int_equal(waits, 1);
    table_close(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_way_of_saving_reads_alike),
        scratch_test(unusual_shapes_are_read),
        scratch_test(marks_follow_the_file_or_are_refused),
        scratch_test(numbers_round_as_strtod_does),
        scratch_test(bad_rows_are_named_and_reading_goes_on),
        scratch_test(bad_files_are_refused),
        scratch_test(limits_are_kept),
        scratch_test(influx_tables_follow_each_other),
        scratch_test(gzip_is_read_and_checked),
        scratch_test(names_match_loosely),
        cmocka_unit_test(a_pipe_gives_each_row_as_it_arrives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
