// What each fault does to a job. The simulator and the injector share it.
#pragma once

#include "common/base/rng.h"
#include "model/workflow/runs/columns.h"
#include "model/workflow/runs/label.h"

enum { WORKER_CORES = 4, FAULTS_MAX = 64 };

typedef enum {
    FAULT_CPU,  // `level` of a worker's four cores are taken
    FAULT_HDD,  // its disk writes `level` MB a second, and reads twice that
    FAULT_LOSS, // its link loses `level` per cent of packets
} FaultKind;

typedef struct {
    FaultKind kind;
    double level;
    Label label;
} Fault;

// Which jobs of an anomalous run have the fault.
typedef enum { SCOPE_MIXED, SCOPE_RUN, SCOPE_WORKERS, SCOPE_JOB } FaultScope;

// By FaultScope, NULL-terminated.
extern const char *const fault_scope_names[];

// The faults of a set of runs.
typedef struct {
    Fault faults[FAULTS_MAX];
    int fault_count;
    FaultScope scope;
    double anomalous; // the share of runs that have a fault
} FaultPlan;

// Each array has an entry for each of the DAG's jobs.
typedef struct {
    JobRecord *jobs;
    int *workers;       // -1 is the submit host
    bool *affected;     // which jobs have the fault
    const Fault *fault; // NULL for a normal run
    const char *origin; // the real run that it is a copy of, or NULL
} SimulatedRun;

// Fills the plan's faults from a list such as ["cpu_2", "loss_0.5"], or from NULL for the defaults.
bool fault_plan_parse(FaultPlan *plan, const cJSON *labels, Error *error);

// The size of the pool that runs a workflow.
int simulated_worker_count(int job_count);

SimulatedRun simulated_run_make(int job_count);
void simulated_run_free(SimulatedRun *run);
// From the jobs' types, chooses their workers, the fault of the run of this number, and the jobs
// that it affects. Any first few runs have the plan's mix of faults.
void simulated_run_plan(SimulatedRun *run, int job_count, const FaultPlan *plan, int number,
                        Rng *rng);

// Lengthens the job's durations by whole seconds, as the fault would, and moves its later times.
void job_record_apply_fault(JobRecord *job, const Fault *fault, FaultScope scope, Rng *rng);
// The same for a record that does not tell staging from the rest of the run time.
void job_record_apply_fault_unstaged(JobRecord *job, const Fault *fault, FaultScope scope,
                                     Rng *rng);
void job_record_wait_in_queue(JobRecord *job, double seconds);
// Moves the times from `first` on.
void job_record_shift(JobRecord *job, TraceField first, double seconds);
