// Files that earlier releases wrote must go on giving the same alerts. Never regenerate them.
// Their node is simulated, and runs hot from 22:33:00 to 22:35:40.
#include "common/base/json.h"
#include "tests/support/shell.h"
#include "tests/support/testing.h"

#include <string.h>

#define FORMAT_1 "'" WFHPS_SOURCE_DIR "/tests/telemetry/format_1'/"

static void assert_alert(const char *stored, const char *start, double score) {
    write_json("e.json", "{'model': {'type': 'lstm_autoencoder'}}");
    const char *out = shell_ok("cat " FORMAT_1 "%s >state && wfhps monitor e.json " FORMAT_1
                               "next.csv --state state --format json",
                               stored);
    Error error;
    cJSON *alerts = json_parse(out, strlen(out), &error);
    assert_int_equal(cJSON_GetArraySize(alerts), 1);
    assert_string_equal(json_get(alerts->child, "start")->valuestring, start);
    assert_string_equal(json_get(alerts->child, "end")->valuestring, "2023-11-14T22:36:00.000Z");
    assert_string_equal(json_get(alerts->child, "features")->valuestring, "temp");
    assert_close(json_get(alerts->child, "score")->valuedouble, score, 1e-4);
    cJSON_Delete(alerts);
}

TEST(a_trained_model_of_format_1_scores_from_the_first_row) {
    assert_alert("model.safetensors", "2023-11-14T22:35:00.000Z", 3.381498);
}

TEST(a_state_of_format_1_carries_on_with_its_open_alert) {
    assert_alert("state.safetensors", "2023-11-14T22:32:40.000Z", 3.409687);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_trained_model_of_format_1_scores_from_the_first_row),
        scratch_test(a_state_of_format_1_carries_on_with_its_open_alert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
