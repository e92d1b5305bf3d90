// A monitor's state that loads must be able to carry on.
#include "tests/fuzz/harness.h"

#include "model/telemetry/alerts/state.h"

enum { ROWS = 20 };

static void carry_on(Monitor *monitor, int node) {
    int64_t first = monitor->nodes[node].buckets.front;
    for (int64_t step = first; step < first + ROWS; step++) {
        for (int column = LABEL_COLUMN + 1; column < monitor->catalog->features.count; column++) {
            SensorSample sample = {monitor_time(monitor, step), (float)(step % 7), node,
                                   .column = (int16_t)column};
            monitor_add_sample(monitor, &sample);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error = {0};
    TelemetrySettings settings = {0};
    Catalog catalog;
    harness_require(catalog_init(&catalog, &(TelemetryData){0}, &error));
    Monitor monitor = {.settings = &settings, .catalog = &catalog, .silent = true};
    if (state_load(&monitor, &settings, NULL, harness_model_file(bytes, size), &error)) {
        // A million epochs are valid, and no finding.
        settings.epochs = 1;
        for (int node = 0; node < monitor.node_count; node++) {
            carry_on(&monitor, node);
        }
        monitor_finish(&monitor);
    } else {
        harness_require_message(&error);
    }
    monitor_free(&monitor);
    catalog_free(&catalog);
    return 0;
}
