#include "tests/support/testing.h"
#include "transport/placement.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

TEST(messages_survive_being_cut_into_any_pieces) {
    Rng rng = rng_make(1, 0);
    Inbox inbox = {0};
    for (int trial = 1; trial <= 100; trial++) {
        Message sent = {.type = MESSAGE_RESULT, .trial = trial, .fingerprint = rng_next(&rng)};
        sent.text = trial % 2 ? "" : "a log";
        sent.failure = trial % 3 ? NULL : "why";
        metrics_set(&sent.metrics, "loss", -INFINITY);
        size_t size;
        char *bytes = message_encode(&sent, &size);
        Message received;
        for (size_t added = 0, piece; added < size; added += piece) {
            assert_false(inbox_take(&inbox, &received));
            piece = 1 + rng_below(&rng, (int)(size - added));
            inbox_add(&inbox, bytes + added, piece);
        }
        free(bytes);
        assert_true(inbox_take(&inbox, &received));
        assert_int_equal(received.trial, trial);
        assert_int_equal(received.fingerprint, sent.fingerprint);
        assert_true(metrics_get(&received.metrics, "loss") == -INFINITY);
        assert_string_equal(received.text, sent.text);
        assert_string_equal(received.failure ? received.failure : "none",
                            sent.failure ? "why" : "none");
    }
    inbox_free(&inbox);
}

static Placement place(const char *host, int first_core, int core_count) {
    Placement made = {0};
    snprintf(made.host, sizeof made.host, "%s", host);
    for (int core = first_core; core < first_core + core_count; core++) {
        CPU_SET(core, &made.cores);
    }
    return made;
}

TEST(workers_divide_the_cores_that_they_share) {
    const Placement places[] = {
        place("alone", 0, 32),  place("sockets", 0, 8), place("sockets", 8, 8),
        place("sockets", 0, 8), place("full", 0, 2),    place("full", 0, 2),
        place("full", 0, 2),    place("sockets", 0, 8),
    };
    const CpuShare expected[] = {{0, 32}, {0, 2}, {1, 8}, {2, 2}, {0, 1}, {1, 1}, {2, 1}, {3, 2}};
    for (int worker = 0; worker < COUNT_OF(places); worker++) {
        CpuShare cpu_share = placement_cpu_share(places, COUNT_OF(places), worker);
        assert_int_equal(cpu_share.local_rank, expected[worker].local_rank);
        assert_int_equal(cpu_share.threads, expected[worker].threads);
    }
}

TEST(the_master_has_only_the_cores_that_no_worker_uses) {
    const Placement master = place("first", 0, 8);
    const Placement away[] = {place("other", 0, 8), place("first", 8, 8)};
    assert_int_equal(placement_spare_cores(&master, away, 2, 0), 7);
    const Placement beside[] = {master, master, master, master, master};
    assert_int_equal(placement_spare_cores(&master, beside, 1, 0), 0);
    assert_int_equal(placement_spare_cores(&master, beside, 5, 0), 2);
    assert_int_equal(placement_spare_cores(&master, beside, 2, 2), 3);
    assert_int_equal(placement_spare_cores(&master, beside, 5, 4), 0);
    const Placement pinned[] = {place("first", 0, 1), place("first", 0, 1), place("first", 6, 4)};
    assert_int_equal(placement_spare_cores(&master, pinned, 3, 0), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_survive_being_cut_into_any_pieces),
        cmocka_unit_test(workers_divide_the_cores_that_they_share),
        cmocka_unit_test(the_master_has_only_the_cores_that_no_worker_uses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
