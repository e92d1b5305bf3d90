// Writes runs as CSV traces, into a folder that is ready to train on: dag.json, runs/*.csv and
// experiment.json.
#pragma once

#include "model/workflow/runs/formats/recorded_run.h"
#include "model/workflow/simulation/simulator.h"

typedef struct {
    const char *folder;
    const Dag *dag;
    int run_count;   // how many simulated ones there will be
    FieldSet fields; // the columns of simulated ones
} RunWriter;

// Writes all but the runs. Refuses a folder that holds anything, since old runs would mix with new.
bool run_writer_begin(const RunWriter *writer, bool labelled, Error *error);
// `number` counts from 0.
bool run_writer_add(const RunWriter *writer, int number, const SimulatedRun *run, Error *error);
// As runs/NAME.csv, or with a number after the name if that is taken. `label` may be NULL.
bool run_writer_add_recorded(const RunWriter *writer, const char *name, const RecordedRun *run,
                             const Label *label, Error *error);
