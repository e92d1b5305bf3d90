#include "worker/trial_files.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"
#include "common/experiment/value_text.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Not config.json, which programs write for themselves.
#define CONFIG_NAME "wfhps-config.json"

static bool make_folder(const char *path, bool continued, Error *error) {
    if (mkdir(path, 0777) == 0) {
        return true;
    }
    if (errno == EEXIST && !continued && !trial_folder_set_aside(path, error)) {
        return false;
    }
    // A job that leaves the search removes empty groups, perhaps between our making the two.
    bool made = false;
    for (int tries = 0; tries < 2 && !made; tries++) {
        made = file_make_folders(path, error);
    }
    return made;
}

// Under MPI the store may be on a disk that only the master's host has.
static bool make_temporary(TrialFiles *files) {
    const char *parent = getenv("TMPDIR");
    files->temporary = text_format("%s/wfhps-trials-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(files->temporary) == NULL) {
        free(files->temporary);
        files->temporary = NULL;
    }
    return files->temporary != NULL;
}

static bool open_reports(TrialFiles *files, const char *folder, ReportListener listener,
                         Error *error) {
    char *group = path_folder(folder);
    char *root = path_folder(group);
    if (file_make_folders(root, error)) {
        files->reports = report_file_create(root, listener, error);
    }
    if (files->reports == NULL && make_temporary(files)) {
        files->reports = report_file_create(files->temporary, listener, error);
    }
    free(root);
    free(group);
    return files->reports != NULL;
}

bool trial_files_begin(TrialFiles *files, const char *folder, bool continued,
                       ReportListener listener, Error *error) {
    if (folder == NULL || (!files->reports && !open_reports(files, folder, listener, error))) {
        trial_log_begin(&files->log, NULL, false);
        return folder == NULL;
    }
    files->folder =
        files->temporary ? path_resolve(files->temporary, path_name(folder)) : text_copy(folder);
    files->config_path = path_resolve(files->folder, CONFIG_NAME);
    bool made = make_folder(files->folder, continued, error);
    char *log_path = path_resolve(files->folder, TRIAL_LOG_NAME);
    trial_log_begin(&files->log, made ? log_path : NULL, continued);
    free(log_path);
    return made;
}

bool trial_files_write_config(TrialFiles *files, const cJSON *parameters, Error *error) {
    FILE *out = fopen(files->config_path, "we");
    if (out != NULL) {
        char *text = value_config_text(parameters);
        fprintf(out, "%s%s", text, text_ends_with(text, "\n") ? "" : "\n");
        free(text);
    }
    return (out != NULL && fclose(out) == 0) ||
           error_fail(error, "cannot write %s: %s", files->config_path, strerror(errno));
}

static bool holds_programs_files(const char *path) {
    static const char *const ours[] = {".", "..", TRIAL_LOG_NAME, CONFIG_NAME, NULL};
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return false;
    }
    const struct dirent *entry;
    while ((entry = readdir(folder)) != NULL && text_find(ours, entry->d_name) >= 0) {
    }
    closedir(folder);
    return entry != NULL;
}

bool trial_files_end(TrialFiles *files, bool goes_on) {
    if (files->folder == NULL) {
        trial_log_end(&files->log, false);
        return false;
    }
    bool needs_log = !trial_log_is_short(&files->log) || (goes_on && files->log.size > 0);
    // Most folders are empty, and then cost the file system only this one call.
    bool is_gone = !needs_log && rmdir(files->folder) == 0;
    bool stays = !is_gone && (needs_log || holds_programs_files(files->folder));
    trial_log_end(&files->log, stays);
    if (!is_gone && !stays) {
        unlink(files->config_path);
        rmdir(files->folder);
    }
    free(files->folder);
    free(files->config_path);
    files->folder = files->config_path = NULL;
    return stays && files->temporary == NULL;
}

void trial_files_free(TrialFiles *files) {
    trial_files_end(files, true);
    report_file_free(files->reports);
    if (files->temporary != NULL) {
        rmdir(files->temporary);
        free(files->temporary);
    }
}
