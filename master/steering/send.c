#include "master/steering/send.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/os/inbox.h"
#include "common/os/signals.h"
#include "master/join/job_records.h"
#include "master/results/results_private.h"
#include "master/steering/effect.h"
#include "master/store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A takeover on another host takes LOCK_SILENCE_SECONDS.
static const double ANSWER_SECONDS = LOCK_SILENCE_SECONDS + 10;
static const double ANNOUNCED_AFTER_SECONDS = 5;
static const double SHORTEST_POLL_SECONDS = 0.05, LONGEST_POLL_SECONDS = 0.5;
// Since a joined job last wrote to its log, which it does every JOB_HEARTBEAT_SECONDS.
static const double JOB_SILENCE_SECONDS = 2 * JOB_FILE_DELAY_SECONDS;

typedef struct {
    const char *store_path;
    Order order;
    bool is_posted;
    bool search_runs; // when the store was last read
    bool is_settled;
    Error answer; // once it is settled; also the failure that settled it
} Sending;

static bool has_joined_job(const char *store_path) {
    PathList logs = {0};
    inbox_list(store_path, JOB_LOG_PREFIX, &logs);
    bool found = false;
    for (int i = 0; i < logs.count && !found; i++) {
        // Only opening a file makes NFS ask for its time.
        int descriptor = open(logs.paths[i], O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        struct stat status;
        if (descriptor >= 0) {
            found = fstat(descriptor, &status) == 0 &&
                    clock_wall() - (double)status.st_mtime < JOB_SILENCE_SECONDS;
            close(descriptor);
        }
    }
    path_list_free(&logs);
    return found;
}

bool search_is_running(const Results *results) {
    return results_has_master(results) || has_joined_job(results_path(results));
}

static void carry_out(Sending *sending, Store *store) {
    Results *results = store_read(store, &sending->answer);
    if (results && !order_find_answer(&sending->order, results, &sending->answer)) {
        OrderEffect effect = effect_work_out(&sending->order, results);
        effect_store(&effect, &sending->order, store);
        for (int i = 0; sending->order.kind == ORDER_STOP && i < effect.trial_count; i++) {
            store_trial_finished(store, effect.trials[i].number, TRIAL_PRUNED,
                                 effect.trials[i].result,
                                 &(AttemptEnd){.seconds = effect.trials[i].attempt_seconds});
        }
        sending->answer = effect.answer;
        effect_free(&effect);
    }
    results_close(results);
}

// Leaves the order unsettled if a master has come meanwhile.
static void write_directly(Sending *sending) {
    Store *store =
        store_open_idle(sending->store_path, true, &sending->search_runs, &sending->answer);
    sending->is_settled = !sending->search_runs;
    if (store) {
        carry_out(sending, store);
        Error failure;
        if (!store_close(store, NULL, 1, &failure)) {
            sending->answer = failure;
        }
    }
}

// So that a refused order leaves an idle store as it is.
static bool check_before_writing(const Order *order, Results *results, Error *error) {
    if (order_drains(order)) {
        return error_fail(error, "no search is running on %s", results_path(results));
    }
    OrderEffect effect = effect_work_out(order, results);
    *error = effect.answer;
    effect_free(&effect);
    return error->kind == ERROR_NONE;
}

static bool needs_more(Sending *sending, Results *results) {
    const Order *order = &sending->order;
    Error *answer = &sending->answer;
    sending->search_runs = search_is_running(results);
    if (!order_is_for(order, results)) {
        return error_fail(answer, "%s was replaced by another store", sending->store_path);
    }
    if (results_has_master(results) && !results->run.id[0]) {
        return error_fail(answer,
                          "the search on %s is run by wfhps 0.1.0, which takes no orders. Stop it, "
                          "and resume it with this version",
                          sending->store_path);
    }
    return !order_find_answer(order, results, answer) &&
           (sending->search_runs || check_before_writing(order, results, answer));
}

static void try_to_settle(Sending *sending) {
    Results *results = results_open(sending->store_path, &sending->answer);
    sending->is_settled = !results || !needs_more(sending, results);
    if (!results && sending->is_posted && !order_withdraw(&sending->order, sending->store_path)) {
        error_prepend(&sending->answer,
                      "the master has taken the order, but its answer is unknown");
    }
    results_close(results);
    if (!sending->is_settled && !sending->search_runs) {
        write_directly(sending);
    }
    if (!sending->is_settled && !sending->is_posted) {
        sending->is_posted = order_post(&sending->order, sending->store_path, &sending->answer);
        sending->is_settled = !sending->is_posted;
    }
}

static bool give_up(const Sending *sending, double waited, Error *error) {
    if (order_withdraw(&sending->order, sending->store_path)) {
        return error_fail(error,
                          "the master of %s has not answered in %s, so the order is withdrawn and "
                          "has changed nothing. `wfhps status` shows whether it is suspended",
                          sending->store_path, clock_format_duration(waited).text);
    }
    return error_fail(error,
                      "the master of %s has taken the order, but has not answered in %s. Do not "
                      "repeat it: the view `orders` will show the answer",
                      sending->store_path, clock_format_duration(waited).text);
}

static bool await_answer(Sending *sending, Error *error) {
    signals_watch();
    double start = clock_monotonic();
    bool announced = false;
    for (try_to_settle(sending); !sending->is_settled; try_to_settle(sending)) {
        double waited = clock_monotonic() - start;
        if (waited > ANSWER_SECONDS || signals_request() == REQUEST_STOP) {
            return give_up(sending, waited, error);
        }
        if (waited > ANNOUNCED_AFTER_SECONDS && !announced) {
            log_note("waiting for the master of %s to answer", sending->store_path);
            announced = true;
        }
        clock_sleep(fmin(fmax(waited / 4, SHORTEST_POLL_SECONDS), LONGEST_POLL_SECONDS));
    }
    if (sending->is_posted) {
        order_remove(&sending->order, sending->store_path);
    }
    if (sending->is_posted && !sending->search_runs) {
        inbox_remove_if_empty(sending->store_path);
    }
    *error = sending->answer;
    return error->kind == ERROR_NONE;
}

bool order_send(const char *store_path, OrderKind kind, const char *const *operands, bool undo,
                FILE *out, Error *error) {
    Results *results = results_open(store_path, error);
    if (!results) {
        return false;
    }
    Sending sending = {store_path, .order = order_make(kind, operands, undo, results)};
    results_close(results);
    bool ok = faccessat(AT_FDCWD, store_path, W_OK, AT_EACCESS) == 0
                  ? await_answer(&sending, error)
                  : error_fail(error, "cannot write the store %s, and so cannot steer it: %s",
                               store_path, strerror(errno));
    if (ok) {
        char *printable = text_printable(sending.answer.message);
        bool waits = !sending.search_runs && kind != ORDER_EXCLUDE && kind != ORDER_STOP;
        fprintf(out, "%s%s\n", printable,
                waits ? " No search is running: this holds when it resumes." : "");
        free(printable);
    }
    order_free(&sending.order);
    return ok;
}
