#include "master/study/agenda.h"

#include "surrogate/sampler/sampler.h"

#include <stdlib.h>
#include <string.h>

struct Agenda {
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

Agenda *agenda_create(const Experiment *experiment, Store *store, History *history) {
    const SearchSettings *settings = &experiment->search;
    Agenda *agenda = memory_new(1, sizeof *agenda);
    agenda->space = &experiment->space;
    agenda->store = store;
    agenda->history = history;
    agenda->sampler = sampler_create(settings->surrogate, &experiment->space, &experiment->goals,
                                     experiment->seed);
    agenda->next_initial = settings->initial ? settings->initial->child : NULL;
    for (int i = 0; i < history->pending_count; i++) {
        agenda_put_back(agenda, &(Task){.position = history->pending[i]});
    }
    return agenda;
}

void agenda_free(Agenda *agenda) {
    sampler_free(agenda->sampler);
    free(agenda->waiting);
    free(agenda);
}

void agenda_put_back(Agenda *agenda, const Task *task) {
    agenda->history->trials[task->position].state = TRIAL_INTERRUPTED;
    int slot = agenda->waiting_count++;
    agenda->waiting =
        memory_reserve(agenda->waiting, &agenda->waiting_capacity, slot + 1, sizeof(Task));
    for (; slot > 0 && agenda->waiting[slot - 1].position > task->position; slot--) {
        agenda->waiting[slot] = agenda->waiting[slot - 1];
    }
    agenda->waiting[slot] = *task;
}

// A result taken over from another search does not count: it may come from other data.
static bool was_started(const Agenda *agenda, const double *config) {
    for (int i = 0; i < agenda->history->count; i++) {
        const Trial *trial = &agenda->history->trials[i];
        if (trial->number != 0 && space_equal(agenda->space, trial->config, config)) {
            return true;
        }
    }
    return false;
}

static bool take_initial(Agenda *agenda, double *config) {
    while (agenda->next_initial != NULL) {
        const cJSON *initial = agenda->next_initial;
        agenda->next_initial = initial->next;
        Error checked_on_loading;
        if (space_from_json(agenda->space, initial, config, &checked_on_loading) &&
            !was_started(agenda, config)) {
            return true;
        }
    }
    return false;
}

bool agenda_take(Agenda *agenda, int waiting, Task *task) {
    if (agenda->waiting_count > 0) {
        *task = agenda->waiting[0];
        memmove(agenda->waiting, agenda->waiting + 1, --agenda->waiting_count * sizeof(Task));
        agenda->history->trials[task->position].state = TRIAL_RUNNING;
        return true;
    }
    double config[SPACE_MAX_PARAMETERS];
    if (!take_initial(agenda, config) &&
        !sampler_propose(agenda->sampler, agenda->history, waiting, config)) {
        agenda->space_used_up = true;
        return false;
    }
    int number = store_take_number(agenda->store);
    *task = (Task){.position = history_start(agenda->history, number, config)};
    return true;
}

bool agenda_is_exhausted(const Agenda *agenda) {
    return agenda->space_used_up && agenda->waiting_count == 0;
}

bool agenda_refine(Agenda *agenda) {
    return sampler_refine(agenda->sampler, agenda->history);
}

SurrogateKind agenda_surrogate(const Agenda *agenda) {
    return sampler_kind(agenda->sampler);
}
