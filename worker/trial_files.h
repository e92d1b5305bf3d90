// What a worker keeps on disk for the trials of a user's program: each one's folder with its log
// and configuration, and one file of reports for them all. Start from {0}.
#pragma once

#include "worker/report_file.h"
#include "worker/trial_log.h"

typedef struct {
    char *folder, *config_path; // of the running trial, or NULL
    TrialLog log;
    ReportFile *reports; // NULL until the first trial
    char *temporary;     // holds the folders, if this host cannot write beside the store
} TrialFiles;

// Makes the folder and starts the log. A NULL folder gives a log without a file. Unless the trial
// is `continued`, whatever is found there is set aside. Call trial_files_end even after a failure.
bool trial_files_begin(TrialFiles *files, const char *folder, bool continued,
                       ReportListener listener, Error *error);
bool trial_files_write_config(TrialFiles *files, const cJSON *parameters, Error *error);
// Removes a folder that holds nothing that the store will lack, except that the log of a trial that
// `goes_on` stays. Returns whether the trial's folder is left beside the store.
bool trial_files_end(TrialFiles *files, bool goes_on);
void trial_files_free(TrialFiles *files);
