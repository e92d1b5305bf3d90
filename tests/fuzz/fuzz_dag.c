// A DAG that loads must find each of its jobs, and come back the same from its own JSON.
#include "tests/fuzz/harness.h"

#include "model/workflow/runs/dag.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Error error = {0};
    Dag *dag = dag_read(harness_file(bytes, size), &error);
    if (!dag) {
        harness_require_message(&error);
        return 0;
    }
    for (int job = 0; job < dag->job_count; job++) {
        harness_require(dag_find(dag, dag->jobs[job]) == job);
        harness_require(dag_find(dag, dag->keys[job]) == job);
    }
    cJSON *json = dag_to_json(dag);
    Dag *copy = dag_from_json(json, &error);
    harness_require(copy && dag_hash(0, copy) == dag_hash(0, dag));
    dag_free(copy);
    cJSON_Delete(json);
    dag_free(dag);
    return 0;
}
