// Decides which of the JSON objects in a program's standard output are its reports.
//
// Python's print("wfhps:", text) is four writes, and another process may print between them. The
// object is still one write, so it is among those that come before the next marker. If several of
// those could be the report, their keys decide, since a program reports objects with some keys and
// logs others. Where the keys do not, the report is in doubt.
#pragma once

#include "common/experiment/goals.h"
#include "worker/protocol.h"

typedef struct ReportJudge ReportJudge;

// What followed a marker.
typedef enum {
    MARKER_WHOLE,   // an object, in the same write
    MARKER_OPEN,    // the end of its write
    MARKER_MESSAGE, // that, and then a space and text, as from print("wfhps:", "done")
    MARKER_MENTION, // other text in the same write, so it is probably log itself
} MarkerKind;

typedef enum {
    OBJECT_MARKED,   // right after the marker
    OBJECT_ALONE,    // a write of its own
    OBJECT_MERGED,   // in a write of several lines, as from a buffer or through `tee`
    OBJECT_EMBEDDED, // among other text
} ObjectPlace;

// Borrows the goals. With `awaits_end`, the program waits after its report without a step, so that
// one must not be missed. What it learns of the program's habits lasts from trial to trial.
ALLOCATES ReportJudge *report_judge_create(const Goals *goals, bool awaits_end,
                                           ReportListener listener);
void report_judge_free(ReportJudge *judge);

void report_judge_marker(ReportJudge *judge, MarkerKind kind);
// `text` is what the object was parsed from.
void report_judge_object(ReportJudge *judge, const Report *object, const char *text, size_t length,
                         ObjectPlace place);
// What came right after the marker is no report. Returns whether the report may still follow.
bool report_judge_malformed(ReportJudge *judge, const Error *fault);
// Raises "its last report is in doubt: CAUSE".
void report_judge_doubt(ReportJudge *judge, const char *cause, bool may_be_last);

// Another writer has cut into a report. With `in_one_write`, a relay such as `tee` joins writes.
void report_judge_note_interleaving(ReportJudge *judge, bool in_one_write);
bool report_judge_has_seen_interleaving(const ReportJudge *judge);
// Whether it has a later step than the last report, and keys that reports have had.
bool report_judge_continues_curve(ReportJudge *judge, const Report *object);

// Decides on what has been waiting since the call before.
void report_judge_tick(ReportJudge *judge);
// Decides on what is left at the end of a trial, and is then ready for the next.
void report_judge_finish(ReportJudge *judge);
