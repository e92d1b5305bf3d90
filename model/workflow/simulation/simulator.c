#include "model/workflow/simulation/simulator.h"

#include "model/workflow/simulation/simulated_dag.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SIMULATED_JOBS = 20000000 };

typedef struct {
    int jobs, runs, seed;
    const cJSON *faults;
    FaultScope scope;
    double anomalous;
} SimulationKeys;

const Setting simulation_settings[] = {
    {SETTING(SimulationKeys, jobs, SETTING_INT), .low = SIMULATED_MIN_JOBS, .high = DAG_MAX_JOBS,
     .help = "The jobs of the simulated workflow (default 38)."},
    {SETTING(SimulationKeys, runs, SETTING_INT), .low = 1, .high = 1e6,
     .help = "How many runs to simulate (default 400)."},
    {SETTING(SimulationKeys, seed, SETTING_INT), .low = 0, .high = INT32_MAX,
     .help = "Another seed gives other runs of the same workflow (default 1)."},
    {SETTING(SimulationKeys, faults, SETTING_TEXTS),
     .help = "The faults, such as cpu_2, hdd_10 or loss_0.5 (default: three strengths of each)."},
    {SETTING(SimulationKeys, scope, SETTING_CHOICE), .choices = fault_scope_names,
     .help = "What a fault hits: the whole run, some workers, one job, or by default a mix of the "
             "first two."},
    {SETTING(SimulationKeys, anomalous, SETTING_FLOAT), .low = 0, .high = 1,
     .help = "The share of runs that have a fault (default 0.6)."},
    {0},
};

bool simulation_parse(SimulationSettings *simulation, const cJSON *json, const char *where,
                      Error *error) {
    SimulationKeys keys = {
        .jobs = 38, .runs = 400, .seed = 1, .scope = SCOPE_MIXED, .anomalous = 0.6};
    if (!settings_read(simulation_settings, json, where, &keys, error)) {
        return false;
    }
    if ((double)keys.jobs * keys.runs > MOST_SIMULATED_JOBS) {
        return error_usage(error, "%s: %d runs of %d jobs are over the limit of %d jobs in all",
                           where, keys.runs, keys.jobs, MOST_SIMULATED_JOBS);
    }
    *simulation = (SimulationSettings){
        .jobs = keys.jobs,
        .runs = keys.runs,
        .seed = keys.seed,
        .plan = {.scope = keys.scope, .anomalous = keys.anomalous},
    };
    return fault_plan_parse(&simulation->plan, keys.faults, error) ||
           error_context(error, "%s.faults", where);
}

typedef struct {
    double slowness;
    double free_at[WORKER_CORES];
} SimulatedWorker;

// What differs between normal runs, and so hides a weak fault.
typedef struct {
    double input_scale; // more data takes longer
    double bandwidth;   // bytes a second for one transfer
    double contention;  // others' load on the scheduler and the workers
} RunConditions;

struct Simulator {
    SimulationSettings simulation;
    Dag *dag;
    JobProfile *profiles;
    SimulatedWorker *workers;
    int worker_count;
    double *ready; // when each job's parents are done
    SimulatedRun run;
};

Simulator *simulator_new(const SimulationSettings *simulation) {
    int jobs = simulation->jobs;
    Simulator *simulator = memory_new(1, sizeof *simulator);
    simulator->simulation = *simulation;
    simulator->dag = simulated_dag_new(jobs);
    simulator->profiles = memory_new(jobs, sizeof(JobProfile));
    for (int job = 0; job < jobs; job++) {
        simulator->profiles[job] = simulated_job_profile(simulator->dag->jobs[job]);
    }
    simulator->worker_count = simulated_worker_count(jobs);
    simulator->workers = memory_new(simulator->worker_count, sizeof(SimulatedWorker));
    simulator->ready = memory_new(jobs, sizeof(double));
    simulator->run = simulated_run_make(jobs);
    return simulator;
}

void simulator_free(Simulator *simulator) {
    if (!simulator) {
        return;
    }
    dag_free(simulator->dag);
    free(simulator->profiles);
    free(simulator->workers);
    free(simulator->ready);
    simulated_run_free(&simulator->run);
    free(simulator);
}

const Dag *simulator_dag(const Simulator *simulator) {
    return simulator->dag;
}

static double noise(Rng *rng, double spread) {
    return exp(spread * rng_normal(rng));
}

// Now and then a phase takes much longer for no reason at all.
static double straggle(Rng *rng) {
    return rng_uniform(rng) < 0.03 ? 1 + rng_uniform(rng) : 1;
}

static double transfer_time(double bytes, const RunConditions *conditions, Rng *rng) {
    return round(2 + rng_uniform(rng) +
                 bytes / conditions->bandwidth * noise(rng, 0.3) * straggle(rng));
}

// A job with no fault that finds a free core at once.
static JobRecord draw_job(const JobProfile *profile, double ready, double slowness,
                          const RunConditions *conditions, Rng *rng) {
    JobRecord job;
    double *fields = job.fields;
    double size = conditions->input_scale * noise(rng, 0.05);
    double cpu_time = profile->cpu_time * size * slowness * noise(rng, 0.05);
    double waiting = cpu_time * conditions->contention * noise(rng, 0.5);
    bool stages = profile->type == JOB_COMPUTE;
    fields[FIELD_TYPE] = profile->type;
    fields[FIELD_IS_CLUSTERED] = 0;
    fields[FIELD_CPU_TIME] = round(10 * cpu_time) / 10;
    fields[FIELD_STAGE_IN_BYTES] = round(profile->input_bytes * size);
    fields[FIELD_STAGE_OUT_BYTES] = round(profile->output_bytes * size);
    fields[FIELD_STAGE_IN_DELAY] = transfer_time(fields[FIELD_STAGE_IN_BYTES], conditions, rng);
    fields[FIELD_STAGE_OUT_DELAY] = transfer_time(fields[FIELD_STAGE_OUT_BYTES], conditions, rng);
    fields[FIELD_RUNTIME] = round(3 + 2 * rng_uniform(rng) + (cpu_time + waiting) * straggle(rng)) +
                            (stages ? fields[FIELD_STAGE_IN_DELAY] : 0) +
                            (profile->type == JOB_AUXILIARY ? 0 : fields[FIELD_STAGE_OUT_DELAY]);
    fields[FIELD_WMS_DELAY] = 4 + rng_below(rng, 5);
    fields[FIELD_QUEUE_DELAY] =
        round((stages ? 5 + 30 * conditions->contention : 1) * noise(rng, 0.6));
    fields[FIELD_POST_SCRIPT_DELAY] = 5;
    fields[FIELD_PRE_SCRIPT_START] = NAN;
    fields[FIELD_PRE_SCRIPT_END] = NAN;
    fields[FIELD_PRE_SCRIPT_DELAY] = NAN;
    fields[FIELD_READY] = ready;
    fields[FIELD_SUBMIT] = ready + fields[FIELD_WMS_DELAY];
    fields[FIELD_EXECUTE_START] = fields[FIELD_SUBMIT] + fields[FIELD_QUEUE_DELAY];
    fields[FIELD_EXECUTE_END] = fields[FIELD_EXECUTE_START] + fields[FIELD_RUNTIME];
    fields[FIELD_POST_SCRIPT_START] = fields[FIELD_EXECUTE_END];
    fields[FIELD_POST_SCRIPT_END] = fields[FIELD_EXECUTE_END] + fields[FIELD_POST_SCRIPT_DELAY];
    return job;
}

static void wait_for_core(SimulatedWorker *worker, JobRecord *job) {
    double *free_at = &worker->free_at[0];
    for (int core = 1; core < WORKER_CORES; core++) {
        free_at = worker->free_at[core] < *free_at ? &worker->free_at[core] : free_at;
    }
    job_record_wait_in_queue(job, fmax(0, *free_at - job->fields[FIELD_EXECUTE_START]));
    *free_at = job->fields[FIELD_EXECUTE_END];
}

static void run_job(Simulator *simulator, int job, const RunConditions *conditions, Rng *rng) {
    SimulatedRun *run = &simulator->run;
    SimulatedWorker *worker = run->workers[job] < 0 ? NULL : &simulator->workers[run->workers[job]];
    JobRecord *record = &run->jobs[job];
    *record = draw_job(&simulator->profiles[job], simulator->ready[job],
                       worker ? worker->slowness : 1, conditions, rng);
    if (run->affected[job]) {
        job_record_apply_fault(record, run->fault, simulator->simulation.plan.scope, rng);
    }
    if (worker) {
        wait_for_core(worker, record);
    }
    const Dag *dag = simulator->dag;
    for (int i = dag->first_edges[job]; i < dag->first_edges[job + 1]; i++) {
        double *ready = &simulator->ready[dag->edges[i].child];
        *ready = fmax(*ready, record->fields[FIELD_POST_SCRIPT_END]);
    }
}

const SimulatedRun *simulator_run(Simulator *simulator, int number) {
    const SimulationSettings *simulation = &simulator->simulation;
    SimulatedRun *run = &simulator->run;
    Rng rng = rng_make(simulation->seed, number);
    RunConditions conditions;
    conditions.input_scale = noise(&rng, 0.2);
    conditions.bandwidth = 2.5e7 * noise(&rng, 0.3);
    conditions.contention = 0.1 * noise(&rng, 0.6);
    for (int i = 0; i < simulator->worker_count; i++) {
        simulator->workers[i] = (SimulatedWorker){.slowness = noise(&rng, 0.08)};
    }
    for (int job = 0; job < simulation->jobs; job++) {
        run->jobs[job].fields[FIELD_TYPE] = simulator->profiles[job].type;
        simulator->ready[job] = 1.7e9 + 3600.0 * number;
    }
    simulated_run_plan(run, simulation->jobs, &simulation->plan, number, &rng);
    for (int i = 0; i < simulation->jobs; i++) {
        run_job(simulator, simulator->dag->order[i], &conditions, &rng);
    }
    return run;
}
