// Telemetry that loads must give finite samples of known nodes, and turn into rows.
#include "tests/fuzz/harness.h"

#include "model/telemetry/input/recording.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error = {0};
    TelemetryData data;
    TelemetrySettings settings;
    Catalog catalog;
    harness_require(telemetry_data_read(&data, NULL, &error) &&
                    telemetry_settings_read(&settings, NULL, &error) &&
                    catalog_init(&catalog, &data, &error));
    const char *path = harness_file(bytes, size);
    Recording recording = {0};
    if (recording_read(&recording, &path, 1, &catalog, &error)) {
        for (size_t i = 0; i < recording.count; i++) {
            const SensorSample *sample = &recording.samples[i];
            harness_require(isfinite(sample->time) && isfinite(sample->value));
            harness_require(sample->node >= 0 && sample->node < catalog.nodes.count);
        }
        settings.bucket = recording_bucket(&recording, &settings);
        Series *rows = recording_rows(&recording, &settings, catalog.nodes.count);
        series_free_all(rows, catalog.nodes.count);
    } else {
        harness_require_message(&error);
    }
    recording_free(&recording);
    catalog_free(&catalog);
    return 0;
}
