#include "common/base/file.h"
#include "model/model_file.h"
#include "tests/support/testing.h"

#include <stdlib.h>
#include <string.h>

static const ModelKind toy = {"toy model", 2};
static const float weights[] = {1, -2, 3.5F, 4, 5, 6};

static void write_toy(const char *path) {
    Error error;
    ModelFile *file = model_file_new(&toy);
    cJSON_AddStringToObject(model_file_description(file), "note", "a \"quoted\" word");
    model_file_add(file, "weights", TENSOR_FLOAT, 2, 3, weights);
    model_file_add(file, "empty", TENSOR_INT32, 0, 3, weights);
    assert_ok(model_file_write(file, path, &error), &error);
    model_file_free(file);
}

static void write_bytes(const char *path, const char *bytes, size_t size) {
    FILE *out = fopen(path, "wb");
    assert_non_null(out);
    fwrite(bytes, 1, size, out);
    fclose(out);
}

static void assert_refused(const ModelKind *kind, const char *reason) {
    Error error;
    assert_null(model_file_read("model", kind, &error));
    assert_contains(error.message, "model: ");
    assert_contains(error.message, reason);
}

TEST(reads_back_what_was_written) {
    Error error;
    write_toy("model");
    ModelFile *file = model_file_read("model", &toy, &error);
    assert_ok(file, &error);
    assert_memory_equal(model_file_get(file, "weights", TENSOR_FLOAT, 2, 3, &error), weights,
                        sizeof weights);
    assert_int_equal(model_file_rows(file, "weights"), 2);
    assert_string_equal(json_get(model_file_description(file), "note")->valuestring,
                        "a \"quoted\" word");
    assert_null(model_file_get(file, "weights", TENSOR_FLOAT, 3, 2, &error));
    assert_contains(error.message, "\"weights\" of 3 x 2 F32");
    model_file_free(file);
}

TEST(refuses_every_truncation_and_a_changed_weight) {
    Error error;
    size_t size;
    write_toy("whole");
    char *bytes = file_read("whole", 1 << 20, &size, &error);
    assert_ok(bytes, &error);
    for (size_t length = 0; length < size; length++) {
        write_bytes("model", bytes, length);
        assert_refused(&toy, length <= 8 ? "too short" : "truncated");
    }
    bytes[size - 1] ^= 1;
    write_bytes("model", bytes, size);
    assert_refused(&toy, "checksum");
    free(bytes);
}

TEST(refuses_foreign_and_newer_files) {
    write_toy("model");
    assert_refused(&(ModelKind){"toy model", 1}, "format version 2");
    assert_refused(&(ModelKind){"real model", 2}, "holds a toy model, not a real model");
    write_text("model", "job,runtime\na,1\n");
    assert_refused(&toy, "not a model file");
    write_bytes("model", "\2\0\0\0\0\0\0\0{}", 10);
    assert_refused(&toy, "not one that `wfhps train` wrote");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(reads_back_what_was_written),
        scratch_test(refuses_every_truncation_and_a_changed_weight),
        scratch_test(refuses_foreign_and_newer_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
