// What the content of telemetry decides: its keys, its counters and its bucket.
#include "common/base/text.h"
#include "model/telemetry/input/spacing.h"
#include "tests/support/testing.h"
#include "tests/telemetry/samples.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 40 };

typedef void (*RowWriter)(FILE *out, int round, int device, int noise);

// Sorted by time, or else by device.
static const char *read_rounds(const char *header, RowWriter write, int devices, bool by_time,
                               const char *data_json) {
    FILE *out = fopen("t.csv", "w");
    Rng rng = rng_make(1, devices);
    fputs(header, out);
    for (int i = 0; i < ROUNDS * devices; i++) {
        write(out, by_time ? i / devices : i % ROUNDS, by_time ? i % devices : i / ROUNDS,
              rng_below(&rng, 3));
    }
    fclose(out);
    return read_files(data_json);
}

static void write_gpu(FILE *out, int round, int gpu, int noise) {
    fprintf(out, "%d.%03d,P%d,GPU-%dabc,%d,%d\n", 100 + 10 * round, 4 * gpu, gpu < 2 ? 0 : 8,
            gpu * 7, gpu, 50 + noise);
}

static void write_slot(FILE *out, int round, int slot, int noise) {
    fprintf(out, "%d,h1,%d,%d,%d\n", 100 + 10 * round, 50 + noise, slot / 2, slot % 2);
}

static void write_staggered(FILE *out, int round, int blade, int noise) {
    fprintf(out, "%d,b%d,%d\n", 99 + 9 * round + 3 * blade, blade, 50 + noise);
}

static void write_untimed(FILE *out, int round, int gpu, int noise) {
    fprintf(out, "%d,%d\n", gpu, 50 + noise * round);
}

static void write_states(FILE *out, int round, int device, int noise) {
    fprintf(out, "%d,P%d,m%d,%d,%d\n", 100 + 10 * round, noise + device, round, round % 2,
            round / 9);
}

TEST(a_column_that_tells_rows_apart_names_the_node_or_the_feature) {
    for (int by_time = 0; by_time <= 1; by_time++) {
        const char *gpus = read_rounds("time,pstate,uuid,index,t\n", write_gpu, 4, by_time, "{}");
        assert_contains(gpus, " 3/t@100.012=");
        assert_contains(read_files("{'features': ['t']}"), " 3/t@100.012=");
        assert_contains(read_files("{'metric': ['index']}"), " node/t.3@100.012=");
        const char *slots = read_rounds("time,host,t,bay,lane\n", write_slot, 4, by_time, "{}");
        assert_contains(slots, " h1/t.1.0@100=");
        assert_null(strstr(slots, "bay"));
        assert_null(strstr(read_files("{'features': ['t.1']}"), "t.0"));
        assert_contains(read_rounds("time,blade,t\n", write_staggered, 3, by_time, "{}"),
                        "b2/t@105=");
    }
    assert_contains(read_rounds("index,t\n", write_untimed, 2, true, "{}"), "0/t@1=50 1/t@1=50 ");
}

TEST(a_column_that_only_changes_is_no_key) {
    assert_contains(read_rounds("time,pstate,message,flag,job_id\n", write_states, 1, true, "{}"),
                    "node/flag@100=0 node/flag@110=1 node/flag@120=0 ");
}

TEST(tags_that_tell_series_apart_join_the_features_name) {
    assert_string_equal(
        read_one("_time,_measurement,cpu,_field,_value\n10,m,0,f,1\n10,m,1,f,2\n20,m,0,f,3\n",
                 "{}"),
        "node/f.0@10=1 node/f.1@10=2 node/f.0@20=3 ");
    assert_string_equal(read_one("cpu,cpu=c0,host=n1,os=x busy=1,idle=5 10\n"
                                 "cpu,cpu=c1,host=n1,os=x busy=2,idle=5 10\n",
                                 "{'features': ['busy']}"),
                        "n1/cpu.busy.c0@10=1 n1/cpu.busy.c1@10=2 ");
    assert_string_equal(read_one("# hostname;interval;timestamp;tps\nh;1;10;3\n"
                                 "# hostname;interval;timestamp;DEV;tps\nh;1;10;sda;2\n"
                                 "# hostname;interval;timestamp;a;tps\nh;1;10;;4\n"
                                 "# hostname;interval;timestamp;INTR;CPU*\nh;1;10;7;5;2;3\n",
                                 "{}"),
                        "h/tps@10=3 h/tps.sda@10=2 h/a.tps@10=4 h/CPU*.7@10=5 ");
}

TEST(tags_are_chosen_so_that_nodes_share_their_features) {
    assert_string_equal(
        read_one("t,UUID=x,gpu=0,host=a value=1 10\nt,UUID=y,gpu=1,host=a value=2 10\n"
                 "t,UUID=z,gpu=0,host=b value=3 10\nt,UUID=w,gpu=1,host=b value=4 10\n",
                 "{}"),
        "a/t.0@10=1 a/t.1@10=2 b/t.0@10=3 b/t.1@10=4 ");
    assert_string_equal(
        read_one("t,UUID=GPU-x,gpu=0 value=1 10\nt,UUID=GPU-y,gpu=1 value=2 10\n", "{}"),
        "node/t.0@10=1 node/t.1@10=2 ");
    assert_string_equal(read_one("# TYPE free gauge\nfree{instance=\"a\",node=\"0\"} 1 "
                                 "10\nfree{instance=\"a\",node=\"1\"} 2 10\n",
                                 "{}"),
                        "a/free.0@10=1 a/free.1@10=2 ");
}

static void write_brief_series(FILE *out, int round, int chip, int noise) {
    if (chip == 0 || round < 3) {
        fprintf(out, "t,chip=c%d value=%d %d\n", chip, 50 + 400 * chip + noise, 100 + 10 * round);
    }
}

static void write_labelled(FILE *out, int round, int core, int noise) {
    fprintf(out, "%d,h1,Core %d,%d\n", 100 + 10 * round, core, 50 + noise);
}

static void write_unnamed(FILE *out, int round, int gpu, int noise) {
    fprintf(out, "%d.%03d,Tesla,%d.5\n", 100 + 10 * round, 4 * gpu, 50 + 6 * gpu + noise);
}

static void write_oversampled(FILE *out, int round, int tick, int noise) {
    fprintf(out, "%d,%d.%d\n", 100 + round, 50 + noise, tick * 7 % 10);
}

TEST(series_are_kept_apart_or_refused_but_one_fast_sensor_is_averaged) {
    assert_contains(read_rounds("", write_brief_series, 2, true, "{}"), " node/t.c1@110=45");
    assert_contains(read_rounds("time,host,label,t\n", write_labelled, 2, true, "{}"),
                    " h1/t.Core 1@100=");
    assert_contains(read_rounds("time,name,t\n", write_unnamed, 4, true, "{}"),
                    "t.csv: \"t\" holds several series");
    assert_contains(read_rounds("time,t\n", write_oversampled, 4, true, "{}"), " node/t@101=");
}

TEST(files_of_several_nodes_are_not_averaged) {
    write_text("a.csv", "time,t\n10,1\n20,2\n30,1\n40,2\n");
    write_text("b.csv", "time,t\n10,1\n20,2\n30,1\n40,2\n");
    assert_contains(read_files("{}"), "node/t@10=1 ");
    write_text("b.csv", "time,t\n10,5\n20,6\n30,5\n40,6\n");
    assert_contains(read_files("{}"), "set data.node_pattern");
    assert_contains(read_files("{'node_pattern': '([^/]*)[.]csv'}"), "a/t@10=1 b/t@10=5 ");
}

static void write_counters(FILE *out, int round, int device, int noise) {
    (void)device;
    fprintf(out, "%d,%.0f,%.0f,%d,%.1f,%d\n", 10 * (round + 1), 9e14 + 30.0 * round,
            fmod(1e9 * round, 0x1p32), round < 3 ? 5000 + 20 * round : 20 * round, fmin(round, 15),
            noise);
}

static void write_narrow_counter(FILE *out, int round, int device, int noise) {
    (void)device;
    (void)noise;
    fprintf(out, "%d,%.0f\n", 10 * (round + 1), fmod(4e8 * round, 0x1p31));
}

static void write_total(FILE *out, int round, int device, int noise) {
    (void)device;
    fprintf(out, "memory_total %d.5 %d\n", 50 + round % 2 + 2 * noise, 1700000000 + round);
}

TEST(counters_become_rates_across_wraps_and_resets) {
    const char *samples =
        read_rounds("time,large,wraps,resets,warms,rare\n", write_counters, 1, true, "{}");
    assert_null(strstr(samples, "large@10="));
    assert_contains(samples,
                    "node/large@20=3 node/wraps@20=1e+08 node/resets@20=2 node/warms@20=1 ");
    assert_contains(samples, "node/wraps@60=1e+08 node/resets@60=2 node/warms@60=5 ");
    assert_null(strstr(samples, "resets@40="));
    samples = read_files("{'counters': ['warms'], 'gauges': ['resets']}");
    assert_contains(samples, "node/resets@20=5020 node/warms@20=0.1 ");
    assert_string_equal(
        read_one("# TYPE a counter\na 5 10\nb_total 1 10\na 25 20\nb_total 1 20\n", "{}"),
        "node/a@20=2 node/b_total@20=0 ");
    assert_contains(read_rounds("time,n\n", write_narrow_counter, 1, true, "{}"), "@70=4e+07 ");
    static const char *const rising[][2] = {{"time,Cpu1_Temp\n", "@20=4e+08 "},
                                            {"time,inletTemp\n", "@20=4e+08 "},
                                            {"time,attempts\n", "@20=4e+07 "},
                                            {"time,power_on_hours\n", "@20=4e+07 "}};
    for (int i = 0; i < COUNT_OF(rising); i++) {
        assert_contains(read_rounds(rising[i][0], write_narrow_counter, 1, true, "{}"),
                        rising[i][1]);
    }
    assert_contains(read_rounds("", write_total, 1, true, "{}"), "memory_total@1700000000=5");
}

TEST(the_bucket_follows_the_spacing_through_jitter_bursts_and_outages) {
    static const double spacings[] = {0.1, 1, 11, 60, 300};
    for (int i = 0; i < COUNT_OF(spacings); i++) {
        for (int burst = 1; burst <= 8; burst *= 2) {
            Rng rng = rng_make(i, burst);
            float gaps[400];
            for (int at = 0; at < COUNT_OF(gaps); at++) {
                gaps[at] = (float)(spacings[i] * (at % burst ? 1e-3 : 1 + 0.02 * rng_normal(&rng)));
            }
            gaps[7] = gaps[99] = 1e6F;
            assert_close(spacing_to_bucket(spacing_of_gaps(gaps, COUNT_OF(gaps))), spacings[i], 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_column_that_tells_rows_apart_names_the_node_or_the_feature),
        scratch_test(a_column_that_only_changes_is_no_key),
        scratch_test(tags_that_tell_series_apart_join_the_features_name),
        scratch_test(tags_are_chosen_so_that_nodes_share_their_features),
        scratch_test(series_are_kept_apart_or_refused_but_one_fast_sensor_is_averaged),
        scratch_test(files_of_several_nodes_are_not_averaged),
        scratch_test(counters_become_rates_across_wraps_and_resets),
        cmocka_unit_test(the_bucket_follows_the_spacing_through_jitter_bursts_and_outages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
