// Every set of kernels that this processor runs, against plain loops, at awkward sizes.
#include "common/base/memory.h"
#include "common/base/rng.h"
#include "model/kernels/kernels.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const int ROWS[] = {1, 2, 3, 5, 7, 10, 22, 57};
static const int COLUMNS[] = {1, 15, 16, 17, 33, 64, 65, 100};

typedef void (*Check)(const Kernels *kernels, int rows, int columns, Rng *rng);

static void at_every_size(Check check) {
    for (int set = 0; kernels_supported(set); set++) {
        Rng rng = rng_make(1, 0);
        for (int i = 0; i < COUNT_OF(ROWS) * COUNT_OF(COLUMNS); i++) {
            check(kernels_supported(set), ROWS[i % COUNT_OF(ROWS)], COLUMNS[i / COUNT_OF(ROWS)],
                  &rng);
        }
    }
}

static float *at(Matrix matrix, int row, int column) {
    return matrix_from_row(matrix, row).values + column;
}

// No longer than it must be, so that the address sanitiser sees any overrun.
static Matrix random_rows(int rows, int columns, int stride, Rng *rng) {
    Matrix matrix = {memory_new((size_t)rows * stride, sizeof(float)), stride};
    for (int i = 0; i < rows * columns; i++) {
        *at(matrix, i / columns, i % columns) = (float)(2 * rng_uniform(rng) - 1);
    }
    return matrix;
}

static Matrix random_matrix(int rows, int columns, Rng *rng) {
    return random_rows(rows, columns, kernel_padded(columns), rng);
}

static Matrix copy_of(Matrix matrix, int rows) {
    return (Matrix){memory_copy(matrix.values, (size_t)rows * matrix.stride, sizeof(float)),
                    matrix.stride};
}

static double value_in(Operand operand, int row, int column) {
    return operand.values[row * operand.stride + column];
}

static double expected_product(const Product *product, int row, int column) {
    double sum = product->bias ? product->bias[column] : 0;
    if (product->addend.values) {
        sum += value_in(product->addend, product->addend_rows ? product->addend_rows[row] : row,
                        column);
    }
    for (int k = 0; k < product->depth; k++) {
        double left = product->transpose_left ? value_in(product->left, k, row)
                                              : value_in(product->left, row, k);
        sum += left * value_in(product->right, k, column);
    }
    sum = product->relu ? fmax(sum, 0) : sum;
    if (product->gate.values) {
        sum *= value_in(product->gate, row, column) > 0 ? product->gate_scale : 0;
    }
    return sum;
}

enum {
    TRANSPOSED = 1,
    BIASED = 2,
    ADDED = 4,
    RECTIFIED = 8,
    GATED = 16,
    PICKED = 32,
    ALL_OPTIONS = 64,
    BFLOAT16 = 64
};

// The nearest bfloat16, with ties to the even one: it has eight significant bits.
static float rounded(float value) {
    int exponent;
    float fraction = frexpf(value, &exponent);
    return ldexpf(rintf(256 * fraction), exponent - 8);
}

static void round_all(Matrix matrix, int rows) {
    for (int i = 0; i < rows * matrix.stride; i++) {
        matrix.values[i] = rounded(matrix.values[i]);
    }
}

// The pairs of a transposed `left`, made at once or by way of the other layout.
static void pair_transposed(const Bfloat16Kernels *kernels, Matrix pairs, const Product *product,
                            Rng *rng) {
    if (rng_below(rng, 2) == 0) {
        kernels->pair((Matrix){0}, pairs, product->left, product->depth, product->rows);
        return;
    }
    Matrix by_columns = random_matrix(product->depth + 1, kernel_pairs(product->rows), rng);
    kernels->pair(by_columns, (Matrix){0}, product->left, product->depth, product->rows);
    kernels->regroup(pairs, matrix_operand(by_columns), product->depth, product->rows);
    free(by_columns.values);
}

// Rounds the factors afterwards, so that plain loops find the same.
static void multiply_in_bfloat16(const Bfloat16Kernels *kernels, Product product, Matrix left,
                                 Matrix right, Rng *rng) {
    int rows = product.rows;
    int depth = product.depth;
    Matrix left_pairs;
    if (product.transpose_left) {
        left_pairs = random_matrix(kernel_pairs(depth), rows, rng);
        pair_transposed(kernels, left_pairs, &product, rng);
    } else {
        left_pairs = random_matrix(rows, kernel_pairs(depth), rng);
        kernels->pair(left_pairs, (Matrix){0}, product.left, rows, depth);
    }
    Matrix right_pairs = random_matrix(kernel_pairs(depth), product.columns, rng);
    kernels->pair((Matrix){0}, right_pairs, product.right, depth, product.columns);
    product.depth = kernel_pairs(depth);
    product.left = matrix_operand(left_pairs);
    product.right = matrix_operand(right_pairs);
    kernels->multiply(&product);
    round_all(left, product.transpose_left ? depth : rows);
    round_all(right, depth);
    free(left_pairs.values);
    free(right_pairs.values);
}

static Matrix random_left(int rows, int columns, int options, Rng *rng) {
    return random_rows(rows, columns, options & BFLOAT16 ? kernel_padded(columns) : columns, rng);
}

// The addend and the gate are the result itself, which is the harder case.
static void check_product(const Kernels *kernels, int rows, int columns, int depth, int options,
                          Rng *rng) {
    Matrix left = options & TRANSPOSED ? random_left(depth, rows, options, rng)
                                       : random_left(rows, depth, options, rng);
    Matrix right = random_matrix(depth, columns, rng);
    Matrix bias = random_matrix(1, columns, rng);
    Matrix result = random_rows(rows, columns, kernel_stride(columns), rng);
    Matrix before = copy_of(result, rows);
    Product product = {.rows = rows,
                       .columns = columns,
                       .depth = depth,
                       .left = matrix_operand(left),
                       .transpose_left = options & TRANSPOSED,
                       .right = matrix_operand(right),
                       .result = result,
                       .bias = options & BIASED ? bias.values : NULL,
                       .addend = {options & ADDED ? result.values : NULL, result.stride},
                       .relu = options & RECTIFIED,
                       .gate = {options & GATED ? result.values : NULL, result.stride},
                       .gate_scale = 1.5F};
    int *picks = memory_new(rows, sizeof *picks);
    for (int row = 0; row < rows && options & PICKED; row++) {
        picks[row] = rng_below(rng, rows);
        product.addend_rows = picks;
        product.addend = matrix_operand(before);
    }
    if (options & BFLOAT16) {
        multiply_in_bfloat16(kernels_bfloat16(kernels), product, left, right, rng);
    } else {
        kernels->multiply(&product);
    }
    product.addend.values = product.addend.values ? before.values : NULL;
    product.gate.values = options & GATED ? before.values : NULL;
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < kernel_padded(columns); column++) {
            assert_close(*at(result, row, column), expected_product(&product, row, column),
                         1e-6 * (depth + 1));
        }
    }
    free(picks);
    free(left.values);
    free(right.values);
    free(bias.values);
    free(result.values);
    free(before.values);
}

static void check_small_products(const Kernels *kernels, int rows, int columns, Rng *rng) {
    static const int depths[] = {0, 1, 2, 7, 22};
    for (int i = 0; i < COUNT_OF(depths); i++) {
        check_product(kernels, rows, columns, depths[i], rng_below(rng, ALL_OPTIONS), rng);
    }
}

TEST(products_match) {
    at_every_size(check_small_products);
}

TEST(products_match_across_blocks) {
    Rng rng = rng_make(2, 0);
    for (int set = 0; kernels_supported(set); set++) {
        for (int options = 0; options < ALL_OPTIONS; options++) {
            check_product(kernels_supported(set), 7, options % 3 * 20 + 9, 701, options, &rng);
            check_product(kernels_supported(set), 251, 20, 3, options, &rng);
        }
        check_product(kernels_supported(set), 245, 128, 400, TRANSPOSED | ADDED, &rng);
        check_product(kernels_supported(set), 31, 130, 128, BIASED, &rng);
    }
}

static void check_bfloat16_products(const Kernels *kernels, int rows, int columns, Rng *rng) {
    static const int depths[] = {1, 2, 7, 16, 17, 32, 33, 57, 801};
    for (int i = 0; kernels_bfloat16(kernels) && i < COUNT_OF(depths); i++) {
        int options = BFLOAT16 | rng_below(rng, ALL_OPTIONS);
        check_product(kernels, rows, columns, depths[i], options, rng);
    }
}

TEST(bfloat16_products_match_those_of_rounded_factors) {
    const Kernels *fastest = NULL;
    for (int set = 0; kernels_supported(set); set++) {
        fastest = kernels_supported(set);
    }
    if (!kernels_bfloat16(fastest)) {
        skip();
    }
    at_every_size(check_bfloat16_products);
}

static void check_dot_rows(const Kernels *kernels, int columns, int depth, Rng *rng) {
    enum { CLASSES = 3 };
    static const float biases[CLASSES] = {1, -2, 3};
    Matrix left = random_matrix(CLASSES, depth, rng);
    Matrix right = random_matrix(kernel_padded(columns), depth, rng);
    Matrix result = random_matrix(CLASSES, columns, rng);
    kernels->dot_rows(result, matrix_operand(left), matrix_operand(right), biases, CLASSES, columns,
                      depth);
    for (int i = 0; i < CLASSES * columns; i++) {
        double sum = biases[i / columns];
        for (int k = 0; k < depth; k++) {
            sum += *at(left, i / columns, k) * *at(right, i % columns, k);
        }
        assert_close(*at(result, i / columns, i % columns), sum, 1e-5);
    }
    free(left.values);
    free(right.values);
    free(result.values);
}

TEST(dot_products_of_rows_match) {
    at_every_size(check_dot_rows);
}

static void check_pad_rows(const Kernels *kernels, int rows, int columns, Rng *rng) {
    Matrix source = random_rows(rows, columns, columns, rng);
    Matrix result = random_matrix(rows, kernel_padded(columns), rng);
    kernels->pad_rows(result, source.values, rows, columns);
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < result.stride; column++) {
            assert_close(*at(result, row, column), column < columns ? *at(source, row, column) : 0,
                         0);
        }
    }
    free(source.values);
    free(result.values);
}

TEST(rows_are_padded_with_zeros) {
    at_every_size(check_pad_rows);
}

static void check_transpose(const Kernels *kernels, int rows, int columns, Rng *rng) {
    Matrix source = random_rows(rows, columns, columns, rng);
    Matrix result = random_rows(columns, 0, rows + 1, rng);
    kernels->transpose(result, matrix_operand(source), rows, columns);
    for (int column = 0; column < columns; column++) {
        for (int row = 0; row <= rows; row++) {
            assert_close(*at(result, column, row), row < rows ? *at(source, row, column) : 0, 0);
        }
    }
    free(source.values);
    free(result.values);
}

TEST(transposes_match_and_leave_padding_alone) {
    at_every_size(check_transpose);
}

static void check_aggregate(const Kernels *kernels, int rows, int columns, Rng *rng) {
    enum { MAX_ROWS = 57, MAX_ENTRIES = 5 * MAX_ROWS };
    int starts[MAX_ROWS + 1] = {0};
    int sources[MAX_ENTRIES];
    float weights[MAX_ENTRIES];
    for (int row = 0; row < rows; row++) {
        starts[row + 1] = starts[row] + rng_below(rng, 6);
    }
    for (int entry = 0; entry < MAX_ENTRIES; entry++) {
        sources[entry] = rng_below(rng, rows);
        weights[entry] = (float)rng_uniform(rng);
    }
    int blocks = 1 + rng_below(rng, 7);
    Matrix source = random_matrix(blocks * rows, columns, rng);
    Matrix result = random_matrix(blocks * rows, columns, rng);
    kernels->aggregate(result, &(Sparse){rows, starts, sources, weights}, blocks,
                       matrix_operand(source), columns);
    for (int row = 0; row < blocks * rows; row++) {
        for (int column = 0; column < columns; column++) {
            double sum = 0;
            for (int entry = starts[row % rows]; entry < starts[row % rows + 1]; entry++) {
                sum += weights[entry] * *at(source, row / rows * rows + sources[entry], column);
            }
            assert_close(*at(result, row, column), sum, 1e-6);
        }
    }
    free(source.values);
    free(result.values);
}

TEST(aggregates_match) {
    at_every_size(check_aggregate);
}

static void check_row_sums(const Kernels *kernels, int rows, int columns, Rng *rng) {
    enum { MAX_ROWS = 57, EVEN = 0, ODD = 1, ALL = 2, SUMS = 3 };
    Matrix source = random_matrix(rows, columns, rng);
    Matrix start = random_matrix(SUMS, columns, rng);
    Matrix sums = copy_of(start, SUMS);
    int targets[MAX_ROWS];
    for (int row = 0; row < rows; row++) {
        targets[row] = row % 3 == 2 ? -1 : row % 2;
    }
    kernels->scatter_rows(sums, targets, matrix_operand(source), rows, columns);
    kernels->sum_rows(at(sums, ALL, 0), matrix_operand(source), rows, columns);
    kernels->add(at(sums, ALL, 0), at(start, ODD, 0), columns);
    for (int column = 0; column < columns; column++) {
        double added[SUMS] = {[ALL] = *at(start, ODD, column)};
        for (int row = 0; row < rows; row++) {
            added[row % 2] += targets[row] < 0 ? 0 : *at(source, row, column);
            added[ALL] += *at(source, row, column);
        }
        for (int i = EVEN; i < SUMS; i++) {
            assert_close(*at(sums, i, column), *at(start, i, column) + added[i], 1e-5);
        }
    }
    free(source.values);
    free(start.values);
    free(sums.values);
}

TEST(rows_are_summed_scattered_and_added) {
    at_every_size(check_row_sums);
}

static void check_pool(const Kernels *kernels, int rows, int columns, Rng *rng) {
    enum { MAX_COLUMNS = 112 };
    float mean[MAX_COLUMNS];
    float max[MAX_COLUMNS];
    int max_row[MAX_COLUMNS];
    Pooled pooled = {mean, max, max_row};
    Matrix source = random_matrix(rows, columns, rng);
    // Ties, of which the first must win.
    memmove(at(source, rows - 1, 0), source.values, columns * sizeof(float));
    kernels->pool(&pooled, matrix_operand(source), rows, columns);
    Matrix spread = random_matrix(rows, columns, rng);
    kernels->unpool(spread, &pooled, rows, columns);
    for (int column = 0; column < columns; column++) {
        double sum = 0;
        int best = 0;
        for (int row = 0; row < rows; row++) {
            sum += *at(source, row, column);
            best = *at(source, row, column) > *at(source, best, column) ? row : best;
        }
        assert_close(mean[column], sum / rows, 1e-6);
        assert_close(max[column], *at(source, best, column), 0);
        for (int row = 0; row < rows; row++) {
            assert_close(*at(spread, row, column), sum / rows / rows + (row == best) * max[column],
                         1e-6);
        }
    }
    free(source.values);
    free(spread.values);
}

TEST(pooling_matches_both_ways) {
    at_every_size(check_pool);
}

static void check_softmax(const Kernels *kernels, int classes, int count, Rng *rng) {
    enum { MAX_CLASSES = 57, MAX_COUNT = 112 };
    int labels[MAX_COUNT];
    memset(labels, -1, sizeof labels);
    float class_weights[MAX_CLASSES];
    for (int label = 0; label < classes; label++) {
        class_weights[label] = (float)rng_below(rng, 3);
    }
    float totals[MAX_CLASSES] = {0};
    double expected_totals[MAX_CLASSES] = {0};
    Matrix logits = random_matrix(classes, count, rng);
    for (int sample = 0; sample < count; sample++) {
        labels[sample] = rng_below(rng, classes + 1) - 1;
        // Some are far beyond where exp overflows a float.
        *at(logits, rng_below(rng, classes), sample) *= sample % 5 == 0 ? 300 : 5;
    }
    Matrix probabilities = copy_of(logits, classes);
    kernels->softmax(probabilities, classes, count);
    Matrix slopes = copy_of(logits, classes);
    float loss = kernels->cross_entropy(slopes, classes, count, labels, class_weights, totals);
    double expected_loss = 0;
    for (int sample = 0; sample < count; sample++) {
        double sum = 0;
        for (int label = 0; label < classes; label++) {
            sum += exp((double)*at(logits, label, sample));
        }
        double weight = 0;
        if (labels[sample] >= 0) {
            weight = class_weights[labels[sample]];
            expected_loss += weight * (log(sum) - *at(logits, labels[sample], sample));
        }
        for (int label = 0; label < classes; label++) {
            double probability = exp((double)*at(logits, label, sample)) / sum;
            double slope = weight * (probability - (label == labels[sample]));
            assert_close(*at(probabilities, label, sample), probability, 1e-6);
            assert_close(*at(slopes, label, sample), slope, 2e-6);
            expected_totals[label] += slope;
        }
    }
    assert_close(loss, expected_loss, 1e-6 * (expected_loss + count));
    for (int label = 0; label < classes; label++) {
        assert_close(totals[label], expected_totals[label], 1e-6 * count);
    }
    free(logits.values);
    free(probabilities.values);
    free(slopes.values);
}

TEST(softmax_and_its_loss_match) {
    at_every_size(check_softmax);
}

enum { MASK_ROWS = 1000, MASK_COLUMNS = 48, MASK_SIZE = MASK_ROWS * MASK_COLUMNS };

static float *draw_mask(const Kernels *kernels, float rate, uint64_t seed) {
    float *mask = memory_new(MASK_SIZE, sizeof *mask);
    for (int i = 0; i < MASK_SIZE; i++) {
        mask[i] = 1;
    }
    kernels->dropout((Matrix){mask, MASK_COLUMNS}, MASK_ROWS, MASK_COLUMNS, rate, seed);
    return mask;
}

static double share_dropped_in_both(const float *first, const float *second, int count) {
    int both = 0;
    for (int i = 0; i < count; i++) {
        both += first[i] == 0 && second[i] == 0;
    }
    return (double)both / count;
}

TEST(dropout_is_independent_and_the_same_in_every_set) {
    static const float rates[] = {0, 0.1F, 0.5F, 0.9F};
    for (int i = 0; i < COUNT_OF(rates); i++) {
        float rate = rates[i];
        float *mask = draw_mask(kernels_supported(0), rate, rng_derive(1, i));
        for (int j = 0; j < MASK_SIZE; j++) {
            assert_true(mask[j] == 0 || mask[j] == 1 / (1 - rate));
        }
        assert_close(share_dropped_in_both(mask, mask, MASK_SIZE), rate, 0.01);
        for (int lag = 1; lag <= MASK_COLUMNS; lag++) {
            assert_close(share_dropped_in_both(mask, mask + lag, MASK_SIZE - lag), rate * rate,
                         0.01);
        }
        for (int set = 0; kernels_supported(set); set++) {
            float *same = draw_mask(kernels_supported(set), rate, rng_derive(1, i));
            float *other = draw_mask(kernels_supported(set), rate, rng_derive(2, i));
            assert_memory_equal(same, mask, MASK_SIZE * sizeof *mask);
            assert_close(share_dropped_in_both(mask, other, MASK_SIZE), rate * rate, 0.01);
            free(same);
            free(other);
        }
        free(mask);
    }
}

static void check_adam(const Kernels *kernels, int rows, int count, Rng *rng) {
    enum { WEIGHTS, GRADIENT, MEAN, SQUARE, ARRAYS };
    AdamUpdate update = {0.5F, 0.01F * (float)rows, 0.99F, 0.9F, 0.8F, 0.1F, 1e-3F};
    Matrix before = random_matrix(ARRAYS, count, rng);
    for (int i = 0; i < count; i++) {
        *at(before, SQUARE, i) += 1.1F;
    }
    Matrix after = copy_of(before, ARRAYS);
    kernels->adam(at(after, WEIGHTS, 0), at(after, GRADIENT, 0), at(after, MEAN, 0),
                  at(after, SQUARE, 0), count, &update);
    for (int i = 0; i < kernel_padded(count); i++) {
        double slope = 0.5 * *at(before, GRADIENT, i) + update.l2 * *at(before, WEIGHTS, i);
        double mean = 0.9 * *at(before, MEAN, i) + 0.1 * slope;
        double square = 0.8 * *at(before, SQUARE, i) + 0.2 * slope * slope;
        assert_close(*at(after, MEAN, i), mean, 1e-6);
        assert_close(*at(after, SQUARE, i), square, 1e-6);
        assert_close(*at(after, WEIGHTS, i),
                     0.99 * *at(before, WEIGHTS, i) - 0.1 * mean / (sqrt(square) + 1e-3), 1e-6);
    }
    free(before.values);
    free(after.values);
}

TEST(adam_matches) {
    at_every_size(check_adam);
}

TEST(the_environment_chooses_the_set) {
    setenv("WFHPS_KERNELS", "Portable", 1);
    assert_string_equal(kernels_get()->name, "portable");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match),
        cmocka_unit_test(products_match_across_blocks),
        cmocka_unit_test(bfloat16_products_match_those_of_rounded_factors),
        cmocka_unit_test(dot_products_of_rows_match),
        cmocka_unit_test(rows_are_padded_with_zeros),
        cmocka_unit_test(transposes_match_and_leave_padding_alone),
        cmocka_unit_test(aggregates_match),
        cmocka_unit_test(rows_are_summed_scattered_and_added),
        cmocka_unit_test(pooling_matches_both_ways),
        cmocka_unit_test(softmax_and_its_loss_match),
        cmocka_unit_test(dropout_is_independent_and_the_same_in_every_set),
        cmocka_unit_test(adam_matches),
        cmocka_unit_test(the_environment_chooses_the_set),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
