// What one simulated node costs a live monitor whose memory is full: every row is scored as it
// arrives, and the node retrains at each interval. Prints processor seconds for each interval.
// Usage: telemetry_live PRESET
#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "model/telemetry/alerts/monitor.h"
#include "model/telemetry/input/simulation.h"

enum { INTERVAL_SECONDS = 4 * 3600, MEASURED_INTERVALS = 2 };

static void feed(Monitor *monitor, const Recording *recording) {
    for (size_t i = 0; i < recording->count; i++) {
        monitor_add_sample(monitor, &recording->samples[i]);
        if (recording->samples[i].column == LABEL_COLUMN) {
            monitor_catch_up(monitor);
        }
    }
}

int main(int argc, char **argv) {
    cJSON *model = memory_check(cJSON_CreateObject());
    json_set(model, "preset", cJSON_CreateString(argc > 1 ? argv[1] : "default"));
    TelemetrySettings settings;
    Catalog catalog = {0};
    Recording warm_up = {0};
    Recording measured = {0};
    Error error;
    bool ok =
        telemetry_settings_read(&settings, model, &error) &&
        catalog_init(&catalog, &(TelemetryData){0}, &error) &&
        simulate_nodes(&(TelemetrySimulation){.nodes = 1,
                                              .history = INTERVAL_SECONDS * settings.memory + 600,
                                              .duration = INTERVAL_SECONDS * MEASURED_INTERVALS},
                       1, &catalog, &warm_up, &measured, &error);
    if (ok) {
        settings.bucket = recording_bucket(&warm_up, &settings);
        Monitor monitor = {.settings = &settings, .catalog = &catalog};
        feed(&monitor, &warm_up);
        double start = clock_cpu();
        feed(&monitor, &measured);
        printf("%g\n", (clock_cpu() - start) / MEASURED_INTERVALS);
        monitor_free(&monitor);
    } else {
        log_error(&error);
    }
    recording_free(&warm_up);
    recording_free(&measured);
    catalog_free(&catalog);
    cJSON_Delete(model);
    return ok ? 0 : 1;
}
