// Points a trained detector at another workflow or site, without training it again.
#pragma once

#include "model/workflow/detector/detector.h"

// Either may be NULL. `dag_path` adds a workflow that the detector was not trained on.
// `baseline_patterns`, NULL-terminated, match normal runs; the jobs of their workflow
// are from then on compared with those, and the odds of "normal" are raised until most pass.
bool detector_adapt(Detector *detector, const char *dag_path, const char *const *baseline_patterns,
                    Error *error);

// As run_reader_read. A run that holds a DAG of its own adds that workflow to the detector.
bool detector_read_run(Detector *detector, RunReader *reader, const char *path, NewRun *run,
                       Error *error);

// Fails, saying why, if the model's verdicts on this workflow would mean nothing.
bool detector_check_workflow(const Detector *detector, int workflow, Error *error);

// Logs, for a run that is to be judged, which jobs did not finish. Once for each workflow, it
// also logs the columns that a run lacks, and whether the model is ill suited to the workflow.
void detector_note_run(Detector *detector, const char *path, const NewRun *run);
