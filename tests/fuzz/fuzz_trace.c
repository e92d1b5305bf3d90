// A trace that loads must give finite features and known labels.
#include "tests/fuzz/harness.h"

#include "model/workflow/runs/trace.h"

#include <math.h>

enum { JOBS = 2, FEATURES = 6 };

static const Dag *dag;
static const Columns *columns;

static void prepare(void) {
    Error error;
    cJSON *json =
        cJSON_Parse("[{\"create_dir_w\": [\"b\"]}, [\"type\", \"ready\", \"runtime\", \"x\"]]");
    dag = dag_from_json(json->child, &error);
    columns = columns_from_json(json->child->next, &error);
    harness_require(dag && columns && columns->feature_count == FEATURES);
    cJSON_Delete(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (!dag) {
        prepare();
    }
    LabelSet labels = {0};
    Trace trace = {.dags = &dag,
                   .dag_count = 1,
                   .columns = columns,
                   .label_set = &labels,
                   .unlabelled_is_normal = true};
    Error error = {0};
    if (trace_read(&trace, harness_file(bytes, size), &error)) {
        float features[JOBS * FEATURES];
        columns_make_features(columns, trace.values, JOBS, features);
        for (int i = 0; i < JOBS * FEATURES; i++) {
            harness_require(isfinite(features[i]) && trace.labels[i % JOBS] <= labels.fault_count);
        }
    } else {
        harness_require_message(&error);
    }
    trace_free(&trace);
    return 0;
}
