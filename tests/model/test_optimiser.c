#include "model/kernels/kernels.h"
#include "model/optimiser.h"
#include "tests/support/testing.h"

#include <math.h>

enum { COUNT = 3 };

// The algorithm as Kingma and Ba state it, with PyTorch's two kinds of decay and its clipping.
static void check_against_definition(AdamSettings settings) {
    float weights[KERNEL_PADDING] = {1, -2, 0.5F};
    double expected[COUNT] = {1, -2, 0.5};
    double mean[COUNT] = {0};
    double square[COUNT] = {0};
    Adam *adam = adam_create(COUNT);
    for (int step = 1; step <= 30; step++) {
        float gradient[KERNEL_PADDING] = {(float)sin(step), 0.1F * (float)step, -0.01F};
        adam_step(adam, weights, gradient, &settings);
        double norm = hypotf(hypotf(gradient[0], gradient[1]), gradient[2]);
        double scale = settings.max_norm > 0 ? fmin(1, settings.max_norm / norm) : 1;
        for (int i = 0; i < COUNT; i++) {
            double slope = scale * gradient[i] + settings.weight_decay * expected[i];
            expected[i] *= 1 - settings.learning_rate * settings.decoupled_decay;
            mean[i] = 0.9 * mean[i] + 0.1 * slope;
            square[i] = 0.999 * square[i] + 0.001 * slope * slope;
            expected[i] -= settings.learning_rate * mean[i] / (1 - pow(0.9, step)) /
                           (sqrt(square[i] / (1 - pow(0.999, step))) + 1e-8);
            assert_close(weights[i], expected[i], 1e-5);
        }
    }
    assert_close(weights[COUNT], 0, 0);
    adam_destroy(adam);
}

TEST(decay_joins_the_gradient) {
    check_against_definition((AdamSettings){.learning_rate = 0.01, .weight_decay = 0.1});
}

TEST(decoupled_decay_shrinks_the_weights) {
    check_against_definition((AdamSettings){.learning_rate = 0.01, .decoupled_decay = 0.1});
}

TEST(long_gradients_are_clipped) {
    check_against_definition((AdamSettings){.learning_rate = 0.01, .max_norm = 1});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decay_joins_the_gradient),
        cmocka_unit_test(decoupled_decay_shrinks_the_weights),
        cmocka_unit_test(long_gradients_are_clipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
