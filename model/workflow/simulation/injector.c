#include "model/workflow/simulation/injector.h"

#include "common/base/log.h"
#include "model/workflow/runs/trace.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct Injector {
    SimulationSettings simulation;
    const Dag *dag;
    JobRecord *sources; // [source][job]
    int source_count;
    int *source_order;
    double *old_ready, *new_ready; // when each job's parents were done, and now are
    SimulatedRun run;
};

static bool read_source(Injector *injector, Trace *trace, const char *path, Error *error) {
    *trace->label_set = (LabelSet){0};
    if (!trace_read(trace, path, error)) {
        return false;
    }
    if (trace->label_set->fault_count > 0) {
        return error_usage(error, "%s: it already has the fault %s", path,
                           trace->label_set->faults[0].text);
    }
    size_t jobs = injector->dag->job_count;
    memcpy(injector->sources + injector->source_count++ * jobs, trace->values,
           jobs * sizeof(JobRecord));
    return true;
}

static bool read_sources(Injector *injector, const char *const *paths, int count, Error *error) {
    Columns *columns = memory_check(columns_from_json(NULL, error));
    LabelSet labels;
    Trace trace = {.dags = &injector->dag,
                   .dag_count = 1,
                   .columns = columns,
                   .label_set = &labels,
                   .unlabelled_is_normal = true};
    Error later;
    for (int i = 0; i < count; i++) {
        read_source(injector, &trace, paths[i], injector->source_count == i ? error : &later);
    }
    trace_free(&trace);
    columns_free(columns);
    if (injector->source_count == 0) {
        return error_context(error, "found no normal run to inject faults into");
    }
    if (injector->source_count < count) {
        log_warning("skipped %d of the %d runs; the first is %s", count - injector->source_count,
                    count, error->message);
    }
    return true;
}

Injector *injector_new(const SimulationSettings *simulation, const Dag *dag,
                       const char *const *paths, int path_count, Error *error) {
    size_t jobs = dag->job_count;
    Injector *injector = memory_new(1, sizeof *injector);
    *injector = (Injector){
        .simulation = *simulation,
        .dag = dag,
        .sources = memory_new(path_count * jobs, sizeof(JobRecord)),
        .source_order = memory_new(path_count, sizeof(int)),
        .old_ready = memory_new(jobs, sizeof(double)),
        .new_ready = memory_new(jobs, sizeof(double)),
        .run = simulated_run_make(dag->job_count),
    };
    if (!read_sources(injector, paths, path_count, error)) {
        injector_free(injector);
        return NULL;
    }
    return injector;
}

void injector_free(Injector *injector) {
    if (!injector) {
        return;
    }
    free(injector->sources);
    free(injector->source_order);
    free(injector->old_ready);
    free(injector->new_ready);
    simulated_run_free(&injector->run);
    free(injector);
}

// In a new order each time round, so that no source always meets the same fault.
static const JobRecord *pick_source(Injector *injector, int number) {
    int count = injector->source_count;
    for (int i = 0; i < count; i++) {
        injector->source_order[i] = i;
    }
    Rng rng = rng_make(~(uint64_t)injector->simulation.seed, number / count);
    rng_shuffle(&rng, injector->source_order, count);
    return injector->sources +
           (size_t)injector->source_order[number % count] * injector->dag->job_count;
}

// A job starts as much later as its last parent ends.
static void replay_job(Injector *injector, int job, const JobRecord *source, Rng *rng) {
    SimulatedRun *run = &injector->run;
    JobRecord *record = &run->jobs[job];
    *record = *source;
    job_record_shift(record, FIELD_READY, injector->new_ready[job] - injector->old_ready[job]);
    if (run->affected[job]) {
        job_record_apply_fault(record, run->fault, injector->simulation.plan.scope, rng);
    }
    const Dag *dag = injector->dag;
    for (int i = dag->first_edges[job]; i < dag->first_edges[job + 1]; i++) {
        double *old_ready = &injector->old_ready[dag->edges[i].child];
        double *new_ready = &injector->new_ready[dag->edges[i].child];
        *old_ready = fmax(*old_ready, source->fields[FIELD_EXECUTE_END]);
        *new_ready = fmax(*new_ready, record->fields[FIELD_EXECUTE_END]);
    }
}

const SimulatedRun *injector_run(Injector *injector, int number) {
    const Dag *dag = injector->dag;
    const JobRecord *source = pick_source(injector, number);
    SimulatedRun *run = &injector->run;
    Rng rng = rng_make(injector->simulation.seed, number);
    for (int job = 0; job < dag->job_count; job++) {
        run->jobs[job] = source[job];
        injector->old_ready[job] = 0;
        injector->new_ready[job] = 0;
    }
    simulated_run_plan(run, dag->job_count, &injector->simulation.plan, number, &rng);
    for (int i = 0; i < dag->job_count; i++) {
        replay_job(injector, dag->order[i], &source[dag->order[i]], &rng);
    }
    return run;
}
