#include "common/base/memory.h"
#include "common/statistics/tree.h"
#include "tests/support/testing.h"

#include <math.h>

enum { ROWS = 600, FEATURES = 3, CLASSES = 3 };

static float rows[ROWS][FEATURES], columns[FEATURES][ROWS], targets[ROWS][CLASSES];

// The first feature is idle, and the second has a heavy tail.
static int class_of(const float *row) {
    return row[1] > 1 ? 2 : row[2] > 0.3F;
}

static void draw_row(Rng *rng, float *row) {
    row[0] = (float)rng_uniform(rng);
    row[1] = (float)exp(5 * rng_normal(rng));
    row[2] = (float)rng_uniform(rng);
}

static TreeData make_classes(void) {
    Rng rng = rng_make(1, 0);
    for (int row = 0; row < ROWS; row++) {
        draw_row(&rng, rows[row]);
        targets[row][class_of(rows[row])] = 1;
        for (int feature = 0; feature < FEATURES; feature++) {
            columns[feature][row] = rows[row][feature];
        }
    }
    return (TreeData){&rows[0][0], FEATURES, 1, &targets[0][0], NULL, ROWS, FEATURES, CLASSES};
}

static Tree fit(const TreeData *data, TreeOptions options) {
    Rng rng = rng_make(2, 0);
    Tree tree = tree_fit(data, &options, &rng);
    assert_true(tree_is_valid(&tree, data->feature_count));
    return tree;
}

TEST(the_best_split_and_its_leaves_follow_the_weights) {
    float x[] = {1, 2, 3, 4, 5}, y[] = {0, 2, 10, 14, 1000}, weights[] = {3, 1, 1, 1, 0};
    TreeData data = {x, 1, 1, y, weights, 5, 1, 1};
    Tree tree = fit(&data, (TreeOptions){.max_depth = 1});
    assert_int_equal(tree.node_count, 3);
    assert_close(tree.nodes[0].threshold, 2.5, 0);
    assert_close(tree_predict(&tree, &x[0])[0], 0.5, 0);
    assert_close(tree_predict(&tree, &x[4])[0], 12, 0);
    tree_free(&tree);
}

TEST(every_kind_of_tree_classifies_new_rows) {
    TreeData data = make_classes();
    TreeOptions kinds[] = {{0}, {.random_splits = true}, {.bootstrap = true, .max_features = 2}};
    for (int kind = 0; kind < COUNT_OF(kinds); kind++) {
        Tree tree = fit(&data, kinds[kind]);
        Rng rng = rng_make(3, 0);
        int right = 0;
        for (int i = 0; i < 500; i++) {
            float row[FEATURES];
            draw_row(&rng, row);
            right += tree_predict(&tree, row)[class_of(row)] == 1;
        }
        assert_true(right > 460);
        tree_free(&tree);
    }
}

TEST(both_layouts_give_one_tree_with_leaves_of_the_least_size) {
    TreeData by_row = make_classes(), by_column = by_row;
    by_column.features = &columns[0][0];
    by_column.row_stride = 1;
    by_column.feature_stride = ROWS;
    Tree a = fit(&by_row, (TreeOptions){.min_leaf = 20}),
         b = fit(&by_column, (TreeOptions){.min_leaf = 20});
    assert_int_equal(a.node_count, b.node_count);
    assert_memory_equal(a.nodes, b.nodes, a.node_count * sizeof(TreeNode));
    int sizes[ROWS] = {0};
    for (int row = 0; row < ROWS; row++) {
        sizes[tree_leaf(&a, rows[row])]++;
    }
    for (int leaf = 0; leaf < a.leaf_count; leaf++) {
        assert_true(sizes[leaf] >= 20);
    }
    tree_free(&a);
    tree_free(&b);
}

TEST(adjacent_floats_split_and_equal_ones_do_not) {
    float x[] = {1, nextafterf(1, 2), nextafterf(1, 2)}, y[] = {0, 1, 2};
    Tree tree = fit(&(TreeData){x, 1, 1, y, NULL, 3, 1, 1}, (TreeOptions){0});
    assert_int_equal(tree.leaf_count, 2);
    assert_close(tree_predict(&tree, &x[1])[0], 1.5, 0);
    tree_free(&tree);
}

TEST(damaged_trees_are_refused) {
    TreeNode damaged[] = {{0, 0, 0}, {0, 0, 2}, {1, 0, 1}, {-2, 0, 1}, {TREE_LEAF, 0, 2}};
    TreeNode nodes[] = {{0, 0, 1}, {TREE_LEAF, 0, 0}, {TREE_LEAF, 0, 1}};
    Tree tree = {nodes, NULL, 3, 2, 1};
    assert_true(tree_is_valid(&tree, 1));
    for (int i = 0; i < COUNT_OF(damaged); i++) {
        nodes[0] = damaged[i];
        assert_false(tree_is_valid(&tree, 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_split_and_its_leaves_follow_the_weights),
        cmocka_unit_test(every_kind_of_tree_classifies_new_rows),
        cmocka_unit_test(both_layouts_give_one_tree_with_leaves_of_the_least_size),
        cmocka_unit_test(adjacent_floats_split_and_equal_ones_do_not),
        cmocka_unit_test(damaged_trees_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
