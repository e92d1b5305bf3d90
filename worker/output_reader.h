// Finds the reports in a program's standard output, which all of its processes share.
//
// Python's print("wfhps:", text) is four writes, and another process may print between them. The
// object is still one write, so after a marker that ended its write, the next object that could be
// a report is taken, wherever it stands. Where two objects could be, the report is in doubt.
#pragma once

#include "common/experiment/goals.h"
#include "worker/protocol.h"

typedef struct OutputReader OutputReader;

// Borrows the goals. What it learns of the program's habits lasts from trial to trial.
ALLOCATES OutputReader *output_reader_create(const Goals *goals, ReportListener listener);
void output_reader_free(OutputReader *reader);

// Takes the bytes of one write. Pieces of writes, or several at once, leave more in doubt.
void output_reader_add(OutputReader *reader, const char *bytes, size_t size);
// Takes what is left at the end of a trial, and is then ready for the next.
void output_reader_finish(OutputReader *reader);
