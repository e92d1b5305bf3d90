#include "tests/support/shell.h"
#include "tests/support/testing.h"

TEST(the_stopped_fans_of_raw_influxdb_exports_are_caught) {
    write_json("e.json", "{'model': {'type': 'lstm_autoencoder'}, 'data': {'features': ["
                         "'Cpu1_Temp', 'Cpu2_Temp', 'PSU1_Total_Power', 'PSU2_Total_Power', "
                         "'Inlet_Temp']}}");
    const char *out = shell_ok("ln -s '%s' bmc; wfhps monitor e.json bmc/2023*.csv "
                               "--set 'data.train=bmc/2024*.csv' --format csv",
                               real_data("telemetry/bmc"));
    assert_contains(out, "bmc,2023-06-19T07:5");
    assert_contains(out, "bmc,2023-07-05T14:29");
    assert_contains(out, "bmc,2023-07-05T14:44");
}

int main(void) {
    real_data("telemetry/bmc");
    const struct CMUnitTest tests[] = {
        scratch_test(the_stopped_fans_of_raw_influxdb_exports_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
