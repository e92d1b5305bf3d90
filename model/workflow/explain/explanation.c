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
static int *choose_labels(Explanation *explanation, Detector *detector, const EncodedRun *run) {
    int count = detector_case_count(detector, run->workflow);
    bool by_job = detector->settings.task.level == GCN_NODE_LEVEL;
    bool whole_run = explanation->job == EXPLAIN_WHOLE_RUN;
    float *probabilities = detector_predict(detector, run, 1);
    int subject = by_job && !whole_run ? explanation->job
                                       : detector_most_suspect(detector, probabilities, count);
    int *labels = memory_new(count, sizeof *labels);
    for (int i = 0; i < count; i++) {
        Verdict verdict = detector_verdict(detector, probabilities + i * detector->output_count);
        explanation->flagged[i] = by_job && verdict.anomalous;
        labels[i] = i == subject || (whole_run && verdict.anomalous) ? verdict.fault : GCN_NO_LABEL;
        if (i == subject) {
            explanation->verdict = verdict;
        }
    }
    free(probabilities);
    return labels;
}

static float spread_median(const Spread *spread) {
    float log = (spread->knots[(PROFILE_KNOTS - 1) / 2] + spread->knots[PROFILE_KNOTS / 2]) / 2;
    return copysignf(expm1f(fabsf(log)), log);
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
                        ? detector_encode(detector, run->dag, features)
                        : memory_new(job_count, scaler_input_count(scaler) * sizeof(float));
    free(features);
    return inputs;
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
    float *inputs = detector_encode(detector, run->dag, run->features);
    float *usual = encode_usual_run(explanation, detector, run);
    int *labels = choose_labels(explanation, detector, &(EncodedRun){run->dag, inputs});
    MaskProblem problem = {run->dag, inputs, usual, labels, explanation->in_scope};
    explanation->fidelity =
        masks_learn(detector, &problem, explanation->features, explanation->edges);
    share_among_jobs(explanation, &detector->scaler, &problem);
    free(labels);
    free(usual);
    free(inputs);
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
