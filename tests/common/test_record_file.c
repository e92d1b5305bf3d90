#include "common/base/json.h"
#include "common/base/record_file.h"
#include "common/base/text.h"
#include "common/os/inbox.h"
#include "tests/support/testing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *encode_numbered(int number, size_t padding) {
    cJSON *object = cJSON_CreateObject();
    char *text = memset(memory_new(padding + 1, 1), '\n', padding);
    cJSON_AddNumberToObject(object, "number", number);
    cJSON_AddStringToObject(object, "text", text);
    char *line = record_encode(object);
    free(text);
    cJSON_Delete(object);
    return line;
}

TEST(no_changed_byte_goes_unnoticed) {
    char *line = encode_numbered(1, 5);
    size_t length = strlen(line) - 1;
    assert_true(record_is_sound(line, length));
    for (size_t i = 0; i < length; i++) {
        assert_false(record_is_sound(line, i));
        line[i] ^= 1;
        assert_false(record_is_sound(line, length));
        line[i] ^= 1;
    }
    free(line);
}

// As NFS may show a file: in pieces of any size, and with zeros where a piece is yet to come.
TEST(records_arrive_once_and_in_order_however_the_file_is_shown) {
    enum { RECORDS = 200 };
    Rng rng = rng_make(1, 0);
    char *text;
    size_t size;
    FILE *out = text_stream(&text, &size);
    for (int i = 0; i < RECORDS; i++) {
        char *line = encode_numbered(i, i % 50 == 7 ? 100000 : (size_t)rng_below(&rng, 100));
        fputs(line, out);
        free(line);
    }
    fclose(out);
    RecordReader reader = record_reader_make("records");
    assert_null(record_reader_next(&reader));
    int descriptor = open("records", O_WRONLY | O_CREAT, 0600);
    int next = 0;
    for (size_t shown = 0, piece; shown < size; shown += piece) {
        piece = 1 + (size_t)rng_below(&rng, 9000);
        piece = piece < size - shown ? piece : size - shown;
        for (size_t skipped = piece / 2, turn = 0; turn < 2; turn++, skipped = 0) {
            size_t from = shown + skipped;
            assert_true(pwrite(descriptor, text + from, piece - skipped, (off_t)from) > 0);
            for (cJSON *record; (record = record_reader_next(&reader)); cJSON_Delete(record)) {
                assert_int_equal(cJSON_GetArraySize(record), 2);
                assert_int_equal(json_get(record, "number")->valueint, next++);
            }
        }
    }
    assert_int_equal(next, RECORDS);
    close(descriptor);
    record_reader_free(&reader);
    free(text);
}

static unsigned mode_of(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & 0777;
}

TEST(the_inbox_is_as_open_as_the_store_and_no_more) {
    Error error;
    assert_int_equal(inbox_create("s.db", "b", &error), -1);
    assert_contains(error.message, "cannot write the store s.db");
    write_text("s.db", "");
    chmod("s.db", 0660);
    assert_int_equal(close(inbox_create("s.db", "b2", &error)), 0);
    assert_int_equal(mode_of("s.db-inbox"), 0770);
    assert_int_equal(mode_of("s.db-inbox/b2"), 0660);
    PathList list = {0};
    chmod("s.db", 0644);
    inbox_list("s.db", "", &list);
    assert_int_equal(list.count, 0);

    assert_int_equal(close(inbox_create("s.db", "b1", &error)), 0);
    assert_int_equal(close(inbox_create("s.db", "a", &error)), 0);
    assert_int_equal(mode_of("s.db-inbox"), 0755);
    inbox_list("s.db", "b", &list);
    assert_int_equal(list.count, 2);
    assert_string_equal(path_name(list.paths[0]), "b1");
    path_list_free(&list);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_changed_byte_goes_unnoticed),
        scratch_test(records_arrive_once_and_in_order_however_the_file_is_shown),
        scratch_test(the_inbox_is_as_open_as_the_store_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
