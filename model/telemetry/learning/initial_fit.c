#include "model/telemetry/learning/initial_fit.h"

#include "common/os/threads.h"

#include <stdlib.h>

struct InitialFit {
    int node_count;
    TrainingJob **jobs; // NULL for a node with too little history
    Profile **profiles; // as trained so far
    Threads *threads;
    int epochs; // in the present call of initial_fit_advance
};

InitialFit *initial_fit_create(const Series *history, const TelemetrySettings *settings,
                               const Catalog *catalog, uint64_t seed, int threads, Error *error) {
    InitialFit *initial_fit = memory_new(1, sizeof *initial_fit);
    initial_fit->node_count = catalog->nodes.count;
    initial_fit->jobs = memory_new(initial_fit->node_count, sizeof(TrainingJob *));
    initial_fit->profiles = memory_new(initial_fit->node_count, sizeof(Profile *));
    int trainable = 0;
    for (int node = 0; node < initial_fit->node_count; node++) {
        TrainingJobPlan plan = {.series = &history[node],
                                .rows = history[node].count,
                                .recent = history[node].count,
                                .seed = seed,
                                .node = node};
        initial_fit->jobs[node] = training_job_create(&plan, settings, catalog);
        trainable += initial_fit->jobs[node] != NULL;
    }
    if (trainable == 0) {
        error_set(error, ERROR_USAGE,
                  "the history has too few runs of %d unbroken rows to learn from",
                  settings->window);
        initial_fit_free(initial_fit);
        return NULL;
    }
    initial_fit->threads = threads_create(threads < trainable ? threads : trainable);
    return initial_fit;
}

void initial_fit_free(InitialFit *initial_fit) {
    if (!initial_fit) {
        return;
    }
    for (int node = 0; node < initial_fit->node_count; node++) {
        training_job_free(initial_fit->jobs[node]);
        profile_free(initial_fit->profiles[node]);
    }
    if (initial_fit->threads) {
        threads_destroy(initial_fit->threads);
    }
    free(initial_fit->jobs);
    free(initial_fit->profiles);
    free(initial_fit);
}

static void advance_node(void *context, int node, int thread) {
    (void)thread;
    InitialFit *initial_fit = context;
    TrainingJob *training_job = initial_fit->jobs[node];
    if (training_job) {
        for (int epoch = 0; epoch < initial_fit->epochs; epoch++) {
            training_job_advance(training_job);
        }
        profile_free(initial_fit->profiles[node]);
        initial_fit->profiles[node] = training_job_profile(training_job);
    }
}

void initial_fit_advance(InitialFit *initial_fit, int epochs) {
    initial_fit->epochs = epochs;
    threads_run(initial_fit->threads, initial_fit->node_count, advance_node, NULL, initial_fit);
}

void initial_fit_transfer(InitialFit *initial_fit, Checkpoint *checkpoint) {
    for (int node = 0; node < initial_fit->node_count; node++) {
        if (initial_fit->jobs[node]) {
            training_job_transfer(initial_fit->jobs[node], checkpoint);
        }
    }
}

bool initial_fit_install(InitialFit *initial_fit, Monitor *monitor, Error *error) {
    for (int node = 0; node < initial_fit->node_count; node++) {
        if (initial_fit->profiles[node]) {
            monitor_set_profile(monitor, node, profile_copy(initial_fit->profiles[node]),
                                training_job_rows(initial_fit->jobs[node]));
        } else if (initial_fit->jobs[node]) {
            return error_fail(error, "training diverged on %s; lower model.learning_rate",
                              monitor->catalog->nodes.items[node]);
        }
    }
    // The history of one node stands for any.
    monitor->shares_profile = monitor->node_count == 1;
    return true;
}
