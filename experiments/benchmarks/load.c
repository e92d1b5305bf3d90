// Loads an experiment's runs, and prints the seconds taken, their count and the sum of their
// features.
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/experiment/experiment.h"
#include "model/registry/registry.h"
#include "model/workflow/runs/dataset.h"

int main(int count, const char **arguments) {
    if (count != 2) {
        fputs("Usage: load EXPERIMENT\n", stderr);
        return ERROR_USAGE;
    }
    Error error;
    Experiment *experiment = experiment_load(arguments[1], NULL, model_types, &error);
    double start = clock_monotonic();
    Dataset *dataset = experiment ? dataset_load(experiment->data, true, &error) : NULL;
    int status = dataset ? ERROR_NONE : (int)error.kind;
    if (dataset) {
        double seconds = clock_monotonic() - start;
        const Workflow *workflow = dataset->workflows;
        double sum = 0;
        for (int run = 0; run < workflow->run_count; run++) {
            for (int i = 0; i < workflow->dag->job_count * dataset->columns->feature_count; i++) {
                sum += workflow->runs[run].features[i];
            }
        }
        printf("%.6f %d %.17g\n", seconds, workflow->run_count, sum);
    } else {
        log_error(&error);
    }
    dataset_free(dataset);
    experiment_free(experiment);
    return status;
}
