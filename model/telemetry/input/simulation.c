#include "model/telemetry/input/simulation.h"

#include <math.h>
#include <stdlib.h>

enum { CPU0_POWER, CPU1_POWER, CPU0_TEMP, CPU1_TEMP, NODE_POWER, SENSOR_COUNT };
enum { SAMPLE_SECONDS = 10, FAULT_STEPS = 90 };

static const char *const sensor_names[] = {"cpu0_power", "cpu1_power", "cpu0_temp", "cpu1_temp",
                                           "node_power"};
static const double START = 1735689600; // of the year 2025

typedef enum { HEALTHY, FAILING_FAN, THROTTLING, WASTEFUL_SUPPLY, STUCK_SENSOR } NodeCondition;

typedef struct {
    Rng rng;
    double load; // of the present job, from 0 to 1
    int job_steps_left;
    double cooling; // kelvin for each watt
    double temperatures[2];
    double readings[SENSOR_COUNT];
    int fault_start; // within each stretch of the watched time
} SimulatedNode;

static void schedule_job(SimulatedNode *node, NodeCondition condition) {
    // A fault of cooling or speed shows only under load.
    if (--node->job_steps_left > 0 && (condition == HEALTHY || node->load > 0)) {
        return;
    }
    bool idle = condition == HEALTHY && rng_uniform(&node->rng) < 0.25;
    node->load = idle ? 0 : 0.4 + 0.6 * rng_uniform(&node->rng);
    node->job_steps_left = 12 + rng_below(&node->rng, 90);
}

static void step_node(SimulatedNode *node, NodeCondition condition) {
    schedule_job(node, condition);
    double phase = node->load * (1 + 0.02 * rng_normal(&node->rng));
    double total = 0;
    for (int cpu = 0; cpu < 2; cpu++) {
        double power = 35 + 130 * phase * (condition == THROTTLING && cpu == 1 ? 0.5 : 1);
        double cooling = node->cooling * (condition == FAILING_FAN && cpu == 0 ? 1.6 : 1);
        // The second processor sits in the first one's exhaust.
        double settled = 28 + cooling * power + 0.03 * total;
        node->temperatures[cpu] += 0.3 * (settled - node->temperatures[cpu]);
        node->readings[CPU0_TEMP + cpu] =
            round(2 * (node->temperatures[cpu] + 0.3 * rng_normal(&node->rng))) / 2;
        node->readings[CPU0_POWER + cpu] = round(power + 1.5 * rng_normal(&node->rng));
        total += power;
    }
    total = (70 + 1.1 * total) * (condition == WASTEFUL_SUPPLY ? 1.25 : 1);
    if (condition != STUCK_SENSOR) {
        node->readings[NODE_POWER] = round(total + 3 * rng_normal(&node->rng));
    } else {
        node->job_steps_left -= 3;
    }
}

// The watched time is cut into one stretch for each fault, which strikes somewhere within it.
static NodeCondition condition_at(const TelemetrySimulation *simulation, SimulatedNode *node,
                                  int number, int step) {
    if (step < 0 || simulation->faults == 0) {
        return HEALTHY;
    }
    int stretch = (int)fmax(3, simulation->duration / SAMPLE_SECONDS / simulation->faults);
    int length = (int)fmin(FAULT_STEPS, stretch / 3.0);
    if (step % stretch == 0) {
        node->fault_start = length + rng_below(&node->rng, stretch - 3 * length + 1);
    }
    int since = step % stretch - node->fault_start;
    if (since < 0 || since >= length) {
        return HEALTHY;
    }
    return (NodeCondition)(FAILING_FAN + (number + step / stretch) % STUCK_SENSOR);
}

static bool name_everything(const TelemetrySimulation *simulation, Catalog *catalog, int *columns,
                            int *numbers, Error *error) {
    bool ok = true;
    for (int sensor = 0; ok && sensor < SENSOR_COUNT; sensor++) {
        ok = catalog_feature(catalog, sensor_names[sensor], &columns[sensor], error);
    }
    for (int i = 0; ok && i < simulation->nodes; i++) {
        char name[32];
        snprintf(name, sizeof name, "sim%02d", i + 1);
        ok = catalog_node(catalog, name, &numbers[i], error);
    }
    return ok && (!catalog_unmatched(catalog, catalog->data.features) ||
                  error_usage(error, "simulated nodes have only the features cpu0_power, "
                                     "cpu1_power, cpu0_temp, cpu1_temp and node_power"));
}

bool simulate_nodes(const TelemetrySimulation *simulation, uint64_t seed, Catalog *catalog,
                    Recording *history, Recording *watched, Error *error) {
    int first = -(int)(simulation->history / SAMPLE_SECONDS);
    int end = (int)(simulation->duration / SAMPLE_SECONDS);
    if ((double)(end - first) * simulation->nodes * SENSOR_COUNT > RECORDING_MAX_SAMPLES) {
        return error_usage(error, "data.simulate: more than the limit of %d samples",
                           RECORDING_MAX_SAMPLES);
    }
    int columns[SENSOR_COUNT] = {0};
    int *numbers = memory_new(simulation->nodes, sizeof *numbers);
    SimulatedNode *nodes = memory_new(simulation->nodes, sizeof *nodes);
    bool ok = name_everything(simulation, catalog, columns, numbers, error);
    for (int i = 0; i < simulation->nodes; i++) {
        nodes[i] = (SimulatedNode){.rng = rng_make(seed, i), .temperatures = {45, 45}};
        nodes[i].cooling = 0.25 + 0.05 * rng_uniform(&nodes[i].rng);
    }
    for (int step = first; ok && step < end; step++) {
        Recording *recording = step < 0 ? history : watched;
        for (int i = 0; i < simulation->nodes; i++) {
            NodeCondition condition = condition_at(simulation, &nodes[i], i, step);
            step_node(&nodes[i], condition);
            SensorSample sample = {.time = START + (double)(step - first) * SAMPLE_SECONDS,
                                   .value = condition != HEALTHY,
                                   .node = numbers[i],
                                   .column = LABEL_COLUMN};
            recording_add(recording, &sample);
            for (int sensor = 0; sensor < SENSOR_COUNT; sensor++) {
                sample.column = (int16_t)columns[sensor];
                sample.value = (float)nodes[i].readings[sensor];
                if (sample.column > LABEL_COLUMN) {
                    recording_add(recording, &sample);
                }
            }
        }
    }
    history->timed = watched->timed = true;
    catalog->timing = TIMING_CLOCK;
    free(nodes);
    free(numbers);
    return ok;
}
