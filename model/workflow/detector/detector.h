// A workflow detector: all that is needed to judge a new run, and nothing of the data it learned
// from. Judging takes three steps: read a run's features, encode them as inputs, and predict.
#pragma once

#include "model/workflow/detector/forest_classifier.h"
#include "model/workflow/detector/scaler.h"
#include "model/workflow/runs/run_reader.h"

typedef struct {
    char *name;
    Dag *dag;
    Spread *profile; // NULL if nothing is known of its jobs
    PeerGroups peers;
    GcnEdge *edges;     // the DAG's, in the same order
    int *vectors;       // each job's learned vector; NULL for a workflow that was not trained on
    double normal_odds; // multiplies the odds of "normal" in predictions: a threshold, or else 1
    bool was_noted, lack_was_noted; // by detector_note_run
} KnownWorkflow;

typedef struct {
    DetectorSettings settings;
    Columns *columns;
    bool unlabelled; // it learned from injected faults, and each workflow has a threshold
    Scaler scaler;
    KnownWorkflow *workflows;
    int workflow_count;
    int trained_job_count; // over the workflows that it was trained on
    // What the probabilities are of: "normal", then each cause of fault, or else "anomalous".
    char *outputs[DATASET_MAX_CLASSES];
    int output_count;
    // Either networks, whose probabilities are averaged, or a forest.
    Gcn *networks[DETECTOR_MAX_NETWORKS];
    int network_count;
    ForestClassifier *forest;
} Detector;

bool detector_save(const Detector *detector, const char *path, Error *error);
// Errors start with the path.
Detector *detector_load(const char *path, int threads, Error *error);
// Safe on a half-built one.
void detector_free(Detector *detector);

// Takes ownership of the DAG. Workflows that are trained on come first.
KnownWorkflow *detector_add_workflow(Detector *detector, const char *name, Dag *dag, bool trained);
// An untrained one, shaped by the settings. Fails if it would be too large.
bool detector_add_network(Detector *detector, uint64_t seed, int threads, Error *error);
// Frees the networks or forest, and the outputs, keeping what encodes runs.
void detector_clear_classifier(Detector *detector);

// Whether the outputs are the causes of fault.
bool detector_knows_causes(const Detector *detector);
ForestShape detector_forest_shape(const Detector *detector);

// NewRun.dag is then a position in `workflows`. Free it before the detector.
ALLOCATES RunReader *detector_run_reader(const Detector *detector);

// Returns scaler_input_count inputs for each job, for the caller to free.
ALLOCATES float *detector_encode(const Detector *detector, int workflow, const float *features);

typedef struct {
    int workflow;
    const float *inputs;
} EncodedRun;

// The jobs of a run at node level, and 1 at graph level.
int detector_case_count(const Detector *detector, int workflow);

// Returns output_count probabilities for each case of each run, for the caller to free.
ALLOCATES float *detector_predict(Detector *detector, const EncodedRun *runs, int count);

// For training. A run's graph is the position of its workflow. Adding workflow_count to that, here
// and in detector_encode, treats the workflow as unknown: no job vectors and no profile.
void detector_bind(const Detector *detector, Gcn *network, const GcnRun *runs, int count);

// As gcn_probe, averaged over the networks, of which there must be some. probe->graph is the
// position of a workflow, its features are inputs, and its labels are positions in `outputs`.
double detector_probe(Detector *detector, const GcnProbe *probe);

typedef struct {
    bool anomalous;
    double probability; // of any fault
    int fault;          // the likeliest output other than "normal"
    bool failed;        // the job or run did, so the model was not asked
} Verdict;

// From one case's probabilities, by the rule that the model's metrics use.
Verdict detector_verdict(const Detector *detector, const float *probabilities);
// The same for a case of a run with these job states, where a failure overrules the model.
// `probabilities` are the whole run's.
Verdict detector_judge(const Detector *detector, const NewRun *run, const float *probabilities,
                       int which);
// Whether the case gets a verdict: the job, or any job of the run, has finished or failed.
bool detector_case_is_decided(const Detector *detector, const NewRun *run, int which);
// The job most to blame for a failure, or else the decided case that is least likely to be normal.
// -1 if none is decided.
int detector_most_suspect(const Detector *detector, const NewRun *run, const float *probabilities);
// "failed", the likeliest fault, or NULL if the model does not name causes.
const char *detector_cause(const Detector *detector, Verdict verdict);
