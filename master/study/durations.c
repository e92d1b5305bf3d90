#include "master/study/durations.h"

#include "common/statistics/quantile.h"
#include "master/results/results.h"

void durations_add(Durations *durations, double seconds) {
    durations->seconds[durations->added++ % DURATIONS_KEPT] = seconds;
    long count = durations->added < DURATIONS_KEPT ? durations->added : DURATIONS_KEPT;
    durations->median = quantile_of(durations->seconds, (int)count, 0.5);
}

bool durations_restore(Durations *durations, const char *store_path, const History *history,
                       Error *error) {
    int numbers[DURATIONS_KEPT];
    int count = 0;
    for (int i = history->finished_count - 1; i >= 0 && count < DURATIONS_KEPT; i--) {
        const Trial *trial = &history->trials[history->finished[i]];
        if (trial->state == TRIAL_COMPLETE && trial->number != 0) {
            numbers[count++] = trial->number;
        }
    }
    if (count == 0) {
        return true;
    }
    Results *results = results_open(store_path, error);
    if (results == NULL) {
        return false;
    }
    StoredTrial trial;
    for (; count > 0 && results_trial(results, numbers[count - 1], &trial, error); count--) {
        durations_add(durations, metrics_get(&trial.metrics, "seconds"));
        stored_trial_free(&trial);
    }
    results_close(results);
    return count == 0;
}
