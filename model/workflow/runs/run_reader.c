#include "model/workflow/runs/run_reader.h"

#include "model/workflow/runs/trace.h"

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
    reader->trace = (Trace){.dags = reader->dags, .dag_count = dag_count, .columns = columns};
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
    int job_count = reader->dags[trace->dag]->job_count;
    reader->features = memory_reserve(reader->features, &reader->capacity, job_count,
                                      trace->columns->feature_count * sizeof(float));
    columns_make_features(trace->columns, trace->values, job_count, reader->features);
    *run = (NewRun){.dag = trace->dag, .features = reader->features};
    return true;
}
