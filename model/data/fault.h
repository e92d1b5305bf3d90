// What each fault does to a job. The simulator and the injector share it.
#pragma once

#include "common/rng.h"
#include "model/data/columns.h"
#include "model/data/label.h"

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

// Which jobs of an anomalous run suffer.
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

// One row of a trace, by Field. NaN where the job has no such phase.
typedef struct {
    double fields[FIELD_COUNT];
} JobRecord;

// The seconds that a fault adds to each phase.
typedef struct {
    double queue, stage_in, compute, stage_out;
} Slowdown;

// Fills the plan's faults from a list such as ["cpu_2", "loss_0.5"], or from NULL for the defaults.
bool fault_plan_parse(FaultPlan *plan, const cJSON *labels, Error *error);
// The fault of the run of this number, from 0, or NULL. Any first few runs have the plan's mix.
const Fault *fault_plan_pick(const FaultPlan *plan, int run);

// Marks the jobs that suffer, at least one, given the worker of each; -1 is the submit host.
void fault_plan_strike(const FaultPlan *plan, const int *workers, int job_count, Rng *rng,
                       bool *struck);

// In whole seconds, as traces are. `alone` is for a job that is the run's only victim, which then
// meets the fault at full strength.
Slowdown fault_slowdown(const Fault *fault, const JobRecord *job, bool alone, Rng *rng);
// Lengthens the job's durations, and moves its later times to match.
void job_record_slow_down(JobRecord *job, const Slowdown *slowdown);
// Moves the times from `first` on.
void job_record_shift(JobRecord *job, Field first, double seconds);
