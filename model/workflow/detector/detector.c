#include "model/workflow/detector/detector.h"

#include "common/base/text.h"
#include "model/scores.h"

#include <stdlib.h>
#include <string.h>

void detector_clear_classifier(Detector *detector) {
    while (detector->network_count > 0) {
        gcn_destroy(detector->networks[--detector->network_count]);
    }
    while (detector->output_count > 0) {
        free(detector->outputs[--detector->output_count]);
    }
    forest_classifier_free(detector->forest);
    detector->forest = NULL;
}

void detector_free(Detector *detector) {
    if (detector == NULL) {
        return;
    }
    detector_clear_classifier(detector);
    for (int w = 0; w < detector->workflow_count; w++) {
        KnownWorkflow *workflow = &detector->workflows[w];
        free(workflow->name);
        dag_free(workflow->dag);
        free(workflow->profile);
        peer_groups_free(&workflow->peers);
        free(workflow->edges);
        free(workflow->vectors);
    }
    free(detector->workflows);
    columns_free(detector->columns);
    free(detector);
}

KnownWorkflow *detector_add_workflow(Detector *detector, const char *name, Dag *dag, bool trained) {
    detector->workflows =
        memory_resize(detector->workflows, detector->workflow_count + 1, sizeof(KnownWorkflow));
    KnownWorkflow *workflow = &detector->workflows[detector->workflow_count++];
    *workflow = (KnownWorkflow){
        .name = text_copy(name),
        .dag = dag,
        .normal_odds = 1,
        .peers = peer_groups_make(dag),
        .edges = memory_new(dag->edge_count, sizeof(GcnEdge)),
        .vectors = trained ? memory_new(dag->job_count, sizeof(int)) : NULL,
    };
    for (int e = 0; e < dag->edge_count; e++) {
        workflow->edges[e] = (GcnEdge){dag->edges[e].parent, dag->edges[e].child};
    }
    for (int job = 0; trained && job < dag->job_count; job++) {
        workflow->vectors[job] = detector->trained_job_count++;
    }
    return workflow;
}

bool detector_knows_causes(const Detector *detector) {
    const TaskSettings *task = &detector->settings.task;
    return task->classes == CLASSES_MULTI || task->learn_causes;
}

bool detector_add_network(Detector *detector, uint64_t seed, int threads, Error *error) {
    const double max_vector_weights = 1 << 26;
    const NetworkSettings *network = &detector->settings.network;
    GcnLevel level = detector->settings.task.level;
    bool must_pool = level == GCN_GRAPH_LEVEL && network->pooling == GCN_POOL_NONE;
    GcnShape shape = {
        .feature_count = scaler_input_count(&detector->scaler),
        .hidden_size = network->hidden_size,
        .class_count = detector->output_count,
        .layer_count = network->layers,
        .level = level,
        .edges = network->edges,
        .skip = network->skip,
        .pooling = must_pool ? GCN_POOL_MEAN : network->pooling,
        .vector_count = network->job_vectors ? detector->trained_job_count : 0,
    };
    if ((double)shape.vector_count * shape.hidden_size > max_vector_weights) {
        return error_usage(error,
                           "vectors of width %d for %d jobs are too large: lower "
                           "model.hidden_size, or turn model.job_vectors off",
                           shape.hidden_size, shape.vector_count);
    }
    detector->networks[detector->network_count++] = gcn_create(&shape, seed, threads);
    return true;
}

ForestShape detector_forest_shape(const Detector *detector) {
    GcnLevel level = detector->settings.task.level;
    bool flatten = detector->settings.forest.flatten && level == GCN_GRAPH_LEVEL &&
                   detector->workflow_count == 1;
    return (ForestShape){level, scaler_input_count(&detector->scaler), detector->output_count,
                         flatten ? detector->trained_job_count : 0};
}

void detector_bind(const Detector *detector, Gcn *network, const GcnRun *runs, int count) {
    int workflow_count = detector->workflow_count;
    GcnGraph *graphs = memory_new(2 * workflow_count, sizeof *graphs);
    for (int w = 0; w < workflow_count; w++) {
        const KnownWorkflow *workflow = &detector->workflows[w];
        graphs[w] = graphs[workflow_count + w] =
            (GcnGraph){workflow->dag->job_count, workflow->dag->edge_count, workflow->edges, NULL};
        graphs[w].vectors = detector->settings.network.job_vectors ? workflow->vectors : NULL;
    }
    gcn_bind(network, graphs, 2 * workflow_count, runs, count);
    free(graphs);
}

RunReader *detector_run_reader(const Detector *detector) {
    const Dag **dags = memory_new(detector->workflow_count, sizeof(const Dag *));
    for (int w = 0; w < detector->workflow_count; w++) {
        dags[w] = detector->workflows[w].dag;
    }
    RunReader *reader = run_reader_new(dags, detector->workflow_count, detector->columns);
    free(dags);
    return reader;
}

float *detector_encode(const Detector *detector, int workflow, const float *features) {
    const KnownWorkflow *known = &detector->workflows[workflow % detector->workflow_count];
    const Spread *profile = workflow < detector->workflow_count ? known->profile : NULL;
    int job_count = known->dag->job_count;
    float *inputs =
        memory_new((size_t)job_count * scaler_input_count(&detector->scaler), sizeof *inputs);
    scaler_apply(&detector->scaler, profile, &known->peers, features, inputs);
    return inputs;
}

int detector_case_count(const Detector *detector, int workflow) {
    bool by_job = detector->settings.task.level == GCN_NODE_LEVEL;
    return by_job ? detector->workflows[workflow].dag->job_count : 1;
}

// Makes `mean`, which is that of the first `seen` arrays, take in one more. Either may be NULL.
static void mean_include(float *mean, const float *values, size_t count, int seen) {
    for (size_t i = 0; mean != NULL && i < count; i++) {
        mean[i] = seen == 0 ? values[i] : mean[i] + (values[i] - mean[i]) / (float)(seen + 1);
    }
}

static float *predict_bound(Detector *detector, int count, size_t case_count) {
    size_t size = case_count * detector->output_count;
    float *mean = memory_new(size, sizeof *mean);
    float *probabilities = memory_new(size, sizeof *probabilities);
    int *batch = memory_new(count, sizeof *batch);
    for (int r = 0; r < count; r++) {
        batch[r] = r;
    }
    for (int n = 0; n < detector->network_count; n++) {
        gcn_predict(detector->networks[n], batch, count, probabilities);
        mean_include(mean, probabilities, size, n);
    }
    free(probabilities);
    free(batch);
    return mean;
}

static float *predict_by_networks(Detector *detector, const EncodedRun *runs, int count,
                                  size_t case_count) {
    GcnRun *bound = memory_new(count, sizeof *bound);
    for (int r = 0; r < count; r++) {
        bound[r] = (GcnRun){runs[r].workflow, runs[r].inputs, NULL};
    }
    for (int n = 0; n < detector->network_count; n++) {
        detector_bind(detector, detector->networks[n], bound, count);
    }
    free(bound);
    return predict_bound(detector, count, case_count);
}

static void favour_normal(float *probabilities, int count, double odds) {
    double total = odds * probabilities[0];
    for (int c = 1; c < count; c++) {
        total += probabilities[c];
    }
    for (int c = 0; c < count; c++) {
        probabilities[c] = (float)((c == 0 ? odds : 1) * probabilities[c] / total);
    }
}

float *detector_predict(Detector *detector, const EncodedRun *runs, int count) {
    size_t case_count = 0;
    for (int r = 0; r < count; r++) {
        case_count += detector_case_count(detector, runs[r].workflow);
    }
    int outputs = detector->output_count;
    float *probabilities = detector->forest != NULL
                               ? memory_new(case_count * outputs, sizeof(float))
                               : predict_by_networks(detector, runs, count, case_count);
    float *next = probabilities;
    for (const EncodedRun *run = runs; run < runs + count; run++) {
        const KnownWorkflow *workflow = &detector->workflows[run->workflow];
        if (detector->forest != NULL) {
            forest_classifier_predict(detector->forest, run->inputs, workflow->dag->job_count,
                                      next);
        }
        for (int c = 0; c < detector_case_count(detector, run->workflow); c++, next += outputs) {
            if (workflow->normal_odds != 1) {
                favour_normal(next, outputs, workflow->normal_odds);
            }
        }
    }
    return probabilities;
}

double detector_probe(Detector *detector, const GcnProbe *probe) {
    const Dag *dag = detector->workflows[probe->graph].dag;
    size_t outputs = (size_t)detector_case_count(detector, probe->graph) * detector->output_count;
    size_t inputs = (size_t)dag->job_count * scaler_input_count(&detector->scaler);
    GcnProbe own = *probe;
    own.probabilities = memory_new(outputs, sizeof(float));
    own.feature_gradient = memory_new(inputs, sizeof(float));
    own.edge_gradient = memory_new(dag->edge_count, sizeof(float));
    double loss = 0;
    for (int n = 0; n < detector->network_count; n++) {
        detector_bind(detector, detector->networks[n], NULL, 0);
        loss += gcn_probe(detector->networks[n], &own) / detector->network_count;
        mean_include(probe->probabilities, own.probabilities, outputs, n);
        mean_include(probe->feature_gradient, own.feature_gradient, inputs, n);
        mean_include(probe->edge_gradient, own.edge_gradient, dag->edge_count, n);
    }
    free(own.probabilities);
    free(own.feature_gradient);
    free(own.edge_gradient);
    return loss;
}

Verdict detector_verdict(const Detector *detector, const float *probabilities) {
    Verdict verdict = {.fault = 1 + scores_verdict(probabilities + 1, detector->output_count - 1)};
    float faults = 0;
    for (int c = 1; c < detector->output_count; c++) {
        faults += probabilities[c];
    }
    bool binary = detector->settings.task.classes == CLASSES_BINARY;
    verdict.anomalous = (binary ? faults : probabilities[verdict.fault]) > probabilities[0];
    verdict.probability = faults > 1 ? 1 : faults;
    return verdict;
}

static bool judges_jobs(const Detector *detector) {
    return detector->settings.task.level == GCN_NODE_LEVEL;
}

Verdict detector_judge(const Detector *detector, const NewRun *run, const float *probabilities,
                       int which) {
    bool failed = judges_jobs(detector)
                      ? job_state_is_failure(run->states[which])
                      : job_states_culprit(run->states, detector->workflows[run->dag].dag) >= 0;
    return failed ? (Verdict){.anomalous = true, .probability = 1, .fault = 1, .failed = true}
                  : detector_verdict(detector, probabilities + which * detector->output_count);
}

bool detector_case_is_decided(const Detector *detector, const NewRun *run, int which) {
    int end = judges_jobs(detector) ? which + 1 : detector->workflows[run->dag].dag->job_count;
    for (int job = which; job < end; job++) {
        if (!job_state_is_pending(run->states[job])) {
            return true;
        }
    }
    return false;
}

int detector_most_suspect(const Detector *detector, const NewRun *run, const float *probabilities) {
    int culprit = job_states_culprit(run->states, detector->workflows[run->dag].dag);
    if (culprit >= 0) {
        return judges_jobs(detector) ? culprit : 0;
    }
    size_t stride = detector->output_count;
    int suspect = -1;
    for (int c = 0; c < detector_case_count(detector, run->dag); c++) {
        if (detector_case_is_decided(detector, run, c) &&
            (suspect < 0 || probabilities[c * stride] < probabilities[suspect * stride])) {
            suspect = c;
        }
    }
    return suspect;
}

const char *detector_cause(const Detector *detector, Verdict verdict) {
    return verdict.failed                    ? "failed"
           : detector_knows_causes(detector) ? detector->outputs[verdict.fault]
                                             : NULL;
}
