#include "model/workflow/runs/run_reader.h"

#include <stdlib.h>

struct RunReader {
    const Dag **dags;
    Trace trace;
    float *features;
    size_t capacity;
};

RunReader *run_reader_new(const Dag *const *dags, int dag_count, const Columns *columns) {
    RunReader *reader = memory_new(1, sizeof *reader);
    reader->dags = memory_copy(dags, dag_count, sizeof(Dag *));
    reader->trace = (Trace){
        .dags = reader->dags, .dag_count = dag_count, .columns = columns, .for_judging = true};
    return reader;
}

void run_reader_free(RunReader *reader) {
    if (!reader) {
        return;
    }
    trace_free(&reader->trace);
    free(reader->dags);
    free(reader->features);
    free(reader);
}

bool run_reader_read(RunReader *reader, const char *path, NewRun *run, Error *error) {
    Trace *trace = &reader->trace;
    if (!trace_read(trace, path, error)) {
        return false;
    }
    reader->features =
        memory_reserve(reader->features, &reader->capacity, trace_dag(trace)->job_count,
                       trace->columns->feature_count * sizeof(float));
    trace_make_features(trace, reader->features);
    *run = (NewRun){trace->dag,   reader->features, trace->states,
                    trace->lacks, trace->recovered, trace->new_dag};
    if (run->new_dag) {
        run->dag = trace->dag_count++;
        trace->dags = reader->dags = memory_resize(reader->dags, trace->dag_count, sizeof(Dag *));
        reader->dags[run->dag] = run->new_dag;
        trace->new_dag = NULL;
    }
    return true;
}
