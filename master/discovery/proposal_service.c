#include "master/discovery/proposal_service.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/discovery/discovery.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    History history;
    Discovery *discovery;
    FILE *out;
} ProposalService;

static int start_trial(ProposalService *service, const cJSON *number, const cJSON *proposal) {
    static const double no_parameters[1];
    int position = history_start(&service->history, number->valueint, no_parameters);
    discovery_set_proposal(service->discovery, position, proposal);
    return position;
}

static void answer(ProposalService *service, const cJSON *request) {
    cJSON *proposal = discovery_propose(service->discovery, json_get(request, "given"), 0);
    // The study goes on when its space is used up, and its trials then draw at random.
    proposal = proposal ? proposal : cJSON_CreateObject();
    start_trial(service, json_get(request, "ask"), proposal);
    char *line = json_print(proposal);
    fprintf(service->out, "%s\n", line);
    fflush(service->out);
    free(line);
    cJSON_Delete(proposal);
}

static int find_or_start(ProposalService *service, const cJSON *number) {
    const History *history = &service->history;
    for (int i = 0; i < history->pending_count; i++) {
        if (history->trials[history->pending[i]].number == number->valueint) {
            return history->pending[i];
        }
    }
    return start_trial(service, number, NULL);
}

static bool finish(ProposalService *service, const cJSON *request, Error *error) {
    const char *name = cJSON_GetStringValue(json_get(request, "state"));
    int state = name ? text_find(trial_state_names, name) : -1;
    if (state < 0 || !trial_is_finished((TrialState)state)) {
        return error_usage(error, "expected the state of a finished trial");
    }
    double outcomes[GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS] = {0};
    for (int i = 0; i < service->history.outcome_count; i++) {
        outcomes[i] = cJSON_GetNumberValue(cJSON_GetArrayItem(json_get(request, "outcomes"), i));
    }
    bool has_result = state != TRIAL_FAILED && isfinite(outcomes[0]);
    int position = find_or_start(service, json_get(request, "finish"));
    history_finish(&service->history, position, has_result ? (TrialState)state : TRIAL_FAILED,
                   outcomes);
    return discovery_learn(service->discovery, position, json_get(request, "suggestions"),
                           has_result, error);
}

static bool serve(ProposalService *service, const cJSON *request, Error *error) {
    if (json_get(request, "ask")) {
        answer(service, request);
    } else if (json_get(request, "start")) {
        start_trial(service, json_get(request, "start"), json_get(request, "proposal"));
    } else if (json_get(request, "finish")) {
        return finish(service, request, error);
    } else {
        return error_usage(error, "expected ask, start or finish");
    }
    return true;
}

bool proposal_service_run(FILE *in, FILE *out, Error *error) {
    char *line = NULL;
    size_t capacity = 0;
    Experiment *experiment =
        experiment_restore(getline(&line, &capacity, in) > 0 ? line : "", NULL, error);
    bool ok = experiment && (experiment->goals.objective_count > 0 ||
                             error_usage(error, "objectives: a study needs at least one"));
    ProposalService service = {.out = out};
    if (ok) {
        service.history = history_make(0, goals_outcome_count(&experiment->goals));
        service.discovery = discovery_create(experiment, &service.history);
    }
    for (ssize_t length; ok && (length = getline(&line, &capacity, in)) > 0;) {
        cJSON *request = json_parse(line, length, error);
        ok = request && serve(&service, request, error);
        cJSON_Delete(request);
    }
    discovery_free(service.discovery);
    history_free(&service.history);
    experiment_free(experiment);
    free(line);
    return ok;
}
