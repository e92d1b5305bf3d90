#include "surrogate/sampler/random_search.h"

#include <stdlib.h>

typedef struct {
    SamplingMethod method;
    SeenSet *seen;
} RandomSearch;

static bool propose(SamplingMethod *self, const History *history, int waiting, Rng *rng,
                    double *config) {
    (void)history;
    (void)waiting;
    return seen_set_draw_new(((RandomSearch *)self)->seen, rng, config);
}

static bool refine(SamplingMethod *self, const History *history) {
    (void)self;
    (void)history;
    return false;
}

static void free_method(SamplingMethod *self) {
    free(self);
}

SamplingMethod *random_search_create(SeenSet *seen) {
    RandomSearch *search = memory_new(1, sizeof *search);
    *search = (RandomSearch){{.propose = propose, .refine = refine, .free = free_method}, seen};
    return &search->method;
}
