#include "master/study/checkpoints.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"

#include <glob.h>
#include <stdlib.h>

struct CheckpointCleaner {
    char *store_path;
    int seen; // of the history's finished trials
};

CheckpointCleaner *checkpoint_cleaner_create(const Experiment *experiment, const char *store_path,
                                             const History *history) {
    if (!experiment->type->saves_checkpoints || store_path == NULL) {
        return NULL;
    }
    CheckpointCleaner *cleaner = memory_new(1, sizeof *cleaner);
    *cleaner = (CheckpointCleaner){text_copy(store_path), history->finished_count};
    return cleaner;
}

void checkpoint_cleaner_update(CheckpointCleaner *cleaner, const History *history) {
    if (cleaner == NULL) {
        return;
    }
    for (int i = cleaner->seen; i < history->finished_count; i++) {
        char *folder =
            trial_folder_path(cleaner->store_path, history->trials[history->finished[i]].number);
        trial_folder_remove_checkpoint(folder);
        free(folder);
    }
    cleaner->seen = history->finished_count;
}

static bool is_pending(const History *history, long number) {
    for (int i = 0; i < history->pending_count; i++) {
        if (history->trials[history->pending[i]].number == number) {
            return true;
        }
    }
    return false;
}

void checkpoint_cleaner_finish(CheckpointCleaner *cleaner, const History *history) {
    if (cleaner == NULL) {
        return;
    }
    char *root = trial_folder_root(cleaner->store_path);
    char *pattern = path_resolve_pattern(root, "[0-9]*/[0-9]*");
    glob_t folders;
    if (glob(pattern, GLOB_NOSORT, NULL, &folders) == 0) {
        for (size_t i = 0; i < folders.gl_pathc; i++) {
            if (!is_pending(history, strtol(path_name(folders.gl_pathv[i]), NULL, 10))) {
                trial_folder_remove_checkpoint(folders.gl_pathv[i]);
            }
        }
    }
    globfree(&folders);
    free(pattern);
    free(root);
    free(cleaner->store_path);
    free(cleaner);
}
