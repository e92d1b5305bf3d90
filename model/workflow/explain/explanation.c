#include "model/workflow/explain/explanation.h"

#include <math.h>
#include <stdlib.h>

static void mark_scope(Explanation *explanation, int hops) {
    const Dag *dag = explanation->dag;
    bool *in_scope = explanation->in_scope;
    for (int job = 0; job < dag->job_count; job++) {
        in_scope[job] = explanation->job == EXPLAIN_WHOLE_RUN || job == explanation->job;
    }
    bool grew = true;
    for (int hop = 0; hop < hops && grew; hop++) {
        bool *reached = memory_copy(in_scope, dag->job_count, sizeof *reached);
        grew = false;
        for (const DagEdge *edge = dag->edges; edge < dag->edges + dag->edge_count; edge++) {
            if (reached[edge->parent] != reached[edge->child]) {
                in_scope[edge->parent] = in_scope[edge->child] = grew = true;
            }
        }
        free(reached);
    }
}

// Returns the faults to be explained, for each case, for the caller to free.
static int *choose_labels(Explanation *explanation, Detector *detector, const NewRun *run) {
    int count = detector_case_count(detector, run->dag);
    bool by_job = detector->settings.task.level == GCN_NODE_LEVEL;
    bool whole_run = explanation->job == EXPLAIN_WHOLE_RUN;
    float *inputs = detector_encode(detector, run->dag, run->features);
    float *probabilities = detector_predict(detector, &(EncodedRun){run->dag, inputs}, 1);
    int subject = by_job && !whole_run ? explanation->job
                                       : detector_most_suspect(detector, run, probabilities);
    int *labels = memory_new(count, sizeof *labels);
    for (int i = 0; i < count; i++) {
        Verdict verdict = detector_judge(detector, run, probabilities, i);
        bool flagged = verdict.anomalous && detector_case_is_decided(detector, run, i);
        explanation->flagged[i] = by_job && flagged;
        labels[i] = i == subject || (whole_run && flagged) ? verdict.fault : GCN_NO_LABEL;
        if (i == subject) {
            explanation->verdict = verdict;
        }
    }
    free(probabilities);
    free(inputs);
    return labels;
}

static float *encode_jobs(const Detector *detector, int workflow, const float *features) {
    const KnownWorkflow *known = &detector->workflows[workflow];
    float *inputs =
        memory_new(known->dag->job_count, scaler_input_count(&detector->scaler) * sizeof *inputs);
    scaler_apply_to_jobs(&detector->scaler, known->profile, known->dag->job_count, features,
                         inputs);
    return inputs;
}

// Returns the inputs of a run in which every job is at its median, for the caller to free. Where
// the model keeps no medians they are zeros, as in the published method.
static float *encode_usual_run(Explanation *explanation, const Detector *detector,
                               const NewRun *run) {
    const Scaler *scaler = &detector->scaler;
    const Quantities *quantities = &scaler->quantities;
    const Spread *profile = detector->workflows[run->dag].profile;
    int compared = profile ? scaler->compared_count : 0;
    size_t job_count = explanation->dag->job_count;
    float *features =
        memory_copy(run->features, job_count, quantities->feature_count * sizeof(float));
    for (size_t job = 0; job < job_count; job++) {
        float *own = features + job * quantities->feature_count;
        float *usual = explanation->usual + job * quantities->count;
        float logs[QUANTITIES_MAX];
        quantities_measure(quantities, own, explanation->values + job * quantities->count, logs);
        for (int quantity = 0; quantity < quantities->count; quantity++) {
            usual[quantity] = NAN;
        }
        for (int i = 0; i < compared; i++) {
            int quantity = scaler->compared[i];
            usual[quantity] = spread_median(&profile[job * compared + i]);
            if (quantity < quantities->feature_count) {
                own[quantity] = usual[quantity];
            }
        }
    }
    float *inputs = compared > 0
                        ? encode_jobs(detector, run->dag, features)
                        : memory_new(job_count, scaler_input_count(scaler) * sizeof(float));
    free(features);
    return inputs;
}

// How far each quantity is from its usual value: 1 from a standard deviation and a tenth of the
// value, and 0 below a quarter of either. The caller frees the array.
static float *measure_oddness(const Explanation *explanation, const Detector *detector,
                              int workflow) {
    const Scaler *scaler = &detector->scaler;
    const Spread *spread = detector->workflows[workflow].profile;
    size_t width = explanation->quantities->count;
    size_t size = explanation->dag->job_count * width;
    float *oddness = memory_new(size, sizeof *oddness);
    for (size_t i = 0; i < size; i++) {
        oddness[i] = !isnan(explanation->values[i]);
    }
    for (size_t row = 0; spread != NULL && row < size; row += width) {
        for (int c = 0; c < scaler->compared_count; c++, spread++) {
            size_t i = row + scaler->compared[c];
            float distance =
                fabsf(signed_log(explanation->values[i]) - signed_log(explanation->usual[i]));
            float odd = distance * fminf(spread->inverse_deviation, 10);
            oddness[i] = odd >= 0.25F ? fminf(odd, 1) : 0;
        }
    }
    return oddness;
}

// A glaring feature needs less of its mask than a doubtful one, so the masks alone would rank the
// doubtful job first. Each job counts by how far from usual its kept inputs are.
static void share_among_jobs(Explanation *explanation, const Scaler *scaler,
                             const MaskProblem *problem) {
    int job_count = explanation->dag->job_count;
    int quantity_count = explanation->quantities->count;
    int input_count = scaler_input_count(scaler);
    float kept = 0;
    float total = 0;
    size_t i = 0;
    for (int job = 0; job < job_count; job++) {
        const float *mask = explanation->features + (size_t)job * quantity_count;
        for (int quantity = 0; quantity < quantity_count; quantity++) {
            kept += mask[quantity];
        }
        for (int input = 0; input < input_count; input++, i++) {
            explanation->jobs[job] += mask[scaler_input_quantity(scaler, input)] *
                                      fabsf(problem->inputs[i] - problem->usual[i]);
        }
        total += explanation->jobs[job];
    }
    // Less than one whole feature in all is weak evidence, and must not look like more.
    for (int job = 0; job < job_count && total > 0; job++) {
        explanation->jobs[job] *= fminf(kept, 1) / total;
    }
}

// Jobs that never ran only follow from those that failed, unless no other did.
static void blame_failures(Explanation *explanation, const uint8_t *states) {
    int culprit = job_states_culprit(states, explanation->dag);
    for (int job = 0; job < explanation->dag->job_count; job++) {
        bool has_failed = job_state_is_failure(states[job]) && states[job] != JOB_NEVER_RAN;
        explanation->jobs[job] = job == culprit ? 1 : has_failed ? 0.5F : 0;
    }
    explanation->fidelity = (Fidelity){1, 1};
}

static void learn_importances(Explanation *explanation, Detector *detector, const NewRun *run,
                              const float *usual, const int *labels) {
    float *inputs = encode_jobs(detector, run->dag, run->features);
    float *oddness = measure_oddness(explanation, detector, run->dag);
    MaskProblem problem = {run->dag, inputs, usual, oddness, labels, explanation->in_scope};
    explanation->fidelity =
        masks_learn(detector, &problem, explanation->features, explanation->edges);
    share_among_jobs(explanation, &detector->scaler, &problem);
    for (int i = 0; i < explanation->dag->job_count * explanation->quantities->count; i++) {
        explanation->features[i] *= oddness[i];
    }
    free(oddness);
    free(inputs);
}

Explanation *explanation_new(Detector *detector, const ExplanationRequest *request) {
    const NewRun *run = &request->run;
    const Dag *dag = detector->workflows[run->dag].dag;
    const Quantities *quantities = &detector->scaler.quantities;
    size_t row_bytes = quantities->count * sizeof(float);
    Explanation *explanation = memory_new(1, sizeof *explanation);
    *explanation = (Explanation){
        .dag = dag,
        .quantities = quantities,
        .job = request->job,
        .in_scope = memory_new(dag->job_count, sizeof(bool)),
        .flagged = memory_new(dag->job_count, sizeof(bool)),
        .values = memory_new(dag->job_count, row_bytes),
        .usual = memory_new(dag->job_count, row_bytes),
        .features = memory_new(dag->job_count, row_bytes),
        .edges = memory_new(dag->edge_count, sizeof(float)),
        .jobs = memory_new(dag->job_count, sizeof(float)),
    };
    mark_scope(explanation, request->hops);
    float *usual = encode_usual_run(explanation, detector, run);
    int *labels = choose_labels(explanation, detector, run);
    if (explanation->verdict.failed) {
        blame_failures(explanation, run->states);
    } else {
        learn_importances(explanation, detector, run, usual, labels);
    }
    free(labels);
    free(usual);
    return explanation;
}

void explanation_free(Explanation *explanation) {
    if (!explanation) {
        return;
    }
    free(explanation->in_scope);
    free(explanation->flagged);
    free(explanation->values);
    free(explanation->usual);
    free(explanation->features);
    free(explanation->edges);
    free(explanation->jobs);
    free(explanation);
}

typedef struct {
    float importance;
    int position;
} Ranked;

static int compare_ranked(const void *a, const void *b) {
    const Ranked *first = a;
    const Ranked *second = b;
    int order = (first->importance < second->importance) - (first->importance > second->importance);
    return order != 0 ? order : first->position - second->position;
}

int *explanation_rank(const float *importances, int count) {
    Ranked *ranked = memory_new(count, sizeof *ranked);
    for (int i = 0; i < count; i++) {
        ranked[i] = (Ranked){importances[i], i};
    }
    qsort(ranked, count, sizeof *ranked, compare_ranked);
    int *positions = memory_new(count, sizeof *positions);
    for (int i = 0; i < count; i++) {
        positions[i] = ranked[i].position;
    }
    free(ranked);
    return positions;
}

int explanation_top_feature(const Explanation *explanation, int job) {
    int count = explanation->quantities->count;
    const float *features = explanation->features + (size_t)job * count;
    int top = 0;
    for (int quantity = 1; quantity < count; quantity++) {
        top = features[quantity] > features[top] ? quantity : top;
    }
    return top;
}
