// cmocka, and what tests of every folder need beside it.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/experiment/experiment.h"

// The status of a test program that cannot run here.
enum { EXIT_SKIPPED = 77 };

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_close(actual, expected, tolerance)                                                  \
    testing_close(actual, expected, tolerance, __FILE__, __LINE__)
#define assert_contains(text, part) testing_contains(text, part, __FILE__, __LINE__)
// Shows the error's message if `succeeded` is false or NULL.
#define assert_ok(succeeded, error) testing_ok(succeeded, error, __FILE__, __LINE__)

void testing_close(double actual, double expected, double tolerance, const char *file, int line);
void testing_contains(const char *text, const char *part, const char *file, int line);
void testing_ok(bool succeeded, const Error *error, const char *file, int line);

#ifdef __clang_analyzer__
// cmocka leaves a failed test by longjmp, which the analyser cannot see.
#undef assert_ok
#undef assert_true
#undef assert_false
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true(pointer)
#define assert_ok(succeeded, error) ((void)(error), assert_true(succeeded))
#endif

// Runs a test in a new, empty working folder, which is removed afterwards.
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)
int scratch_enter(void **state);
int scratch_leave(void **state);

// Makes the file's folders too.
void write_text(const char *path, const char *text);
// The caller frees the text.
ALLOCATES char *read_text(const char *path);

// JSON in tests is written with ' for ", to spare the backslashes.
ALLOCATES cJSON *test_json(const char *text);
void write_json(const char *path, const char *text);
// From such JSON. With NULL types the model goes unchecked, and may be left out.
ALLOCATES Experiment *test_experiment(const char *text, const ModelType *const *types);

// A path below the folder of real data that WFHPS_DATA names, valid until the next call. Where it
// is missing the program exits as skipped, so tests on real data have programs of their own.
const char *real_data(const char *relative);
