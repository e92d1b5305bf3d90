#include "common/base/clock.h"
#include "common/base/text.h"
#include "master/store/lock.h"
#include "tests/master/store/staged_search.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPOOL STAGED_STORE "-spool"

enum { NOBODY = 65534 };

static void run_one_trial(StagedSearch *search) {
    staged_trial(search, "{'x': 0.1, 'kind': 'a'}", TRIAL_COMPLETE, "{'loss': 2}");
    staged_commit(search);
}

static void make_store_of_one_trial(void) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    run_one_trial(&search);
    staged_close(&search);
}

// In another process, as SQLite's locks belong to processes.
static pid_t start_holder(const char *sql) {
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        sqlite3 *handle;
        sqlite3_open(STAGED_STORE, &handle);
        char failed = sqlite3_exec(handle, sql, NULL, NULL, NULL) != SQLITE_OK;
        if (write(ready[1], &failed, 1) == 1) {
            pause();
        }
        _exit(1);
    }
    char failed = 1;
    assert_int_equal(read(ready[0], &failed, 1), 1);
    assert_false(failed);
    close(ready[0]);
    close(ready[1]);
    return child;
}

static void kill_holder(pid_t holder) {
    kill(holder, SIGKILL);
    waitpid(holder, NULL, 0);
}

// Root may write anywhere.
static void give_up_writing(bool give_up) {
    assert_int_equal(seteuid(getuid()), 0);
    assert_int_equal(chmod(".", give_up ? 0555 : 0700), 0);
    if (give_up && getuid() == 0) {
        assert_int_equal(seteuid(NOBODY), 0);
    }
}

static RunState latest_state(void) {
    Error error;
    Results *results = results_open(STAGED_STORE, &error);
    assert_ok(results, &error);
    RunState state = results_latest_run(results)->state;
    results_close(results);
    return state;
}

TEST(a_reader_costs_no_result_even_across_kills) {
    make_store_of_one_trial();
    pid_t reader = start_holder("BEGIN; SELECT * FROM results");
    staged_crash(STAGED_EXPERIMENT, run_one_trial);
    FILE *spool = fopen(SPOOL, "a");
    fputs("\n{\"store\":\"cut short by a cra", spool);
    fclose(spool);
    staged_crash(STAGED_EXPERIMENT, run_one_trial);

    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    assert_int_equal(search.history.finished_count, 3);
    run_one_trial(&search);
    assert_string_equal(staged_plain_sql("SELECT trial FROM pareto"), "1");
    assert_string_equal(staged_query("SELECT trial FROM pareto"), "1;2;3;4");
    char *spooled = read_text(SPOOL);
    kill_holder(reader);
    staged_close(&search);
    assert_string_equal(staged_plain_sql("SELECT trial FROM pareto"), "1;2;3;4");
    assert_int_not_equal(access(SPOOL, F_OK), 0);

    // As if the master had died between folding the spool in and removing it.
    write_text(SPOOL, spooled);
    staged_open(&search, STAGED_EXPERIMENT);
    staged_close(&search);
    assert_string_equal(staged_plain_sql("SELECT count(*) FROM runs"), "5");

    // The spool of a store that was deleted.
    remove(STAGED_STORE);
    make_store_of_one_trial();
    write_text(SPOOL, spooled);
    assert_string_equal(staged_query("SELECT trial FROM results"), "1");
    free(spooled);
}

TEST(a_commit_cut_short_is_rolled_back_for_any_reader) {
    make_store_of_one_trial();
    kill_holder(start_holder("PRAGMA cache_size = 1; BEGIN; DELETE FROM _trials;"
                             "INSERT INTO _logs VALUES (9, zeroblob(1000000))"));
    assert_int_equal(access(STAGED_STORE "-journal", F_OK), 0);
    assert_int_equal(chmod(STAGED_STORE, 0444), 0);
    give_up_writing(true);
    char *rows = text_copy(staged_query("SELECT trial FROM results"));
    give_up_writing(false);
    assert_string_equal(rows, "1");
    free(rows);
    assert_int_equal(chmod(STAGED_STORE, 0644), 0);
    assert_string_equal(staged_query("SELECT trial FROM results"), "1");
    // Only a master may touch the store.
    assert_int_equal(access(STAGED_STORE "-journal", F_OK), 0);
    make_store_of_one_trial();
    assert_string_equal(staged_plain_sql("SELECT trial FROM results"), "1;2");
}

TEST(a_second_master_is_refused_and_a_dead_one_is_no_obstacle) {
    staged_crash(STAGED_EXPERIMENT, run_one_trial);
    assert_int_equal(latest_state(), RUN_DEAD);
    StagedSearch first;
    staged_open(&first, STAGED_EXPERIMENT);
    assert_int_equal(latest_state(), RUN_LIVE);
    StagedSearch second;
    assert_false(staged_try_open(&second, STAGED_EXPERIMENT));
    char *owner = text_format("process %d on %s", getpid(), lock_host().text);
    assert_contains(second.error.message, owner);
    free(owner);
    run_one_trial(&first);
    staged_close(&first);
    assert_int_equal(latest_state(), RUN_STOPPED);
}

TEST(a_master_elsewhere_is_judged_by_its_heartbeat) {
    make_store_of_one_trial();
    staged_plain_sql("UPDATE _runs SET host = 'elsewhere', reason = NULL");
    assert_int_equal(latest_state(), RUN_LIVE);
    staged_plain_sql("UPDATE _runs SET heartbeat = heartbeat - 19.5");
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    staged_close(&search);
    staged_plain_sql("UPDATE _runs SET host = 'elsewhere', reason = NULL, heartbeat = 0");
    assert_int_equal(latest_state(), RUN_DEAD);
}

TEST(a_master_that_was_overtaken_stops) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    staged_plain_sql("UPDATE _store SET batch = batch + 1");
    assert_false(store_close(search.store, "done", 0, &search.error));
    assert_contains(search.error.message, "another master");
    search.store = NULL;
    staged_close(&search);
}

TEST(a_full_disk_harms_nothing) {
    make_store_of_one_trial();
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    struct rlimit normal;
    getrlimit(RLIMIT_FSIZE, &normal);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, normal.rlim_max});
    for (int i = 0; i < 2000; i++) {
        staged_trial(&search, "{'x': 0.1, 'kind': 'a'}", TRIAL_FAILED, "{}");
    }
    bool closed = store_close(search.store, "done", 0, &search.error);
    setrlimit(RLIMIT_FSIZE, &normal);
    assert_false(closed);
    assert_contains(search.error.message, "disk or quota is full");
    search.store = NULL;
    staged_close(&search);
    make_store_of_one_trial();
    assert_string_equal(staged_plain_sql("PRAGMA integrity_check; SELECT count(*) FROM pareto"),
                        "ok;2");
}

TEST(a_read_only_folder_is_explained) {
    make_store_of_one_trial();
    assert_int_equal(chmod(STAGED_STORE, 0666), 0);
    StagedSearch search;
    give_up_writing(true);
    bool opened = staged_try_open(&search, STAGED_EXPERIMENT);
    give_up_writing(false);
    assert_false(opened);
    assert_contains(search.error.message, "read-only");
}

// For the rest of this process, as on a file system that is mounted without locks.
static bool disable_locks(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){COUNT_OF(filter), filter}) == 0;
}

TEST(missing_locks_are_explained) {
    make_store_of_one_trial();
    pid_t child = fork();
    if (child == 0) {
        if (!disable_locks()) {
            _exit(EXIT_SKIPPED);
        }
        StagedSearch search;
        Error error;
        bool refused =
            !staged_try_open(&search, STAGED_EXPERIMENT) && !results_open(STAGED_STORE, &error);
        _exit(!(refused && strstr(search.error.message, "no file locks") &&
                strstr(error.message, "no file locks")));
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (WEXITSTATUS(status) == EXIT_SKIPPED) {
        skip();
    }
    assert_int_equal(status, 0);
    assert_string_equal(staged_query("SELECT count(*) FROM runs"), "1");
}

static void assert_refused_unharmed(const char *message) {
    struct stat before;
    struct stat after;
    stat(STAGED_STORE, &before);
    StagedSearch search;
    assert_false(staged_try_open(&search, STAGED_EXPERIMENT));
    assert_contains(search.error.message, message);
    Error error;
    assert_null(results_open(STAGED_STORE, &error));
    assert_contains(error.message, message);
    stat(STAGED_STORE, &after);
    assert_int_equal(before.st_size, after.st_size);
    assert_memory_equal(&before.st_mtim, &after.st_mtim, sizeof before.st_mtim);
    remove(STAGED_STORE);
}

TEST(other_files_are_refused_unharmed) {
    write_text(STAGED_STORE, "{\"this\": \"is an experiment, given in the place of a store\"}\n");
    assert_refused_unharmed("is not a wfhps store");
    write_text(STAGED_STORE, "\n");
    assert_refused_unharmed("is not a wfhps store");
    staged_plain_sql("CREATE TABLE trials (number)");
    assert_refused_unharmed("but not a wfhps store");
    make_store_of_one_trial();
    staged_plain_sql("PRAGMA user_version = 999");
    assert_refused_unharmed("newer version");
    make_store_of_one_trial();
    assert_int_equal(truncate(STAGED_STORE, 8192), 0);
    assert_refused_unharmed("damaged");
}

TEST(a_result_is_shown_only_once_it_is_synced) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    staged_trial(&search, "{'x': 0.1, 'kind': 'a'}", TRIAL_COMPLETE, "{'loss': 2}");
    // Starting a trial writes all that went before.
    staged_start(&search, "{'x': 0.2, 'kind': 'a'}");
    StoreMark mark = store_mark(search.store);
    char *spooled = read_text(SPOOL);
    assert_contains(spooled, "\"finish\"");
    free(spooled);
    assert_false(store_is_durable(search.store, mark));
    assert_string_equal(staged_query("SELECT count(*) FROM best"), "0");
    assert_ok(store_commit_in_background(search.store, &search.error), &search.error);
    while (store_visible_tally(search.store)->complete == 0) {
        clock_sleep(0.01);
    }
    assert_true(store_is_durable(search.store, mark));
    assert_string_equal(staged_query("SELECT trial FROM best"), "1");
    staged_close(&search);
}

TEST(a_second_reader_leaves_the_first_its_lock) {
    make_store_of_one_trial();
    Error error;
    Results *first = results_open(STAGED_STORE, &error);
    results_close(results_open(STAGED_STORE, &error));
    make_store_of_one_trial();
    pid_t child = fork();
    if (child == 0) {
        struct flock readers = {.l_type = F_WRLCK, .l_start = 0x40000002, .l_len = 510};
        _exit(fcntl(open(STAGED_STORE, O_RDWR), F_GETLK, &readers) != 0 ||
              readers.l_type != F_RDLCK);
    }
    int status = 1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    results_close(first);
}

TEST(a_master_that_stalls_in_a_commit_is_read_as_silent) {
    StagedSearch search;
    staged_open(&search, STAGED_EXPERIMENT);
    run_one_trial(&search);
    staged_close(&search);
    int lock;
    assert_int_equal(lock_take(STAGED_STORE, LOCK_AS_MASTER, &lock, &search.error), LOCK_TAKEN);
    lock_mark_commit(lock, true);
    pid_t master = start_holder("PRAGMA cache_size = 1; BEGIN; DELETE FROM _trials;"
                                "INSERT INTO _logs VALUES (9, zeroblob(1000000))");
    Results *results = results_open(STAGED_STORE, &search.error);
    assert_ok(results, &search.error);
    assert_int_equal(results_latest_run(results)->state, RUN_SILENT);
    int best;
    assert_int_equal(results_top(results, &best, 1, &search.error), 1);
    // It wakes up.
    assert_int_equal(truncate(STAGED_STORE "-journal", 0), 0);
    assert_false(
        results_print_query(results, "SELECT * FROM orders", stdout, ROWS_CSV, &search.error));
    assert_contains(search.error.message, "changed while it was being read");
    results_close(results);
    kill_holder(master);
    lock_release(lock);
}

TEST(a_store_that_was_switched_to_wal_is_read) {
    make_store_of_one_trial();
    staged_plain_sql("PRAGMA journal_mode = WAL");
    assert_string_equal(staged_query("SELECT trial FROM results"), "1");
    make_store_of_one_trial();
    assert_string_equal(staged_plain_sql("PRAGMA journal_mode; SELECT count(*) FROM results"),
                        "delete;2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_reader_costs_no_result_even_across_kills),
        scratch_test(a_commit_cut_short_is_rolled_back_for_any_reader),
        scratch_test(a_second_master_is_refused_and_a_dead_one_is_no_obstacle),
        scratch_test(a_master_elsewhere_is_judged_by_its_heartbeat),
        scratch_test(a_master_that_was_overtaken_stops),
        scratch_test(a_full_disk_harms_nothing),
        scratch_test(a_read_only_folder_is_explained),
        scratch_test(missing_locks_are_explained),
        scratch_test(a_result_is_shown_only_once_it_is_synced),
        scratch_test(a_second_reader_leaves_the_first_its_lock),
        scratch_test(a_master_that_stalls_in_a_commit_is_read_as_silent),
        scratch_test(a_store_that_was_switched_to_wal_is_read),
        scratch_test(other_files_are_refused_unharmed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
