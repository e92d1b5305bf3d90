#include "common/experiment/trial_folder.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { GROUP_SIZE = 1000, OPEN_FOLDERS = 16 };

char *trial_folder_root(const char *store_path) {
    // Every link to a store leads to the same folders.
    char *real = realpath(store_path, NULL);
    char *store = real ? real : path_resolve(NULL, store_path);
    char *root = text_format("%s-trials", store);
    free(store);
    return root;
}

char *trial_folder_path(const char *store_path, int trial) {
    char *root = trial_folder_root(store_path);
    char *path = text_format("%s/%d/%d", root, trial - trial % GROUP_SIZE, trial);
    free(root);
    return path;
}

char *trial_folder_log_path(const char *store_path, int trial) {
    char *folder = trial_folder_path(store_path, trial);
    char *path = text_format("%s/" TRIAL_LOG_NAME, folder);
    free(folder);
    return path;
}

bool trial_folder_set_aside(const char *path, Error *error) {
    if (rmdir(path) == 0 || errno == ENOENT) {
        return true;
    }
    struct stat taken;
    char *aside = NULL;
    int number = 0;
    do {
        free(aside);
        aside = text_format("%s.old-%d", path, ++number);
    } while (lstat(aside, &taken) == 0);
    bool renamed = rename(path, aside) == 0 ||
                   error_fail(error, "cannot set %s aside: %s", path, strerror(errno));
    free(aside);
    return renamed;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

bool trial_folder_delete(const char *path, Error *error) {
    return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0 ||
           errno == ENOENT || error_fail(error, "cannot delete %s: %s", path, strerror(errno));
}

void trial_folder_remove_checkpoint(const char *path) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        unlinkat(folder, TRIAL_CHECKPOINT_NAME, 0);
        unlinkat(folder, TRIAL_CHECKPOINT_DRAFT_NAME, 0);
        close(folder);
        rmdir(path);
    }
}

void trial_folder_remove_empty_groups(const char *store_path) {
    char *root = trial_folder_root(store_path);
    DIR *groups = opendir(root);
    if (groups != NULL) {
        for (const struct dirent *entry; (entry = readdir(groups)) != NULL;) {
            if (isdigit((unsigned char)entry->d_name[0])) {
                unlinkat(dirfd(groups), entry->d_name, AT_REMOVEDIR);
            }
        }
        closedir(groups);
        rmdir(root);
    }
    free(root);
}
