// Which jobs, features and edges of a run lead a detector to suspect a fault.
#pragma once

#include "model/workflow/explain/masks.h"

enum { EXPLAIN_WHOLE_RUN = -1 };

typedef struct {
    NewRun run;
    int job;  // or EXPLAIN_WHOLE_RUN
    int hops; // how far the job's neighbourhood reaches
} ExplanationRequest;

typedef struct {
    const Dag *dag;
    const Quantities *quantities;
    int job;           // as asked
    bool *in_scope;    // [job]: the neighbourhood, or every job
    bool *flagged;     // [job]: judged anomalous by a node-level model
    Verdict verdict;   // on the run, on the job, or on the run's most suspect job
    Fidelity fidelity; // of the likeliest fault
    float *values;     // [job][quantity]
    float *usual;      // [job][quantity]: the reference runs' median; NaN if it is not known
    // Importances, from 0 to 1.
    float *features; // [job][quantity]
    float *edges;
    float *jobs; // each one's share of the feature mask
} Explanation;

// Where the verdict is "normal", it explains what comes nearest to a fault, and where it is a
// failure it names the jobs that failed. The run or job must be decided. The result borrows from
// the detector, which must have networks rather than a forest.
ALLOCATES Explanation *explanation_new(Detector *detector, const ExplanationRequest *request);
void explanation_free(Explanation *explanation);

// The positions of the importances, greatest first, for the caller to free.
ALLOCATES int *explanation_rank(const float *importances, int count);
// The position in `quantities` of the job's most important feature.
int explanation_top_feature(const Explanation *explanation, int job);
