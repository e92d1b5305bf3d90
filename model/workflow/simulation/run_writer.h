// Writes runs in the format of real traces, into a folder that is ready to train on:
// dag.json, runs/run-0001.csv and so on, and experiment.json.
#pragma once

#include "model/workflow/simulation/simulator.h"

typedef struct {
    const char *folder;
    const Dag *dag;
    int run_count; // how many there will be
} RunWriter;

// Writes all but the runs. Refuses a folder that holds anything, since old runs would mix with new.
bool run_writer_begin(const RunWriter *writer, Error *error);
// `number` counts from 0.
bool run_writer_add(const RunWriter *writer, int number, const SimulatedRun *run, Error *error);
