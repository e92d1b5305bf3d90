// Carries out the orders that reach the master through the store's inbox.
#include "common/base/clock.h"
#include "common/base/log.h"
#include "master/scheduler/state.h"
#include "master/steering/effect.h"
#include "master/study/steering.h"

#include <stdlib.h>

#define LISTING_SECONDS 0.2
// A persistent program stops only at its next report, which one that hangs never makes.
#define SECONDS_BEFORE_KILL 3.0

// The result is stored with the order, so the trial stays stopped whoever is killed next.
static void stop_trial(Scheduler *scheduler, const AffectedTrial *trial) {
    WorkerSlot *slot = scheduler_find_trial(scheduler, trial->number);
    study_stop_trial(scheduler->study, trial->number, slot ? &slot->attempt : NULL, trial->result);
    if (slot != NULL) {
        scheduler_set_slot(scheduler, slot, SLOT_STOPPING);
        scheduler_cancel(scheduler, slot);
        scheduler_interrupt(scheduler, slot, SECONDS_BEFORE_KILL);
    }
}

static void steer_study(Scheduler *scheduler, const Order *order, const OrderEffect *effect) {
    Study *study = scheduler->study;
    for (int i = 0; i < effect->trial_count; i++) {
        if (order->kind == ORDER_STOP) {
            stop_trial(scheduler, &effect->trials[i]);
        } else {
            study_set_guiding(study, effect->trials[i].number, effect->trials[i].guides);
        }
    }
    if (order->kind != ORDER_STOP && effect->trial_count > 0) {
        study_relearn(study);
    }
    if (order->kind == ORDER_RETRY && effect->trial_count > 0) {
        // Whoever gives this order has mended what made them fail.
        study->failed_in_a_row = 0;
    }
    Error error;
    if (order->kind == ORDER_EXCLUDE && !store_recount_best(study->store, &error)) {
        study_warn(study, "%s", error.message);
    }
}

// A drain whose sender was killed must not end the run that somebody starts the next day.
static bool is_stale_drain(const Scheduler *scheduler, const Order *order) {
    const JobLog *log = scheduler->plan->job_log;
    bool took_over = log != NULL && log->first_number > 0;
    return order_drains(order) && !took_over &&
           order->run != store_run_number(scheduler->study->store);
}

static void announce(Scheduler *scheduler, const Order *order, const Error *answer) {
    if (!scheduler->plan->quiet && answer->kind == ERROR_NONE) {
        char *command = order_describe(order);
        progress_clear(&scheduler->progress);
        log_note("Order `%.200s`: %s", command, answer->message);
        free(command);
    }
}

static void carry_out(Scheduler *scheduler, const Order *order) {
    Store *store = scheduler->study->store;
    Error answer;
    Results *results = store_read(store, &answer);
    if (results == NULL) {
        return;
    }
    if (!order_is_for(order, results) || order_find_answer(order, results, &answer)) {
        // Its sender would have removed it, but may be gone.
        order_remove(order, scheduler->plan->store_path);
        results_close(results);
        return;
    }
    OrderEffect effect = {0};
    if (is_stale_drain(scheduler, order)) {
        error_set(&effect.answer, ERROR_FAILURE, "the run that was to be drained has ended");
    } else {
        effect = effect_work_out(order, results);
    }
    results_close(results);
    effect_store(&effect, order, store);
    steer_study(scheduler, order, &effect);
    announce(scheduler, order, &effect.answer);
    scheduler->orders_mark = store_mark(store);
    effect_free(&effect);
}

void scheduler_serve_orders(Scheduler *scheduler) {
    // A file may go only once its answer is on disk.
    if (clock_monotonic() < scheduler->next_order_listing ||
        !store_is_durable(scheduler->study->store, scheduler->orders_mark)) {
        return;
    }
    PathList paths = {0};
    order_list(scheduler->plan->store_path, &paths);
    for (int i = 0; i < paths.count; i++) {
        Order order;
        if (order_take(paths.paths[i], &order)) {
            carry_out(scheduler, &order);
            order_free(&order);
        }
    }
    path_list_free(&paths);
    scheduler->next_order_listing = clock_monotonic() + LISTING_SECONDS;
}
