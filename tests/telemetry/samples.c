#include "tests/telemetry/samples.h"

#include "model/telemetry/input/recording.h"
#include "tests/support/testing.h"

const char *read_matching(const char *pattern, const char *data_json) {
    static Error result;
    cJSON *json = test_json(data_json);
    cJSON *patterns = cJSON_CreateStringArray(&pattern, 1);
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

const char *read_files(const char *data_json) {
    return read_matching("*.csv*", data_json);
}

const char *read_one(const char *text, const char *data_json) {
    write_text("t.csv", text);
    return read_files(data_json);
}
