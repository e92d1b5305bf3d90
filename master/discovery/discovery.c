#include "master/discovery/discovery.h"

#include "common/base/json.h"
#include "master/discovery/learned_space.h"
#include "surrogate/sampler/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char *proposal;   // as text, which takes a tenth of the memory; NULL for an empty one
    char *asked;      // its suggestions as text, until it has finished
    int suggestions;  // their index in the learned space, or -1
    int placed;       // its position in the sampler's history, or -1
    bool unplaceable; // the space has no place for it, as far as it is known
} DiscoveredTrial;

struct Discovery {
    const Experiment *experiment;
    const History *source;
    DiscoveredTrial *trials; // by position in the source
    int count;
    size_t capacity;
    LearnedSpace *learned;
    bool space_changed;
    bool asks_for_nothing; // a trial has had a result without a parameter

    Sampler *sampler; // NULL until it is needed, and again once the space changes
    int threads;
    // The source's trials that have a place in the space. Only their configurations are its own.
    History history;
    int finished_read; // of the source's
};

Discovery *discovery_create(const Experiment *experiment, const History *history) {
    Discovery *discovery = memory_new(1, sizeof *discovery);
    discovery->experiment = experiment;
    discovery->source = history;
    discovery->learned = learned_space_create();
    return discovery;
}

void discovery_reread(Discovery *discovery) {
    sampler_free(discovery->sampler);
    discovery->sampler = NULL;
    History *history = &discovery->history;
    for (int i = 0; i < history->count; i++) {
        free(history->trials[i].config);
    }
    free(history->trials);
    free(history->finished);
    free(history->pending);
    *history = (History){0};
    discovery->finished_read = 0;
    for (int i = 0; i < discovery->count; i++) {
        discovery->trials[i].placed = -1;
        discovery->trials[i].unplaceable = false;
    }
}

void discovery_free(Discovery *discovery) {
    if (discovery) {
        discovery_reread(discovery);
        for (int i = 0; i < discovery->count; i++) {
            free(discovery->trials[i].proposal);
            free(discovery->trials[i].asked);
        }
        free(discovery->trials);
        learned_space_free(discovery->learned);
        free(discovery);
    }
}

static DiscoveredTrial *trial_at(Discovery *discovery, int position) {
    discovery->trials = memory_reserve(discovery->trials, &discovery->capacity, position + 1,
                                       sizeof(DiscoveredTrial));
    while (discovery->count <= position) {
        discovery->trials[discovery->count++] = (DiscoveredTrial){.suggestions = -1, .placed = -1};
    }
    return &discovery->trials[position];
}

void discovery_set_proposal(Discovery *discovery, int position, const cJSON *proposal) {
    DiscoveredTrial *trial = trial_at(discovery, position);
    free(trial->proposal);
    trial->proposal = cJSON_IsObject(proposal) ? json_print(proposal) : NULL;
}

cJSON *discovery_proposal(const Discovery *discovery, int position) {
    const char *text = position < discovery->count ? discovery->trials[position].proposal : NULL;
    return memory_check(json_restore(text ? text : "{}"));
}

bool discovery_was_given(const Discovery *discovery, const cJSON *given) {
    bool found = false;
    for (int position = 0; !found && position < discovery->count; position++) {
        cJSON *proposal = discovery_proposal(discovery, position);
        found = discovery->source->trials[position].number != 0;
        for (const cJSON *value = given->child; found && value; value = value->next) {
            const cJSON *member = json_get(proposal, value->string);
            found = member && json_identical(member, value);
        }
        cJSON_Delete(proposal);
    }
    return found;
}

bool discovery_learn(Discovery *discovery, int position, const cJSON *suggestions, bool has_result,
                     Error *error) {
    int index = learned_space_add(discovery->learned, suggestions, has_result, error);
    if (index < 0) {
        return false;
    }
    DiscoveredTrial *trial = trial_at(discovery, position);
    trial->suggestions = index;
    trial->unplaceable = false;
    free(trial->asked);
    bool is_finished = trial_is_finished(discovery->source->trials[position].state);
    trial->asked = is_finished ? NULL : json_print(suggestions);
    discovery->asks_for_nothing |= has_result && !suggestions->child;
    return true;
}

cJSON *discovery_suggestions_so_far(const Discovery *discovery, int position) {
    const char *text = position < discovery->count ? discovery->trials[position].asked : NULL;
    return memory_check(json_restore(text ? text : "{}"));
}

static bool make_config(Discovery *discovery, int position, double *config) {
    cJSON *proposal = discovery_proposal(discovery, position);
    bool fits = learned_space_config(discovery->learned, trial_at(discovery, position)->suggestions,
                                     proposal, config);
    cJSON_Delete(proposal);
    return fits;
}

// Brings the sampler's copy of a trial up to date, and returns its position there, or -1.
static int mirror(Discovery *discovery, int position) {
    History *history = &discovery->history;
    const Trial *source = &discovery->source->trials[position];
    DiscoveredTrial *trial = trial_at(discovery, position);
    double config[SPACE_MAX_PARAMETERS];
    bool is_new = trial->placed < 0 && !trial->unplaceable;
    bool fits =
        (is_new || trial_is_finished(source->state)) && make_config(discovery, position, config);
    if (trial->placed < 0 && !fits) {
        trial->unplaceable = true;
        return -1;
    }
    if (trial->placed < 0) {
        trial->placed = history->count++;
        history->trials = memory_reserve(history->trials, &history->trial_capacity, history->count,
                                         sizeof(Trial));
        history->trials[trial->placed].config =
            memory_new(history->parameter_count, sizeof(double));
    }
    Trial *copy = &history->trials[trial->placed];
    double *own_config = copy->config;
    *copy = *source;
    copy->config = own_config;
    if (fits) {
        memcpy(own_config, config, history->parameter_count * sizeof(double));
    }
    return trial->placed;
}

static void append_position(int **list, int *count, size_t *capacity, int position) {
    if (position >= 0) {
        *list = memory_reserve(*list, capacity, *count + 1, sizeof(int));
        (*list)[(*count)++] = position;
    }
}

static void update_history(Discovery *discovery) {
    const History *source = discovery->source;
    History *history = &discovery->history;
    while (discovery->finished_read < source->finished_count) {
        int position = source->finished[discovery->finished_read++];
        append_position(&history->finished, &history->finished_count, &history->finished_capacity,
                        mirror(discovery, position));
        free(discovery->trials[position].asked);
        discovery->trials[position].asked = NULL;
    }
    history->rungs_reached = source->rungs_reached;
    history->prunes_by_forecast = source->prunes_by_forecast;
    history->may_explore = source->may_explore;
    history->partial_count = source->partial_count;
    history->pending_count = 0;
    for (int i = 0; i < source->pending_count; i++) {
        append_position(&history->pending, &history->pending_count, &history->pending_capacity,
                        mirror(discovery, source->pending[i]));
    }
}

static void update_space(Discovery *discovery) {
    if (learned_space_update(discovery->learned)) {
        discovery->space_changed = true;
        discovery_reread(discovery);
    }
}

// False while no parameter is known.
static bool update_sampler(Discovery *discovery) {
    update_space(discovery);
    const Experiment *experiment = discovery->experiment;
    const Space *space = learned_space_get(discovery->learned);
    if (space->count == 0) {
        return false;
    }
    if (!discovery->sampler) {
        discovery->history = history_make(space->count, discovery->source->outcome_count);
        discovery->sampler = sampler_create(experiment->search.surrogate, space, &experiment->goals,
                                            experiment->seed);
    }
    sampler_allow_threads(discovery->sampler, discovery->threads);
    update_history(discovery);
    return true;
}

static cJSON *sample(Discovery *discovery, int waiting) {
    if (!update_sampler(discovery)) {
        return discovery->asks_for_nothing ? NULL : cJSON_CreateObject();
    }
    double config[SPACE_MAX_PARAMETERS];
    return sampler_propose(discovery->sampler, &discovery->history, waiting, config)
               ? learned_space_proposal(discovery->learned, config)
               : NULL;
}

cJSON *discovery_propose(Discovery *discovery, const cJSON *given, int waiting) {
    cJSON *proposal = sample(discovery, waiting);
    for (const cJSON *value = cJSON_IsObject(given) ? given->child : NULL; value;
         value = value->next) {
        proposal = proposal ? proposal : cJSON_CreateObject();
        json_set(proposal, value->string, cJSON_Duplicate(value, true));
    }
    return proposal;
}

const cJSON *discovery_changed_space(Discovery *discovery) {
    update_space(discovery);
    bool changed = discovery->space_changed;
    discovery->space_changed = false;
    return changed ? learned_space_json(discovery->learned) : NULL;
}

void discovery_allow_threads(Discovery *discovery, int threads) {
    discovery->threads = threads;
}

bool discovery_refine(Discovery *discovery) {
    return update_sampler(discovery) && sampler_refine(discovery->sampler, &discovery->history);
}
