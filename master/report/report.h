// The report: one HTML page that needs no other file and no network.
#pragma once

#include "master/report/page_trials.h"

enum { REPORT_MAX_STORES = 16 };

typedef struct {
    const char *const *stores;
    int store_count;
    const char *path;
    TrialCommandWriter *write_command; // may be NULL
    bool watches;                      // rewrites the page until every search has ended
} ReportRequest;

// The file appears whole or not at all.
bool report_write(const ReportRequest *request, Error *error);
