#include "model/workflow/simulation/injector.h"

#include "common/base/log.h"
#include "model/workflow/runs/trace.h"

#include <math.h>
#include <stdlib.h>

struct Injector {
    SimulationSettings simulation;
    const Dag *dag;
    JobRecord *sources; // [source][job]
    const char **source_paths;
    int source_count;
    FieldSet fields;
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
    char *unfinished = job_states_describe(trace->states, injector->dag);
    if (unfinished) {
        error_set(error, ERROR_USAGE, "%s: %s", path, unfinished);
        free(unfinished);
        return false;
    }
    int jobs = injector->dag->job_count;
    JobRecord *records = injector->sources + (size_t)injector->source_count * jobs;
    const double *value = trace->values;
    for (int job = 0; job < jobs; job++) {
        for (int field = 0; field < FIELD_COUNT; field++) {
            records[job].fields[field] = injector->fields & FIELD_BIT(field) ? *value++ : NAN;
        }
    }
    injector->source_paths[injector->source_count++] = path;
    return true;
}

static bool read_sources(Injector *injector, const char *const *paths, int count, Error *error) {
    injector->fields = trace_available_fields(paths, count);
    Columns *columns = memory_check(columns_from_available(NULL, injector->fields, error));
    columns_note_narrowing(columns, FIELD_COUNT);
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
        .source_paths = memory_new(path_count, sizeof(char *)),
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
    free(injector->source_paths);
    free(injector->source_order);
    free(injector->old_ready);
    free(injector->new_ready);
    simulated_run_free(&injector->run);
    free(injector);
}

FieldSet injector_fields(const Injector *injector) {
    return injector->fields;
}

// In a new order each time round, so that no source always meets the same fault.
static int pick_source(Injector *injector, int number) {
    int count = injector->source_count;
    for (int i = 0; i < count; i++) {
        injector->source_order[i] = i;
    }
    Rng rng = rng_make(~(uint64_t)injector->simulation.seed, number / count);
    rng_shuffle(&rng, injector->source_order, count);
    return injector->source_order[number % count];
}

// A job starts as much later as its last parent ends.
static void replay_job(Injector *injector, int job, const JobRecord *source, Rng *rng) {
    SimulatedRun *run = &injector->run;
    JobRecord *record = &run->jobs[job];
    *record = *source;
    job_record_shift(record, FIELD_READY, injector->new_ready[job] - injector->old_ready[job]);
    FaultScope scope = injector->simulation.plan.scope;
    if (run->affected[job] && injector->fields & FIELD_BIT(FIELD_STAGE_IN_DELAY)) {
        job_record_apply_fault(record, run->fault, scope, rng);
    } else if (run->affected[job]) {
        job_record_apply_fault_unstaged(record, run->fault, scope, rng);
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
    int position = pick_source(injector, number);
    const JobRecord *source = injector->sources + (size_t)position * dag->job_count;
    SimulatedRun *run = &injector->run;
    run->origin = injector->source_paths[position];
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
