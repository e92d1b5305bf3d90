#include "master/study/trial_queue.h"

#include "common/base/log.h"
#include "common/experiment/partial.h"
#include "surrogate/sampler/sampler.h"

#include <stdlib.h>
#include <string.h>

struct TrialQueue {
    const Space *space;
    const Goals *goals;
    uint64_t seed;
    Store *store;
    int last_number; // without a store
    History *history;
    Sampler *sampler;
    int threads;
    Discovery *discovery; // proposes in the sampler's place, unless it is NULL
    const cJSON *next_initial;
    bool space_used_up;
    QueuedTrial *waiting; // in the order of the history
    int waiting_count;
    size_t waiting_capacity;
};

TrialQueue *trial_queue_create(const Experiment *experiment, Store *store, History *history,
                               Discovery *discovery) {
    const SearchSettings *settings = &experiment->search;
    TrialQueue *queue = memory_new(1, sizeof *queue);
    queue->space = &experiment->space;
    queue->goals = &experiment->goals;
    queue->seed = experiment->seed;
    queue->store = store;
    queue->history = history;
    queue->discovery = discovery;
    queue->sampler = sampler_create(settings->surrogate, &experiment->space, &experiment->goals,
                                    experiment->seed);
    queue->next_initial = settings->initial ? settings->initial->child : NULL;
    for (int i = 0; i < history->pending_count; i++) {
        QueuedTrial queued = {.position = history->pending[i]};
        if (store != NULL) {
            UnfinishedTrial stored =
                store_unfinished_trial(store, history->trials[queued.position].number);
            queued.earlier = stored.earlier;
            queued.losses = stored.losses;
            queued.master_deaths = stored.master_deaths;
        }
        trial_queue_put_back(queue, &queued);
    }
    return queue;
}

void trial_queue_free(TrialQueue *queue) {
    sampler_free(queue->sampler);
    free(queue->waiting);
    free(queue);
}

void trial_queue_put_back(TrialQueue *queue, const QueuedTrial *queued) {
    queue->history->trials[queued->position].state = TRIAL_INTERRUPTED;
    int slot = queue->waiting_count++;
    queue->waiting =
        memory_reserve(queue->waiting, &queue->waiting_capacity, slot + 1, sizeof(QueuedTrial));
    for (; slot > 0 && queue->waiting[slot - 1].position > queued->position; slot--) {
        queue->waiting[slot] = queue->waiting[slot - 1];
    }
    queue->waiting[slot] = *queued;
}

// A result taken over from another search does not count: it may come from other data.
static bool was_started(const TrialQueue *queue, const double *given) {
    for (int i = 0; i < queue->history->count; i++) {
        const Trial *trial = &queue->history->trials[i];
        if (trial->number != 0 && partial_matches(queue->space, given, trial->config)) {
            return true;
        }
    }
    return false;
}

// The sampler chooses the values that are left out.
static void complete_given(TrialQueue *queue, const double *given, int waiting, double *config) {
    if (partial_is_whole(queue->space, given) ||
        !sampler_propose(queue->sampler, queue->history, waiting, config)) {
        memcpy(config, given, queue->space->count * sizeof(double));
    }
    Rng rng = rng_make(queue->seed, queue->history->count);
    partial_complete(queue->space, given, &rng, config);
}

static bool take_initial(TrialQueue *queue, int waiting, double *config) {
    while (queue->next_initial != NULL) {
        const cJSON *initial = queue->next_initial;
        queue->next_initial = initial->next;
        double given[SPACE_MAX_PARAMETERS];
        Error checked_on_loading;
        if (partial_read(queue->space, initial, given, &checked_on_loading) &&
            !was_started(queue, given)) {
            complete_given(queue, given, waiting, config);
            return true;
        }
    }
    return false;
}

static cJSON *propose_in_learned_space(TrialQueue *queue, int waiting) {
    const cJSON *given = NULL;
    for (; !given && queue->next_initial; queue->next_initial = queue->next_initial->next) {
        given =
            discovery_was_given(queue->discovery, queue->next_initial) ? NULL : queue->next_initial;
    }
    return discovery_propose(queue->discovery, given, waiting);
}

static QueuedTrial take_waiting(TrialQueue *queue, int index) {
    QueuedTrial queued = queue->waiting[index];
    memmove(queue->waiting + index, queue->waiting + index + 1,
            (--queue->waiting_count - index) * sizeof(QueuedTrial));
    queue->history->trials[queued.position].state = TRIAL_RUNNING;
    return queued;
}

bool trial_queue_take_number(TrialQueue *queue, int number, int attempts, QueuedTrial *queued) {
    for (int i = 0; i < queue->waiting_count; i++) {
        if (queue->history->trials[queue->waiting[i].position].number == number &&
            queue->waiting[i].earlier.count <= attempts) {
            *queued = take_waiting(queue, i);
            return true;
        }
    }
    return false;
}

// Takes ownership of the proposal, which is NULL in a declared space.
static QueuedTrial start_new(TrialQueue *queue, const double *config, cJSON *proposal) {
    int number = queue->store ? store_take_number(queue->store) : ++queue->last_number;
    QueuedTrial queued = {.position = history_start(queue->history, number, config)};
    if (proposal != NULL) {
        discovery_set_proposal(queue->discovery, queued.position, proposal);
        cJSON_Delete(proposal);
    }
    return queued;
}

static const ConfigRequest *next_request(const TrialQueue *queue) {
    return queue->store ? store_next_request(queue->store) : NULL;
}

// False if it is dropped, because the experiment has changed since it was queued.
static bool take_request(TrialQueue *queue, int waiting, QueuedTrial *queued) {
    const ConfigRequest *request = next_request(queue);
    double given[SPACE_MAX_PARAMETERS], config[SPACE_MAX_PARAMETERS];
    cJSON *proposal = NULL;
    Error misfit;
    if (queue->discovery != NULL) {
        proposal = discovery_propose(queue->discovery, request->parameters, waiting);
    } else if (partial_read(queue->space, request->parameters, given, &misfit)) {
        complete_given(queue, given, waiting, config);
    } else {
        log_warning("a queued configuration is dropped, since it no longer fits the space: %s",
                    misfit.message);
        store_request_taken(queue->store, 0);
        return false;
    }
    *queued = start_new(queue, config, proposal);
    store_request_taken(queue->store, queue->history->trials[queued->position].number);
    return true;
}

bool trial_queue_take(TrialQueue *queue, int waiting, QueuedTrial *queued) {
    const ConfigRequest *request = next_request(queue);
    if (request != NULL && (request->retry_of != 0 || queue->waiting_count == 0)) {
        return take_request(queue, waiting, queued);
    }
    if (queue->waiting_count > 0) {
        *queued = take_waiting(queue, 0);
        return true;
    }
    double config[SPACE_MAX_PARAMETERS];
    cJSON *proposal = queue->discovery ? propose_in_learned_space(queue, waiting) : NULL;
    if (queue->discovery ? !proposal
                         : !take_initial(queue, waiting, config) &&
                               !sampler_propose(queue->sampler, queue->history, waiting, config)) {
        queue->space_used_up = true;
        return false;
    }
    *queued = start_new(queue, config, proposal);
    return true;
}

void trial_queue_reread(TrialQueue *queue) {
    SurrogateKind kind = sampler_kind(queue->sampler);
    sampler_free(queue->sampler);
    queue->sampler = sampler_create(kind, queue->space, queue->goals, queue->seed);
    sampler_allow_threads(queue->sampler, queue->threads);
    if (queue->discovery != NULL) {
        discovery_reread(queue->discovery);
    }
}

void trial_queue_widen(TrialQueue *queue) {
    queue->space_used_up = false;
}

bool trial_queue_remove(TrialQueue *queue, int position, QueuedTrial *queued) {
    for (int slot = 0; slot < queue->waiting_count; slot++) {
        if (queue->waiting[slot].position == position) {
            *queued = queue->waiting[slot];
            memmove(&queue->waiting[slot], &queue->waiting[slot + 1],
                    (--queue->waiting_count - slot) * sizeof(QueuedTrial));
            return true;
        }
    }
    return false;
}

bool trial_queue_has_waiting(const TrialQueue *queue) {
    return queue->waiting_count > 0 || next_request(queue) != NULL;
}

bool trial_queue_is_exhausted(const TrialQueue *queue) {
    return queue->space_used_up && queue->waiting_count == 0 && next_request(queue) == NULL;
}

void trial_queue_allow_threads(TrialQueue *queue, int threads) {
    queue->threads = threads;
    sampler_allow_threads(queue->sampler, threads);
    if (queue->discovery != NULL) {
        discovery_allow_threads(queue->discovery, threads);
    }
}

bool trial_queue_refine(TrialQueue *queue) {
    return queue->discovery ? discovery_refine(queue->discovery)
                            : sampler_refine(queue->sampler, queue->history);
}

SurrogateKind trial_queue_surrogate(const TrialQueue *queue) {
    return sampler_kind(queue->sampler);
}
