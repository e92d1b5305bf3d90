#include "common/base/file.h"
#include "common/experiment/trial_folder.h"
#include "model/checkpoint.h"
#include "tests/support/testing.h"

#include <stdlib.h>

#define FOLDER "trials/0/7"
#define PATH FOLDER "/" TRIAL_CHECKPOINT_NAME

enum { IDENTITY = 42 };

static void transfer_number(void *number, Checkpoint *checkpoint) {
    CHECKPOINT_VALUE(checkpoint, *(double *)number);
}

static void save_two_steps(bool with_result) {
    Checkpoint *checkpoint = checkpoint_create(FOLDER, IDENTITY);
    double number = 0;
    assert_int_equal(checkpoint_restore(checkpoint, transfer_number, &number), 0);
    number = 0.1;
    checkpoint_add_report(checkpoint, "one\n");
    checkpoint_add_report(checkpoint, "two\n");
    Error error;
    assert_ok(checkpoint_save_training(checkpoint, &error), &error);
    if (with_result) {
        checkpoint_add_report(checkpoint, "result\n");
        assert_ok(checkpoint_save_result(checkpoint, &error), &error);
    }
    checkpoint_free(checkpoint);
}

static bool goes_on(uint64_t identity) {
    Checkpoint *checkpoint = checkpoint_create(FOLDER, identity);
    bool loaded = checkpoint_load(checkpoint);
    double number = 5;
    assert_false(checkpoint_has_result(checkpoint));
    assert_string_equal(checkpoint_reports(checkpoint, 1), loaded ? "two\n" : "");
    assert_int_equal(checkpoint_restore(checkpoint, transfer_number, &number), loaded ? 2 : 0);
    assert_true(number == (loaded ? 0.1 : 5));
    checkpoint_free(checkpoint);
    return loaded;
}

static void write_bytes(const char *bytes, size_t size) {
    FILE *out = fopen(PATH, "wb");
    assert_int_equal(fwrite(bytes, 1, size, out), size);
    fclose(out);
}

TEST(only_a_whole_checkpoint_of_the_same_identity_is_restored) {
    assert_false(goes_on(IDENTITY));
    save_two_steps(false);
    assert_true(goes_on(IDENTITY));
    assert_false(goes_on(IDENTITY + 1));
    size_t size;
    Error error;
    char *bytes = file_read(PATH, 1000, &size, &error);
    for (size_t i = 0; i < size; i++) {
        write_bytes(bytes, i);
        assert_false(goes_on(IDENTITY));
        bytes[i] ^= 2;
        write_bytes(bytes, size);
        assert_false(goes_on(IDENTITY));
        bytes[i] ^= 2;
    }
    write_bytes(bytes, size + 1);
    assert_false(goes_on(IDENTITY));
    free(bytes);
}

TEST(a_result_replaces_the_state) {
    save_two_steps(true);
    Checkpoint *checkpoint = checkpoint_create(FOLDER, IDENTITY);
    assert_true(checkpoint_load(checkpoint) && checkpoint_has_result(checkpoint));
    assert_string_equal(checkpoint_reports(checkpoint, 2), "result\n");
    checkpoint_free(checkpoint);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(only_a_whole_checkpoint_of_the_same_identity_is_restored),
        scratch_test(a_result_replaces_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
