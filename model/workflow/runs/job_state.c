#include "model/workflow/runs/job_state.h"

#include "common/base/text.h"
#include "model/workflow/runs/job_match.h"

#include <stdlib.h>

const char *const job_state_names[] = {"finished",  "failed",  "held",    "stopped",
                                       "never_ran", "running", "waiting", NULL};

bool job_state_is_failure(JobState state) {
    return state != JOB_FINISHED && !job_state_is_pending(state);
}

bool job_state_is_pending(JobState state) {
    return state == JOB_RUNNING || state == JOB_WAITING;
}

int job_states_culprit(const uint8_t *states, const Dag *dag) {
    int culprit = -1;
    for (int i = 0; i < dag->job_count; i++) {
        int job = dag->order[i];
        if (!job_state_is_failure(states[job])) {
            continue;
        }
        // A job that runs a sub-workflow fails whenever one of that workflow's jobs does.
        if (culprit < 0 || states[job] < states[culprit] ||
            (states[job] == states[culprit] && dag_is_inside(dag->keys[job], dag->keys[culprit]))) {
            culprit = job;
        }
    }
    return culprit;
}

char *job_states_describe(const uint8_t *states, const Dag *dag) {
    static const char *const phrases[JOB_STATE_COUNT][2] = {
        [JOB_FAILED] = {"failed", "failed"},
        [JOB_HELD] = {"is held", "are held"},
        [JOB_STOPPED] = {"never ended", "never ended"},
        [JOB_NEVER_RAN] = {"never ran", "never ran"},
        [JOB_RUNNING] = {"is still running", "are still running"},
        [JOB_WAITING] = {"has yet to start", "have yet to start"},
    };
    NameList lists[JOB_STATE_COUNT] = {0};
    for (int i = 0; i < dag->job_count; i++) {
        int job = dag->order[i];
        if (states[job] != JOB_FINISHED) {
            name_list_add(&lists[states[job]], dag->keys[job]);
        }
    }
    char *text = NULL;
    for (int state = JOB_FAILED; state < JOB_STATE_COUNT; state++) {
        if (lists[state].count > 0) {
            char *jobs = name_list_describe(&lists[state]);
            char *longer = text_format("%s%s%s %s", text ? text : "", text ? "; " : "", jobs,
                                       phrases[state][lists[state].count > 1]);
            free(jobs);
            free(text);
            text = longer;
        }
        free(lists[state].text);
    }
    return text;
}
