#include "common/table/database.h"
#include "model/telemetry/alerts/alert_log.h"
#include "tests/support/testing.h"

static void add(AlertLog *log, const char *json) {
    cJSON *alert = test_json(json);
    alert_log_add(log, alert);
    cJSON_Delete(alert);
}

TEST(alerts_wait_for_a_reader_and_replace_their_open_selves) {
    Error error;
    AlertLog *log = alert_log_open("a.db", &error);
    assert_ok(log, &error);
    Database *reader = database_open("a.db", "a.db");
    database_run(reader, "BEGIN; SELECT * FROM alerts");
    add(log, "{'node': 'n', 'start': 9, 'end': null, 'score': 1.5, 'features': 'a'}");
    assert_false(alert_log_flush(log, &error));
    database_run(reader, "COMMIT");
    assert_ok(alert_log_flush(log, &error), &error);
    assert_close(database_number(reader, "SELECT score FROM alerts WHERE end IS NULL"), 1.5, 0);

    add(log, "{'node': 'n', 'start': 9, 'end': 12, 'score': 2, 'features': 'a'}");
    assert_ok(alert_log_close(log, &error), &error);
    assert_close(database_number(reader, "SELECT count(*) FROM alerts"), 1, 0);
    assert_close(database_number(reader, "SELECT end - start FROM alerts"), 3, 0);
    database_close(reader);
}

TEST(other_databases_and_newer_formats_are_refused) {
    static const char *const cases[][2] = {{"PRAGMA user_version = 2", "newer version"},
                                           {"PRAGMA application_id = 7", "another kind"}};
    Error error;
    AlertLog *log = alert_log_open("a.db", &error);
    assert_ok(log && alert_log_close(log, &error), &error);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Database *database = database_open("a.db", "a.db");
        database_run(database, cases[i][0]);
        database_close(database);
        assert_null(alert_log_open("a.db", &error));
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(alerts_wait_for_a_reader_and_replace_their_open_selves),
        scratch_test(other_databases_and_newer_formats_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
