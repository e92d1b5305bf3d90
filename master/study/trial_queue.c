#include "master/study/trial_queue.h"

#include "surrogate/sampler/sampler.h"

#include <stdlib.h>
#include <string.h>

struct TrialQueue {
    const Space *space;
    Store *store;
    History *history;
    Sampler *sampler;
    const cJSON *next_initial;
    bool space_used_up;
    Task *waiting; // in the order of the history
    int waiting_count;
    size_t waiting_capacity;
};

TrialQueue *trial_queue_create(const Experiment *experiment, Store *store, History *history) {
    const SearchSettings *settings = &experiment->search;
    TrialQueue *trial_queue = memory_new(1, sizeof *trial_queue);
    trial_queue->space = &experiment->space;
    trial_queue->store = store;
    trial_queue->history = history;
    trial_queue->sampler = sampler_create(settings->surrogate, &experiment->space,
                                          &experiment->goals, experiment->seed);
    trial_queue->next_initial = settings->initial ? settings->initial->child : NULL;
    for (int i = 0; i < history->pending_count; i++) {
        trial_queue_put_back(trial_queue, &(Task){.position = history->pending[i]});
    }
    return trial_queue;
}

void trial_queue_free(TrialQueue *trial_queue) {
    sampler_free(trial_queue->sampler);
    free(trial_queue->waiting);
    free(trial_queue);
}

void trial_queue_put_back(TrialQueue *trial_queue, const Task *task) {
    trial_queue->history->trials[task->position].state = TRIAL_INTERRUPTED;
    int slot = trial_queue->waiting_count++;
    trial_queue->waiting = memory_reserve(trial_queue->waiting, &trial_queue->waiting_capacity,
                                          slot + 1, sizeof(Task));
    for (; slot > 0 && trial_queue->waiting[slot - 1].position > task->position; slot--) {
        trial_queue->waiting[slot] = trial_queue->waiting[slot - 1];
    }
    trial_queue->waiting[slot] = *task;
}

// A result taken over from another search does not count: it may come from other data.
static bool was_started(const TrialQueue *trial_queue, const double *config) {
    for (int i = 0; i < trial_queue->history->count; i++) {
        const Trial *trial = &trial_queue->history->trials[i];
        if (trial->number != 0 && space_equal(trial_queue->space, trial->config, config)) {
            return true;
        }
    }
    return false;
}

static bool take_initial(TrialQueue *trial_queue, double *config) {
    while (trial_queue->next_initial != NULL) {
        const cJSON *initial = trial_queue->next_initial;
        trial_queue->next_initial = initial->next;
        Error checked_on_loading;
        if (space_from_json(trial_queue->space, initial, config, &checked_on_loading) &&
            !was_started(trial_queue, config)) {
            return true;
        }
    }
    return false;
}

bool trial_queue_take(TrialQueue *trial_queue, int waiting, Task *task) {
    if (trial_queue->waiting_count > 0) {
        *task = trial_queue->waiting[0];
        memmove(trial_queue->waiting, trial_queue->waiting + 1,
                --trial_queue->waiting_count * sizeof(Task));
        trial_queue->history->trials[task->position].state = TRIAL_RUNNING;
        return true;
    }
    double config[SPACE_MAX_PARAMETERS];
    if (!take_initial(trial_queue, config) &&
        !sampler_propose(trial_queue->sampler, trial_queue->history, waiting, config)) {
        trial_queue->space_used_up = true;
        return false;
    }
    int number = store_take_number(trial_queue->store);
    *task = (Task){.position = history_start(trial_queue->history, number, config)};
    return true;
}

bool trial_queue_is_exhausted(const TrialQueue *trial_queue) {
    return trial_queue->space_used_up && trial_queue->waiting_count == 0;
}

bool trial_queue_refine(TrialQueue *trial_queue) {
    return sampler_refine(trial_queue->sampler, trial_queue->history);
}

SurrogateKind trial_queue_surrogate(const TrialQueue *trial_queue) {
    return sampler_kind(trial_queue->sampler);
}
