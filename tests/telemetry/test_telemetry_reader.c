#include "common/base/text.h"
#include "model/telemetry/input/recording.h"
#include "model/telemetry/input/timestamp.h"
#include "tests/support/testing.h"

#include <stdlib.h>
#include <zlib.h>

// "NODE/FEATURE@TIME=VALUE " for each sample of the files *.csv*, or else the error.
static const char *read_files(const char *data_json) {
    static Error result;
    cJSON *json = test_json(data_json);
    cJSON *patterns = test_json("['*.csv*']");
    TelemetryData data;
    assert_ok(telemetry_data_read(&data, json, &result), &result);
    Catalog catalog;
    Recording recording = {0};
    if (catalog_init(&catalog, &data, &result) &&
        recording_read_patterns(&recording, patterns, &catalog, &result)) {
        FILE *out = fmemopen(result.message, sizeof result.message, "w");
        for (size_t i = 0; i < recording.count; i++) {
            const SensorSample *sample = &recording.samples[i];
            fprintf(out, "%s%s/%s@%.12g=%g ", sample->first ? "|" : "",
                    catalog.nodes.items[sample->node], catalog.features.items[sample->column],
                    sample->time, sample->value);
        }
        fclose(out);
    }
    recording_free(&recording);
    catalog_free(&catalog);
    cJSON_Delete(patterns);
    cJSON_Delete(json);
    return result.message;
}

static const char *read_one(const char *text, const char *data_json) {
    write_text("t.csv", text);
    return read_files(data_json);
}

static const char expected[] = "n1/temp@1700000000=40.5 n1/power@1700000000=120 "
                               "n1/temp@1700000010=41 n1/power@1700000010=125 ";

TEST(every_form_of_table_gives_the_same_samples) {
    static const char *const forms[] = {
        "time,node,temp,power\n1700000000,n1,40.5,120\n1700000010,n1,41,125\n",
        "time,Compute Node,temp,power\n1700000000,n1,40.5,120\n1700000010,n1,41,125\n",
        "Time (UTC),node,temp,power\n1700000010000,n1,41,125\n1700000000000,n1,40.5,120\n",
        "\xEF\xBB\xBFRack 4\r\n\r\n Timestamp ;HOST;temp;note;power\r\n"
        "14.11.2023 22:13:20;n1;40,5;fine;120\r\n;;;;\r\n14.11.2023 22:13:30;\"n1\";41;NA;125\r\n",
        ",when,node,temp,power\n0,2023-11-14T23:13:20+01:00,n1,40.5,120\n"
        "1,2023-11-14T23:13:30+01:00,n1,41,125\n",
        "Date,Time,node,temp,power\n2023-11-14,22:13:20,n1,40.5,120\n2023-11-14,22:13:30,n1,41,"
        "125\n",
        "time,node,metric,value\n1700000000,n1,temp,40.5\n1700000010,n1,temp,41\n"
        "1700000000,n1,power,120\n1700000005,n1,power,\n1700000010,n1,power,125\n",
        "#group,false,false,false,false,true,true,true\n"
        "#datatype,string,long,dateTime:RFC3339,double,string,string,string\n"
        "#default,_result,,,,,,\n,result,table,_time,_value,_field,_measurement,host\n"
        ",,0,2023-11-14T22:13:20Z,40.5,temp,ipmi,n1\n,,0,2023-11-14T22:13:30Z,41,temp,ipmi,n1\n"
        ",,1,2023-11-14T22:13:30Z,up,status,ipmi,n1\n\n"
        "#group,false,false,false,true,true,false\n"
        "#datatype,string,long,dateTime:RFC3339,string,string,double\n#default,_result,,,,,\n"
        ",result,table,_time,_measurement,host,power\n"
        ",,2,2023-11-14T22:13:20Z,psu,n1,120\n,,2,2023-11-14T22:13:30Z,psu,n1,125\n",
    };
    for (int i = 0; i < COUNT_OF(forms); i++) {
        assert_string_equal(read_one(forms[i], "{}"), expected);
    }
}

TEST(metricq_files_are_joined_by_time_and_name_their_node) {
    write_text("a.csv", "timestamp,hpc.n1.temp\n2023-11-14T22:13:20+00:00,40.5\n"
                        "2023-11-14T22:13:30+00:00,41\n");
    gzFile packed = gzopen("b.csv.gz", "wb");
    gzputs(packed, "timestamp,hpc.n1.power\n1700000000000000000,120\n1700000010000000000,125\n");
    gzclose(packed);
    assert_string_equal(read_files("{'node_pattern': 'hpc[.](n[0-9]+)'}"), expected);
    assert_contains(read_files("{}"), "node/hpc.n1.temp@1700000000=40.5 node/hpc.n1.power@");
}

TEST(a_file_can_name_the_metric_and_the_node) {
    write_text("n1.a.csv", "time,value\n10,1\n");
    write_text("n1.b.csv", "time,value\n10,2\n");
    assert_string_equal(read_files("{'node_pattern': '^n[0-9]'}"), "n1/a@10=1 n1/b@10=2 ");
}

TEST(without_times_each_row_is_a_step_and_each_file_a_run) {
    write_text("one.csv", "a,b,Anomaly\n1,2,0\nNA,NA,NA\n3,,true\n");
    write_text("two.csv", "b,a\n5,4\n");
    assert_string_equal(read_files("{}"), "node/@1=0 node/a@1=1 node/b@1=2 node/@3=1 node/a@3=3 "
                                          "|node/a@4=4 |node/b@4=5 ");
    assert_contains(read_files("{'node_pattern': '(one|two)[.]csv'}"), "two/a@1=4");
}

TEST(chosen_features_leave_out_the_rest_and_its_nodes) {
    assert_string_equal(
        read_one("time,node,CPU Temp,x\n10,n1,1,?\n10,n2,,2\n", "{'features': ['cpu_temp']}"),
        "n1/cpu_temp@10=1 ");
}

TEST(mistakes_name_their_cause) {
    static const char *const cases[][3] = {
        {"time,a\n10,1\n20,oops\n", "{}", "t.csv: line 3"},
        {"time,a,b\n10,1,oops\n20,1,2\n", "{}", "t.csv: line 2"},
        {"time,a\n10,1\nsoon,2\n", "{}", "line 3: \"soon\" is not a time"},
        {"time,a\n10,1\n,2\n", "{}", "line 3: the time is missing"},
        {"time,a\n01/02/2024 10:00,1\n", "{}", "more than one way; set data.time_format"},
        {"time,a\n45300.5,1\n", "{}", "spreadsheet"},
        {"time,a\n1.70001E+12,1\n", "{}", "rounded"},
        {"time,a,a\n10,1,2\n", "{}", "two columns are named \"a\""},
        {"time,a\n10,1\n", "{'features': ['b']}", "no values of the feature \"b\""},
        {"time,a\n10,1\n", "{'node': 'box'}", "no column \"box\", which data.node names"},
        {"time,a\n10,1\n", "{'node_pattern': '('}", "data.node_pattern"},
        {"time,note\n10,fine\n", "{}", "no column of numbers"},
        {"metric,value\na,1\n", "{}", "needs a time"},
        {"_time,_measurement,cpu,_field,_value\n10,m,0,f,1\n10,m,1,f,1\n20,m,0,f,1\n", "{}",
         "several measurements or tags"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(read_one(cases[i][0], cases[i][1]), cases[i][2]);
    }
    assert_contains(read_files("{'metric': ['_field', 'cpu']}"), "node/f.0@10=1 node/f.1@10=1");
}

static double parse(const char *text, const char *format) {
    double seconds = 0;
    Error error;
    assert_ok(timestamp_parse(text, format, &seconds, &error), &error);
    return seconds;
}

TEST(times_are_read_in_every_unambiguous_spelling) {
    static const char *const spellings[] = {
        "2023-11-14T22:13:20Z",      "2023-11-14t22:13:20z",      "2023-11-14 22:13:20",
        "2023-11-15T03:43:20+05:30", "2023-11-14 17:13:20 -0500", "2023-11-14 23:13:20+01",
        "2023/11/14 22:13:20 UTC",   "14.11.2023 22:13:20",       "Nov 14, 2023 10:13:20 PM",
        "14 November 2023 22:13:20", "20231114T221320Z"};
    for (int i = 0; i < COUNT_OF(spellings); i++) {
        assert_close(parse(spellings[i], NULL), 1700000000, 0);
    }
    assert_close(parse("2023-11-14T22:13:20.725016561Z", NULL), 1700000000.725016, 1e-6);
    assert_close(parse("2023-11-14", NULL), 1699920000, 0);
    assert_close(parse("11/14/2023 22:13:20,5", "%m/%d/%Y %H:%M:%S"), 1700000000.5, 0);

    static const char *const wrong[] = {"2023-02-30", "14-11-23 10:00", "2023-11-14 22:13 CET",
                                        "22:13:20", "2023-11-14T25:00:00"};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        double seconds = 0;
        Error error;
        assert_false(timestamp_parse(wrong[i], NULL, &seconds, &error));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(every_form_of_table_gives_the_same_samples),
        scratch_test(metricq_files_are_joined_by_time_and_name_their_node),
        scratch_test(a_file_can_name_the_metric_and_the_node),
        scratch_test(without_times_each_row_is_a_step_and_each_file_a_run),
        scratch_test(chosen_features_leave_out_the_rest_and_its_nodes),
        scratch_test(mistakes_name_their_cause),
        cmocka_unit_test(times_are_read_in_every_unambiguous_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
