// Stands in for tests/support/testing.h where only the C library is at hand: scripts/test-arm.sh
// builds the tests of the kernels and the network with it. The first failure ends the program.
#pragma once

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void);
};

static inline void testing_check(int holds, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed\n", file, line);
        exit(EXIT_FAILURE);
    }
}

static inline int testing_run(const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tests[i].run();
        printf("ok %s\n", tests[i].name);
    }
    return EXIT_SUCCESS;
}

#define TEST(name) static void name(void)
#define cmocka_unit_test(test) ((struct CMUnitTest){#test, test})
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    testing_run(tests, sizeof(tests) / sizeof((tests)[0]))

#define skip() return (void)puts("skipped:")
#define assert_true(condition) testing_check(condition, __FILE__, __LINE__)
#define assert_int_equal(actual, expected) assert_true((actual) == (expected))
#define assert_in_range(value, low, high) assert_true((value) >= (low) && (value) <= (high))
#define assert_string_equal(actual, expected) assert_true(strcmp(actual, expected) == 0)
#define assert_memory_equal(actual, expected, size) assert_true(memcmp(actual, expected, size) == 0)
#define assert_close(actual, expected, tolerance)                                                  \
    assert_true(fabs((double)(actual) - (expected)) <= (tolerance))
