#include "master/study/kept_folders.h"

#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "common/statistics/pareto.h"
#include "master/store/front.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    int number;
    bool is_on_front;
    double losses[GOALS_MAX_OBJECTIVES];
} KeptTrial;

struct KeptFolders {
    const Experiment *experiment;
    char *store_path;
    int seen;          // of the history's finished trials
    KeptTrial *trials; // by their first objective, then by number
    int count;
    size_t capacity;
};

KeptFolders *kept_folders_create(const Experiment *experiment, const char *store_path) {
    if (experiment->search.keep_folders == 0 || store_path == NULL) {
        return NULL;
    }
    KeptFolders *kept = memory_new(1, sizeof *kept);
    kept->experiment = experiment;
    kept->store_path = text_copy(store_path);
    return kept;
}

void kept_folders_free(KeptFolders *kept) {
    if (kept != NULL) {
        free(kept->trials);
        free(kept->store_path);
        free(kept);
    }
}

void kept_folders_reread(KeptFolders *kept) {
    if (kept != NULL) {
        kept->seen = kept->count = 0;
    }
}

static bool delete_folder(const KeptFolders *kept, int number, Store *store, Error *error) {
    char *path = trial_folder_path(kept->store_path, number);
    bool exists = access(path, F_OK) == 0;
    bool deleted = exists && trial_folder_delete(path, error);
    if (deleted) {
        cJSON *removal = memory_check(cJSON_CreateObject());
        cJSON_AddNullToObject(removal, "dir");
        store_trial_attributes(store, number, removal);
        cJSON_Delete(removal);
    }
    free(path);
    return deleted || !exists;
}

static void insert(KeptFolders *kept, const Trial *trial) {
    const Goals *goals = &kept->experiment->goals;
    KeptTrial added = {.number = trial->number, .is_on_front = goals->objective_count > 1};
    for (int i = 0; i < goals->objective_count; i++) {
        added.losses[i] = goals_loss(goals, trial->outcomes, i);
    }
    int place = 0;
    for (int i = 0; i < kept->count; i++) {
        KeptTrial *other = &kept->trials[i];
        ParetoRelation relation =
            pareto_compare(added.losses, other->losses, goals->objective_count);
        added.is_on_front &= relation != PARETO_WORSE;
        other->is_on_front &= relation != PARETO_BETTER;
        place += other->losses[0] < added.losses[0] ||
                 (other->losses[0] == added.losses[0] && other->number < added.number);
    }
    kept->trials = memory_reserve(kept->trials, &kept->capacity, kept->count + 1, sizeof added);
    memmove(kept->trials + place + 1, kept->trials + place, (kept->count++ - place) * sizeof added);
    kept->trials[place] = added;
}

static bool take_trial(KeptFolders *kept, const Trial *trial, Store *store, Error *error) {
    if (trial->state != TRIAL_COMPLETE ||
        !front_admits(&kept->experiment->goals, trial->outcomes)) {
        return delete_folder(kept, trial->number, store, error);
    }
    insert(kept, trial);
    bool succeeded = true;
    int count = 0;
    for (int i = 0; i < kept->count; i++) {
        if (i < kept->experiment->search.keep_folders || kept->trials[i].is_on_front) {
            kept->trials[count++] = kept->trials[i];
        } else {
            succeeded &= delete_folder(kept, kept->trials[i].number, store, error);
        }
    }
    kept->count = count;
    return succeeded;
}

bool kept_folders_update(KeptFolders *kept, const History *history, int unsaved, Store *store,
                         Error *error) {
    bool succeeded = true;
    for (; kept != NULL && kept->seen < history->finished_count - unsaved; kept->seen++) {
        const Trial *trial = &history->trials[history->finished[kept->seen]];
        succeeded &= trial->number == 0 || take_trial(kept, trial, store, error);
    }
    return succeeded;
}
