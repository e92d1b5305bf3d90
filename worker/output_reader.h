// Finds the reports in a program's standard output, which all of its processes share. Where they
// cut into one another, report_judge.h decides.
#pragma once

#include "common/experiment/goals.h"
#include "worker/protocol.h"

typedef struct OutputReader OutputReader;

// Borrows the goals. `awaits_end` is for a program that waits after its report without a step.
ALLOCATES OutputReader *output_reader_create(const Goals *goals, bool awaits_end,
                                             ReportListener listener);
void output_reader_free(OutputReader *reader);

// Takes the bytes of one write. Pieces of writes, or several at once, leave more in doubt.
void output_reader_add(OutputReader *reader, const char *bytes, size_t size);
// Call it a few times a second: it passes on a report that waited for any rival to show.
void output_reader_tick(OutputReader *reader);
// Takes what is left at the end of a trial, and is then ready for the next.
void output_reader_finish(OutputReader *reader);
