#include "model/workflow/simulation/fault.h"

#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

enum { JOBS_PER_WORKER = 10, MIN_WORKERS = 2 };

// The seconds that a fault adds to each phase.
typedef struct {
    double queue, stage_in, compute, stage_out;
} Slowdown;

const char *const fault_scope_names[] = {"mixed", "run", "workers", "job", NULL};

static const char *const fault_kind_names[] = {"cpu", "hdd", "loss", NULL};

static bool add_fault(FaultPlan *plan, const char *text, Error *error) {
    static const double level_limits[] = {WORKER_CORES, 1e6, 100};
    if (plan->fault_count == FAULTS_MAX) {
        return error_usage(error, "more than the limit of %d faults", FAULTS_MAX);
    }
    Fault *fault = &plan->faults[plan->fault_count++];
    if (!label_parse(text, &fault->label, error)) {
        return false;
    }
    Label category = label_category(&fault->label);
    int kind = text_find(fault_kind_names, category.text);
    char *end;
    fault->level = strtod(label_level(&fault->label), &end);
    if (kind < 0 || *end != '\0' || !(fault->level >= 1e-3 && fault->level < level_limits[kind])) {
        return error_usage(
            error,
            "\"%s\" is no fault: expected cpu_N (N of %d cores taken), hdd_N (a disk "
            "that writes N MB/s) or loss_N (N%% of packets lost)",
            text, WORKER_CORES);
    }
    fault->kind = kind;
    return true;
}

bool fault_plan_parse(FaultPlan *plan, const cJSON *labels, Error *error) {
    static const char *const defaults[] = {"cpu_2",  "hdd_20",  "loss_0.5", "cpu_3", "hdd_10",
                                           "loss_1", "cpu_2.5", "hdd_5",    "loss_3"};
    plan->fault_count = 0;
    int count = labels ? cJSON_GetArraySize(labels) : COUNT_OF(defaults);
    for (int i = 0; i < count; i++) {
        const char *text = labels ? cJSON_GetArrayItem(labels, i)->valuestring : defaults[i];
        if (!add_fault(plan, text, error)) {
            return false;
        }
    }
    return count > 0 || error_usage(error, "expected at least one fault");
}

static const Fault *pick_fault(const FaultPlan *plan, int run) {
    int earlier = (int)floor(run * plan->anomalous + 1e-9);
    bool is_anomalous = floor((run + 1) * plan->anomalous + 1e-9) > earlier;
    return is_anomalous ? &plan->faults[earlier % plan->fault_count] : NULL;
}

static int pick_job_on_worker(const int *workers, int job_count, Rng *rng) {
    int chosen = 0;
    int seen = 0;
    for (int job = 0; job < job_count; job++) {
        if (workers[job] >= 0 && rng_below(rng, ++seen) == 0) {
            chosen = job;
        }
    }
    return chosen;
}

static void choose_affected_jobs(SimulatedRun *run, int job_count, FaultScope scope, Rng *rng) {
    if (scope == SCOPE_MIXED) {
        scope = rng_below(rng, 2) ? SCOPE_RUN : SCOPE_WORKERS;
    }
    const int *workers = run->workers;
    int first_affected = pick_job_on_worker(workers, job_count, rng);
    double share = 0.1 + 0.4 * rng_uniform(rng);
    uint64_t seed = rng_next(rng);
    for (int job = 0; job < job_count; job++) {
        Rng worker_rng = rng_make(seed, (uint64_t)workers[job]);
        bool on_faulty_worker = workers[job] >= 0 && (workers[job] == workers[first_affected] ||
                                                      rng_uniform(&worker_rng) < share);
        run->affected[job] = job == first_affected || scope == SCOPE_RUN ||
                             (scope == SCOPE_WORKERS && on_faulty_worker);
    }
}

// The others run on the submit host.
static bool runs_on_worker(const JobRecord *job) {
    return job->fields[FIELD_TYPE] != JOB_AUXILIARY && job->fields[FIELD_TYPE] != JOB_TRANSFER;
}

int simulated_worker_count(int job_count) {
    return MIN_WORKERS + job_count / JOBS_PER_WORKER;
}

SimulatedRun simulated_run_make(int job_count) {
    return (SimulatedRun){
        .jobs = memory_new(job_count, sizeof(JobRecord)),
        .workers = memory_new(job_count, sizeof(int)),
        .affected = memory_new(job_count, sizeof(bool)),
    };
}

void simulated_run_free(SimulatedRun *run) {
    free(run->jobs);
    free(run->workers);
    free(run->affected);
}

void simulated_run_plan(SimulatedRun *run, int job_count, const FaultPlan *plan, int number,
                        Rng *rng) {
    int workers = simulated_worker_count(job_count);
    for (int job = 0; job < job_count; job++) {
        run->workers[job] = runs_on_worker(&run->jobs[job]) ? rng_below(rng, workers) : -1;
        run->affected[job] = false;
    }
    run->fault = pick_fault(plan, number);
    if (run->fault) {
        choose_affected_jobs(run, job_count, plan->scope, rng);
    }
}

static double field_or_zero(const JobRecord *job, TraceField field) {
    return job->fields[field] > 0 ? job->fields[field] : 0;
}

// A transfer already takes some time, and only lasts longer if the new rate is what limits it.
static double extra_transfer_time(const JobRecord *job, TraceField delay, TraceField bytes,
                                  double rate) {
    double limited = field_or_zero(job, bytes) / rate;
    return job->fields[delay] >= 0 ? fmax(0, limited - job->fields[delay]) : 0;
}

// The worker's jobs share the cores that are left, which stretches the time that each computes.
static Slowdown slow_cpu(const JobRecord *job, double cores_taken, double neighbours) {
    double busy = field_or_zero(job, FIELD_RUNTIME) - field_or_zero(job, FIELD_STAGE_IN_DELAY) -
                  field_or_zero(job, FIELD_STAGE_OUT_DELAY);
    if (job->fields[FIELD_CPU_TIME] >= 0) {
        busy = fmin(busy, job->fields[FIELD_CPU_TIME]);
    }
    double stretch = (1 + neighbours) / (WORKER_CORES - cores_taken);
    return (Slowdown){.compute = fmax(0, busy) * fmax(0, stretch - 1)};
}

// Inputs are written as they arrive; outputs are written by the job and read to be sent.
static Slowdown slow_disk(const JobRecord *job, double megabytes, double neighbours, Rng *rng) {
    double rate = 1e6 * megabytes / (1 + neighbours * rng_uniform(rng));
    return (Slowdown){
        .stage_in = extra_transfer_time(job, FIELD_STAGE_IN_DELAY, FIELD_STAGE_IN_BYTES, rate),
        .compute = field_or_zero(job, FIELD_STAGE_OUT_BYTES) / rate,
        .stage_out =
            extra_transfer_time(job, FIELD_STAGE_OUT_DELAY, FIELD_STAGE_OUT_BYTES, 2 * rate),
    };
}

// TCP's throughput is about 1.22 segments a round trip over the root of the loss (Mathis et al.).
// The scheduler's own messages wait a second for each one that is lost.
static Slowdown slow_network(const JobRecord *job, double percent, Rng *rng) {
    enum { SEGMENT_BYTES = 1460, MESSAGES = 40 };
    double round_trip = 0.0015 + 0.001 * rng_uniform(rng);
    double rate = 1.22 * SEGMENT_BYTES / (round_trip * sqrt(percent / 100));
    Slowdown slowdown = {
        .stage_in = extra_transfer_time(job, FIELD_STAGE_IN_DELAY, FIELD_STAGE_IN_BYTES, rate),
        .stage_out = extra_transfer_time(job, FIELD_STAGE_OUT_DELAY, FIELD_STAGE_OUT_BYTES, rate),
    };
    for (int message = 0; message < MESSAGES; message++) {
        slowdown.queue += 100 * rng_uniform(rng) < percent;
    }
    return slowdown;
}

void job_record_apply_fault(JobRecord *job, const Fault *fault, FaultScope scope, Rng *rng) {
    if (!runs_on_worker(job)) {
        return;
    }
    // How many other jobs the worker runs meanwhile, on average. A lone faulty job must stand out.
    double neighbours = WORKER_CORES - 1 - (scope == SCOPE_JOB ? 0 : 2 * rng_uniform(rng));
    Slowdown extra = fault->kind == FAULT_CPU   ? slow_cpu(job, fault->level, neighbours)
                     : fault->kind == FAULT_HDD ? slow_disk(job, fault->level, neighbours, rng)
                                                : slow_network(job, fault->level, rng);
    double running = round(extra.stage_in) + round(extra.compute) + round(extra.stage_out);
    job->fields[FIELD_STAGE_IN_DELAY] += round(extra.stage_in);
    job->fields[FIELD_STAGE_OUT_DELAY] += round(extra.stage_out);
    job->fields[FIELD_RUNTIME] += running;
    job_record_shift(job, FIELD_EXECUTE_END, running);
    job_record_wait_in_queue(job, extra.queue);
}

// The time in which the job did not compute stands in for its transfers, at a usual rate.
void job_record_apply_fault_unstaged(JobRecord *job, const Fault *fault, FaultScope scope,
                                     Rng *rng) {
    const double usual_rate = 5e7;
    const double least_share = 0.1;
    double runtime = field_or_zero(job, FIELD_RUNTIME);
    double waiting = fmax(runtime - field_or_zero(job, FIELD_CPU_TIME), least_share * runtime);
    JobRecord staged = *job;
    staged.fields[FIELD_STAGE_IN_DELAY] = fault->kind == FAULT_CPU ? 0 : waiting;
    staged.fields[FIELD_STAGE_IN_BYTES] = waiting * usual_rate;
    job_record_apply_fault(&staged, fault, scope, rng);
    staged.fields[FIELD_STAGE_IN_DELAY] = job->fields[FIELD_STAGE_IN_DELAY];
    staged.fields[FIELD_STAGE_IN_BYTES] = job->fields[FIELD_STAGE_IN_BYTES];
    *job = staged;
}

void job_record_wait_in_queue(JobRecord *job, double seconds) {
    job->fields[FIELD_QUEUE_DELAY] += seconds;
    job_record_shift(job, FIELD_EXECUTE_START, seconds);
}

void job_record_shift(JobRecord *job, TraceField first, double seconds) {
    for (int field = first; field <= FIELD_POST_SCRIPT_END; field++) {
        job->fields[field] += seconds;
    }
}
