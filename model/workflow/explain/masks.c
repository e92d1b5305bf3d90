#include "model/workflow/explain/masks.h"

#include "model/kernels/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 200 };

static const AdamSettings adam_settings = {.learning_rate = 0.2};
// For each verdict: what keeping one whole feature costs, in nats of cross-entropy.
static const double feature_cost = 0.1;
// A mask that is of no use sinks below this, but never reaches 0.
static const float negligible = 0.005F;

typedef struct {
    int count;
    float *values;
    float *logits, *gradient; // the gradient is first by the values, and then by the logits
    bool *learned;
    Adam *adam;
} SoftMask;

typedef struct {
    Detector *detector;
    const MaskProblem *problem;
    const Dag *dag;
    int input_count, quantity_count;
    int verdict_count;
    float *inputs, *input_gradient;
} MaskSearch;

// Entries that are not marked as learned keep their values.
static SoftMask mask_make(float *values, int count) {
    return (SoftMask){
        .count = count,
        .values = values,
        .logits = memory_new(kernel_padded(count), sizeof(float)),
        .gradient = memory_new(kernel_padded(count), sizeof(float)),
        .learned = memory_new(count, sizeof(bool)),
        .adam = adam_create(count),
    };
}

static void mask_learn_entry(SoftMask *mask, int entry) {
    mask->learned[entry] = true;
    mask->values[entry] = 0.5F;
}

// Leaves only the learned values that matter, and frees the rest.
static void mask_finish(SoftMask *mask) {
    for (int i = 0; i < mask->count; i++) {
        mask->values[i] = mask->learned[i] && mask->values[i] > negligible ? mask->values[i] : 0;
    }
    free(mask->logits);
    free(mask->gradient);
    free(mask->learned);
    adam_destroy(mask->adam);
}

// One step down `pull` times the gradient, plus a penalty whose slope is `cost + rise * value`.
static void mask_step(SoftMask *mask, double pull, double cost, double rise) {
    for (int i = 0; i < mask->count; i++) {
        float value = mask->values[i];
        double slope = pull * mask->gradient[i] + cost + rise * value;
        mask->gradient[i] = mask->learned[i] ? (float)slope * value * (1 - value) : 0;
    }
    adam_step(mask->adam, mask->logits, mask->gradient, &adam_settings);
    for (int i = 0; i < mask->count; i++) {
        if (mask->learned[i]) {
            mask->values[i] = 1 / (1 + expf(-mask->logits[i]));
        }
    }
}

// The entry of the feature mask that governs an input: a quantity's views share one.
static int entry_of(const MaskSearch *search, int job, int input) {
    return job * search->quantity_count + scaler_input_quantity(&search->detector->scaler, input);
}

// Peer scores are taken after the mask. Otherwise a job at its usual value would get the credit for
// differing from its slow peers.
static void subtract_peers(const MaskSearch *search, float *inputs) {
    const Detector *detector = search->detector;
    scaler_subtract_peers(&detector->scaler, &detector->workflows[search->problem->workflow].peers,
                          inputs);
}

static void blend_inputs(const MaskSearch *search, const float *shares) {
    const MaskProblem *problem = search->problem;
    size_t i = 0;
    for (int job = 0; job < search->dag->job_count; job++) {
        for (int input = 0; input < search->input_count; input++, i++) {
            float share = shares ? shares[entry_of(search, job, input)] : problem->in_scope[job];
            search->inputs[i] =
                problem->usual[i] + share * (problem->inputs[i] - problem->usual[i]);
        }
    }
    subtract_peers(search, search->inputs);
}

static void gather_gradient(const MaskSearch *search, SoftMask *mask) {
    const MaskProblem *problem = search->problem;
    subtract_peers(search, search->input_gradient);
    memset(mask->gradient, 0, mask->count * sizeof *mask->gradient);
    size_t i = 0;
    for (int job = 0; job < search->dag->job_count; job++) {
        for (int input = 0; input < search->input_count; input++, i++) {
            mask->gradient[entry_of(search, job, input)] +=
                search->input_gradient[i] * (problem->inputs[i] - problem->usual[i]);
        }
    }
}

static GcnProbe probe_of(const MaskSearch *search) {
    return (GcnProbe){.graph = search->problem->workflow,
                      .features = search->inputs,
                      .labels = search->problem->labels};
}

// The aim is the model's own probability rather than certainty, or else a doubtful verdict would
// keep all that helps it at all. This factor turns the gradient of the labels' loss into that of
// the cross-entropy between the two probabilities, relative to the aim.
static double pull_towards(double aim, double loss) {
    double probability = exp(-loss);
    return probability < aim ? (aim - probability) / (aim * (1 - probability)) : 0;
}

static Fidelity learn_features(const MaskSearch *search, float *values) {
    const MaskProblem *problem = search->problem;
    SoftMask mask = mask_make(values, search->dag->job_count * search->quantity_count);
    memset(values, 0, mask.count * sizeof *values);
    size_t i = 0;
    for (int job = 0; job < search->dag->job_count; job++) {
        for (int input = 0; input < search->input_count; input++, i++) {
            if (problem->in_scope[job] && problem->inputs[i] != problem->usual[i] &&
                problem->oddness[entry_of(search, job, input)] > 0) {
                mask_learn_entry(&mask, entry_of(search, job, input));
            }
        }
    }
    GcnProbe probe = probe_of(search);
    blend_inputs(search, NULL);
    double aim = exp(-detector_probe(search->detector, &probe));
    probe.feature_gradient = search->input_gradient;
    double loss = 0;
    for (int step = 0; step < STEPS; step++) {
        blend_inputs(search, values);
        loss = detector_probe(search->detector, &probe);
        gather_gradient(search, &mask);
        mask_step(&mask, pull_towards(aim, loss), feature_cost / search->verdict_count, 0);
    }
    mask_finish(&mask);
    return (Fidelity){aim, exp(-loss)};
}

// Adds `sign` times the gradient of the labels' log-odds by the edges' weights.
static void add_edge_gradient(const MaskSearch *search, const float *inputs, float sign,
                              SoftMask *mask) {
    GcnProbe probe = probe_of(search);
    probe.features = inputs;
    probe.edge_weights = mask->values;
    probe.edge_gradient = memory_new(mask->count, sizeof(float));
    double loss = detector_probe(search->detector, &probe);
    float scale = -sign / (float)fmax(-expm1(-loss), 1e-6);
    for (int i = 0; i < mask->count; i++) {
        mask->gradient[i] += scale * probe.edge_gradient[i];
    }
    free(probe.edge_gradient);
}

// Many edges shift the verdict of every run alike, and a sure verdict often needs none. So this
// mask widens the gap in log-odds between the kept features and a usual run, against a squared
// penalty, and converges to about what each edge adds to that gap.
static void learn_edges(const MaskSearch *search, const float *feature_mask, float *values) {
    const Dag *dag = search->dag;
    const bool *in_scope = search->problem->in_scope;
    SoftMask mask = mask_make(values, dag->edge_count);
    for (int i = 0; i < dag->edge_count; i++) {
        values[i] = 1;
        if (in_scope[dag->edges[i].parent] && in_scope[dag->edges[i].child]) {
            mask_learn_entry(&mask, i);
        }
    }
    float *usual =
        memory_copy(search->problem->usual, dag->job_count, search->input_count * sizeof *usual);
    subtract_peers(search, usual);
    blend_inputs(search, feature_mask);
    for (int step = 0; step < STEPS; step++) {
        memset(mask.gradient, 0, mask.count * sizeof *mask.gradient);
        add_edge_gradient(search, search->inputs, -1, &mask);
        add_edge_gradient(search, usual, 1, &mask);
        mask_step(&mask, 1, 0, 1.0 / search->verdict_count);
    }
    mask_finish(&mask);
    free(usual);
}

// The masks are learned apart. Together, the search can keep a verdict by cutting edges, which
// yields a graph unlike any that the model has seen and says nothing about the run.
Fidelity masks_learn(Detector *detector, const MaskProblem *problem, float *features,
                     float *edges) {
    MaskSearch search = {
        .detector = detector,
        .problem = problem,
        .dag = detector->workflows[problem->workflow].dag,
        .input_count = scaler_input_count(&detector->scaler),
        .quantity_count = detector->scaler.quantities.count,
    };
    for (int i = 0; i < detector_case_count(detector, problem->workflow); i++) {
        search.verdict_count += problem->labels[i] != GCN_NO_LABEL;
    }
    search.inputs = memory_new(search.dag->job_count, search.input_count * sizeof(float));
    search.input_gradient = memory_new(search.dag->job_count, search.input_count * sizeof(float));
    Fidelity fidelity = learn_features(&search, features);
    learn_edges(&search, features, edges);
    free(search.inputs);
    free(search.input_gradient);
    return fidelity;
}
