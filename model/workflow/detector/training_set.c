#include "model/workflow/detector/training_set.h"

#include <stdlib.h>

static void add_unprofiled_copies(TrainingSet *set, const Corpus *corpus, Rng rng) {
    const Detector *detector = corpus->detector;
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    for (int m = 0; m < training->count; m++) {
        if (rng_uniform(&rng) < detector->settings.training.profile_dropout) {
            GcnRun run = set->runs[m];
            run.graph += detector->workflow_count;
            float *inputs =
                detector_encode(detector, run.graph, training->members[m].run->features);
            run.features = set->unprofiled_inputs[set->unprofiled_count++] = inputs;
            set->runs[set->training_count++] = run;
        }
    }
}

TrainingSet training_set_make(Corpus *corpus, Rng rng) {
    const Subset *training = &corpus->split.parts[PART_TRAINING];
    const Subset *validation = &corpus->split.parts[PART_VALIDATION];
    TrainingSet set = {
        .runs = memory_new(2 * training->count + validation->count, sizeof(GcnRun)),
        .training_count = training->count,
        .validation_count = validation->count,
        .targets = corpus_targets(corpus),
        .unprofiled_inputs = memory_new(training->count, sizeof(float *)),
    };
    const int *targets = set.targets;
    for (int m = 0; m < training->count; m++) {
        const SubsetRun *member = &training->members[m];
        set.runs[m] = (GcnRun){member->workflow, corpus_inputs(corpus, member), targets};
        targets += detector_case_count(corpus->detector, member->workflow);
    }
    add_unprofiled_copies(&set, corpus, rng);
    for (int m = 0; m < validation->count; m++) {
        const SubsetRun *member = &validation->members[m];
        set.runs[set.training_count + m] =
            (GcnRun){member->workflow, corpus_inputs(corpus, member), NULL};
    }
    return set;
}

void training_set_free(TrainingSet *set) {
    for (int s = 0; s < set->unprofiled_count; s++) {
        free(set->unprofiled_inputs[s]);
    }
    free(set->unprofiled_inputs);
    free(set->targets);
    free(set->runs);
}
