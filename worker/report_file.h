// The file $WFHPS_REPORT, to which a worker's programs append reports, one JSON object a line.
#pragma once

#include "common/base/error.h"
#include "worker/protocol.h"

typedef struct ReportFile ReportFile;

// Makes an empty file with a name of its own in the folder.
ReportFile *report_file_create(const char *folder, ReportListener listener, Error *error);
// Deletes the file. Takes NULL too.
void report_file_free(ReportFile *file);

const char *report_file_path(const ReportFile *file);
// For poll(): readable after a write from this host. It is -1 if the system has none to spare.
int report_file_descriptor(const ReportFile *file);

// Passes on the reports that have come. With `to_end`, an unfinished one is malformed.
void report_file_read(ReportFile *file, bool to_end);
// Empties the file for the next trial.
void report_file_clear(ReportFile *file);
