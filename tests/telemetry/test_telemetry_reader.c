#include "model/telemetry/formats/timestamp.h"
#include "tests/support/testing.h"
#include "tests/telemetry/samples.h"

#include <stdio.h>
#include <zlib.h>

static const char expected[] = "n1/temp@1700000000=40.5 n1/power@1700000000=120 "
                               "n1/temp@1700000010=41 n1/power@1700000010=125 ";

TEST(every_format_gives_the_same_samples) {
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
        "#Time,Time_usec,ProducerName,component_id,job_id,temp,power\n"
        "1700000000.000000,0,n1,1,4000,40.5,120\n1700000010.000000,0,n1,1,4001,41,125\n",
        "#Time,Time_usec,DT,DT_usec,ProducerName,temp,power\n"
        "1700000000.000000,0,9.9,900000,n1,40.5,120\n1700000010.000000,0,10.0,0,n1,41,125\n",
        "#timestamp,producer,instance,temp,power\n"
        "1700000000.0,n1,n1/ipmi,40.5,120\n1700000010.0,n1,n1/ipmi,41,125\n",
        "time,node,temp,power\n20231114221320,n1,40.5,120\n20231114221330,n1,41,125\n",
        "Rack 4;;;;\n# hostname;interval;timestamp;temp;power\nn1;10;1700000000;40.5;120\n"
        "n1;11;1700000010;41;125\n",
        "# hostname\tinterval\ttimestamp\ttemp\tpower\nn1\t10\t2023-11-14 22:13:20 UTC\t40.5\t120\n"
        "n1\t11\t2023-11-14 22:13:30 UTC\t41\t125\n",
        "ProducerName,temp,power,#Time\nn1,40.5,120,1700000000\nn1,41,125,1700000010\n",
        "temp;CPU;timestamp;power;interval;# hostname\n40.5;-1;1700000000;120;10;n1\n"
        "41;-1;1700000010;125;11;n1\n",
        "# DDL\nCREATE DATABASE a WITH NAME autogen\n# DML\ntemp,host=n1 value=40.5 1700000000\n"
        "power,host=n1 value=120 1700000000\ntemp,host=n1 value=41 1700000010\n"
        "power,host=n1 value=125 1700000010\n",
        "Time,host,temp,power\n2023-11-14 22:13:20,n1,40.5 \u00B0C,0.12 kW\n"
        "2023-11-14 22:13:30,n1,41\u00B0C,125 W\n",
        "n1;-1;2023-11-14 22:13:10 UTC;LINUX-RESTART\t(8 CPU)\n"
        "# hostname;interval;timestamp;CPU;temp\nn1;10;2023-11-14 22:13:20 UTC;-1;40,5\n"
        "n1;-1;2023-11-14 22:13:25 UTC;COM a;b\nn1;11;2023-11-14 22:13:30 UTC;-1;41\n"
        "# hostname;interval;timestamp;power\nn1;10;2023-11-14 22:13:20 UTC;120\n"
        "n1;11;2023-11-14 22:13:30 UTC;125\n",
        "# a comment\ntemp,host=n1,room=a\\ b value=40.5,note=\"a, \\\"b\" 1700000000000000000\r\n"
        "power,host=n1 value=120i 1700000000000000000\n\ntemp,host=n1,room=a\\ b value=41 "
        "1700000010000\npower,host=n1 value=125u 1700000010\n",
        "# HELP temp a, b\n# TYPE temp gauge\ntemp{instance=\"n1\",job=\"a\\\"}\"} 40.5 "
        "1700000000000\n"
        "power{instance=\"n1\",} 1.2e2 1700000000000\npower{instance=\"n1\"} NaN 1700000005000\n"
        "temp{job=\"a\\\"}\",instance=\"n1\"} 41 1700000010\npower{instance=\"n1\"} 125 "
        "1700000010\n",
        "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[\n"
        "{\"metric\":{\"__name__\":\"temp\",\"instance\":\"n1\",\"job\":\"}\"},"
        "\"values\":[[1700000000,\"40.5\"],[1700000010,\"41\"]]},"
        "{\"metric\":{\"__name__\":\"power\",\"instance\":\"n1\"},"
        "\"values\":[[1700000000,\"120\"],[1700000005,\"NaN\"]]}]}}\n"
        "{\"data\":{\"result\":[{\"metric\":{\"__name__\":\"power\",\"instance\":\"n1\"},"
        "\"value\":[1700000010,\"125\"]}]}}",
    };
    for (int i = 0; i < COUNT_OF(forms); i++) {
        assert_string_equal(read_one(forms[i], "{}"), expected);
    }
}

TEST(a_header_may_come_from_the_experiment_or_from_beside_the_file) {
    const char *columns = "{'columns': ['time', 'node', 'temp', 'power']}";
    const char *rows = "1700000000;n1;40,5;120\n1700000010;n1;41;125\n";
    assert_string_equal(read_one(rows, columns), expected);
    assert_string_equal(
        read_one("Time,Node,temp,power\n1700000000,n1,40.5,120\n1700000010,n1,41,125\n", columns),
        expected);
    write_text("meminfo.17", rows);
    write_text("meminfo.HEADER.17", "#Time;ProducerName;temp;power\n");
    assert_string_equal(read_matching("meminfo.17", "{}"), expected);
}

TEST(collectd_names_the_node_and_the_metric_by_folders) {
    write_text("csv/n1/cpu-0/percent-user-2023-11-14", "epoch,value\n10,1\n");
    write_text("csv/n1/cpu-0/percent-user-2023-11-15", "epoch,value\n20,2\n");
    write_text("csv/n2/interface-eth0/if_octets-2023-11-14", "epoch,rx,tx\n10,3.0,nan\n");
    write_text("csv/n2/cpu-0/cpu-steal-2023-11-14", "epoch,value\n20,900\n30,900\n");
    assert_string_equal(read_matching("csv/*/*/*", "{}"),
                        "n1/cpu-0/percent-user@10=1 n2/interface-eth0/if_octets.rx@10=3 "
                        "n1/cpu-0/percent-user@20=2 n2/cpu-0/cpu-steal@30=0 ");
}

TEST(units_scale_their_numbers) {
    static const char *const cells[][2] = {
        {"1.5 GiB", "=1.61061e+09 "}, {"12 kB/s", "=12000 "},    {"18.9%", "=18.9 "},
        {"250 ms", "=0.25 "},         {"2 mins", "=120 "},       {"1.2 K", "=1200 "},
        {"3 Mil", "=3e+06 "},         {"1.5K req/s", "=1500 "},  {"-4 degrees C", "=-4 "},
        {"7 widgets", "=7 "},         {"1e39", "=3.40282e+38 "}, {"\"2,5 kW\"", "=2500 "}};
    for (int i = 0; i < COUNT_OF(cells); i++) {
        char text[80];
        snprintf(text, sizeof text, "time,a,b\n10,%s,1\n", cells[i][0]);
        assert_contains(read_one(text, "{}"), cells[i][1]);
    }
    assert_string_equal(read_one("timestamp, name, pstate, memory.used [MiB], fan.speed [%]\n"
                                 "10, GTX 1080 Ti, P0, 512 MiB, [N/A]\n"
                                 "20, GTX 1080 Ti, P2, [Unknown Error], [N/A]\n"
                                 "30, GTX 1080 Ti, P2, Unknown Error, [N/A]\n",
                                 "{}"),
                        "node/memory.used [MiB]@10=512 ");
}

TEST(other_formats_are_named) {
    static const char *const cases[][2] = {
        {"Inlet Temp       | 21 degrees C      | ok\nFan 1  | 4200 RPM  | ok\n", "ipmitool"},
        {"CPU Temp | 41.000 | degrees C | ok    | na | 95.000\n", "ipmitool"},
        {"Linux 6.1.0 (n1) \t11/14/23 \t_x86_64_\t(8 CPU)\n", "sadf -d"},
        {"# gpu   pwr gtemp\n# Idx     W     C\n    0    43    48\n", "dmon"},
        {"n1\t1\t2023-11-14 22:13:20 UTC\tall\t%user\t90.55\n", "use sadf -d"},
        {"22:13:20 UTC; CPU; -1; %user; 642826; 643008;\n", "use sadf -d"},
        {"# hostname;interval;timestamp;CPU;%idle[...]\nn1;1;10;0;9.5;1;8.5\n", "without -h"},
        {"<?xml version=\"1.0\"?>\n", "XML"},
        {"n1.load 0.5 1700000000\n", "Graphite"},
        {"{\"time\": 10, \"a\": 1}\n", "this is JSON"},
        {"{\"status\":\"error\",\"error\":\"bad step\"}", "answered with an error: bad step"},
        {"{\"status\":\"success\",\"data\":{", "cut short"},
        {"# TYPE a gauge\na 1\n", "line 2: there is no timestamp"},
        {"m a=1 10\nm a=x 20\n", "line 2: expected a field"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(read_one(cases[i][0], "{}"), cases[i][1]);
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
        {"time,a\n10,1 W\n20,2 V\n", "{}", "line 3: a is \"2 V\", in another unit"},
        {"1.5,2\n3.5,4\n", "{}", "data.columns"},
        {"n1,1700000000,2.5\nn1,1700000010,3.5\n", "{}", "data.columns"},
        {"time,a\n10,1\n", "{'counters': ['b']}", "data.counters: there is no feature \"b\""},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(read_one(cases[i][0], cases[i][1]), cases[i][2]);
    }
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
        scratch_test(every_format_gives_the_same_samples),
        scratch_test(a_header_may_come_from_the_experiment_or_from_beside_the_file),
        scratch_test(collectd_names_the_node_and_the_metric_by_folders),
        scratch_test(units_scale_their_numbers),
        scratch_test(other_formats_are_named),
        scratch_test(metricq_files_are_joined_by_time_and_name_their_node),
        scratch_test(a_file_can_name_the_metric_and_the_node),
        scratch_test(without_times_each_row_is_a_step_and_each_file_a_run),
        scratch_test(chosen_features_leave_out_the_rest_and_its_nodes),
        scratch_test(mistakes_name_their_cause),
        cmocka_unit_test(times_are_read_in_every_unambiguous_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
