#include "worker/output_reader.h"

#include "common/base/hash.h"
#include "common/base/json.h"
#include "worker/output_line.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OUTCOMES = GOALS_MAX_OBJECTIVES + GOALS_MAX_CONSTRAINTS,
    MAX_SHAPES = 32,
    // Each costs a pass over the line.
    MAX_UNCLOSED_BRACES = 64,
};

// What the latest marker makes of an object that has no marker of its own.
typedef enum {
    MARKER_SETTLED,   // nothing: it is log
    MARKER_MENTIONED, // other text followed in the same write, so it was probably log itself
    MARKER_OPEN,      // its write ended there, and its object is still to come
    MARKER_ANSWERED,  // an object came in a later write, perhaps another process's
} MarkerState;

// How many reports have had one set of keys.
typedef struct {
    uint64_t keys;
    long count;
} ReportShape;

struct OutputReader {
    const Goals *goals;
    ReportListener listener;
    OutputLine raw, line; // as it came, and without escape sequences
    size_t logged;        // of `line`: the bytes before this are in the log, or in a report
    bool line_has_report;

    MarkerState state;
    bool marker_was_merged;
    bool marker_starts_message; // as in print("wfhps:", "done")
    int last_step;              // the rest are of the latest report with that part
    double last_outcomes[MAX_OUTCOMES];
    uint64_t last_keys;
    bool last_has_outcome;

    bool interleaves; // another writer has been seen to cut into a report
    ReportShape shapes[MAX_SHAPES];
};

static void start_trial(OutputReader *reader) {
    reader->state = MARKER_SETTLED;
    reader->last_step = NO_STEP;
    for (int i = 0; i < MAX_OUTCOMES; i++) {
        reader->last_outcomes[i] = NAN;
    }
}

OutputReader *output_reader_create(const Goals *goals, ReportListener listener) {
    OutputReader *reader = memory_new(1, sizeof *reader);
    reader->goals = goals;
    reader->listener = listener;
    start_trial(reader);
    return reader;
}

void output_reader_free(OutputReader *reader) {
    free(reader);
}

static uint64_t keys_of(const Report *report) {
    uint64_t keys = 1 + (report->step != NO_STEP);
    for (int i = 0; i < report->metrics.count; i++) {
        keys = hash_text(keys, report->metrics.items[i].name);
    }
    return keys;
}

static ReportShape *find_shape(OutputReader *reader, uint64_t keys) {
    ReportShape *shape = reader->shapes;
    while (shape < reader->shapes + MAX_SHAPES - 1 && shape->count > 0 && shape->keys != keys) {
        shape++;
    }
    if (shape->keys != keys) {
        *shape = (ReportShape){.keys = keys};
    }
    return shape;
}

// Whether it says anything that could decide the trial's result.
static bool has_outcome(const OutputReader *reader, const Report *report) {
    for (int i = 0; i < goals_outcome_count(reader->goals); i++) {
        const char *name = goals_outcome_metric(reader->goals, i);
        if (metrics_has(&report->metrics, name) || json_get(report->attributes, name) != NULL) {
            return true;
        }
    }
    return report->failure[0] != '\0';
}

static bool could_be_report(const OutputReader *reader, const Report *report) {
    bool is_empty = report->metrics.count == 0 && report->attributes == NULL;
    return has_outcome(reader, report) || report->step != NO_STEP || is_empty;
}

static bool changes_outcome(const OutputReader *reader, const Report *report) {
    double outcomes[MAX_OUTCOMES];
    goals_outcomes(reader->goals, &report->metrics, outcomes);
    size_t size = goals_outcome_count(reader->goals) * sizeof(double);
    return has_outcome(reader, report) &&
           (report->failure[0] != '\0' || memcmp(outcomes, reader->last_outcomes, size) != 0);
}

static bool continues_curve(OutputReader *reader, const Report *report) {
    return report->step > reader->last_step && find_shape(reader, keys_of(report))->count > 0;
}

static void log_up_to(OutputReader *reader, size_t end) {
    if (output_line_skip_spaces(&reader->line, reader->logged) < end) {
        reader->listener.log(reader->listener.context, reader->line.text + reader->logged,
                             end - reader->logged);
        if (reader->line.text[end - 1] != '\n') {
            reader->listener.log(reader->listener.context, "\n", 1);
        }
    }
}

// The report's bytes, from `start` up to `end`, are left out of the log.
static void accept(OutputReader *reader, const Report *report, size_t start, size_t end,
                   MarkerState state) {
    log_up_to(reader, start);
    reader->logged = end;
    reader->line_has_report = true;
    reader->state = state;
    reader->last_keys = keys_of(report);
    find_shape(reader, reader->last_keys)->count++;
    reader->last_step = report->step != NO_STEP ? report->step : reader->last_step;
    reader->last_has_outcome = has_outcome(reader, report);
    if (reader->last_has_outcome) {
        goals_outcomes(reader->goals, &report->metrics, reader->last_outcomes);
    }
    bool contestable =
        state == MARKER_ANSWERED && (reader->interleaves || !could_be_report(reader, report));
    reader->listener.report(reader->listener.context, report, contestable);
}

static void doubt(OutputReader *reader, const char *cause, bool may_be_last) {
    Error fault;
    error_set(&fault, ERROR_FAILURE,
              "its last report is in doubt: %s; write reports to the file $WFHPS_REPORT instead",
              cause);
    reader->listener.fault(reader->listener.context, &fault, may_be_last);
}

typedef enum { OBJECT_IS_LOG, OBJECT_IS_REPORT, OBJECT_IS_IN_DOUBT } ObjectVerdict;

// An object that follows the one that was taken for the marker's.
static ObjectVerdict judge_rival(OutputReader *reader, const Report *report, bool one_write) {
    if (!(one_write || reader->line.merged) || !changes_outcome(reader, report)) {
        return OBJECT_IS_LOG;
    }
    if (!reader->last_has_outcome) {
        return reader->interleaves ? OBJECT_IS_REPORT : OBJECT_IS_IN_DOUBT;
    }
    long taken_count = find_shape(reader, reader->last_keys)->count;
    bool is_unlike_reports = taken_count > 2 * find_shape(reader, keys_of(report))->count + 1;
    return reader->interleaves && !is_unlike_reports ? OBJECT_IS_IN_DOUBT : OBJECT_IS_LOG;
}

static ObjectVerdict judge_object(OutputReader *reader, const Report *report, bool one_write) {
    if (reader->state == MARKER_ANSWERED) {
        return judge_rival(reader, report, one_write);
    }
    bool is_open = reader->state == MARKER_OPEN;
    if (is_open && one_write) {
        reader->marker_starts_message = false;
        return could_be_report(reader, report) ? OBJECT_IS_REPORT : OBJECT_IS_LOG;
    }
    // What is left is a report only if a relay has joined the writes of several processes.
    if (continues_curve(reader, report) && (reader->line.merged || !is_open)) {
        return OBJECT_IS_REPORT;
    }
    bool may_be_torn = is_open || reader->marker_was_merged || reader->interleaves;
    return may_be_torn && changes_outcome(reader, report) ? OBJECT_IS_IN_DOUBT : OBJECT_IS_LOG;
}

// Looks at the objects that open from `position` up to `limit`, and returns where it has got to.
static size_t scan_unmarked(OutputReader *reader, size_t position, size_t limit) {
    const OutputLine *line = &reader->line;
    for (int unclosed = 0; position < limit && unclosed < MAX_UNCLOSED_BRACES;) {
        const char *brace = memchr(line->text + position, '{', limit - position);
        if (brace == NULL || reader->state == MARKER_SETTLED) {
            break;
        }
        size_t start = brace - line->text;
        size_t length = protocol_object_length(brace, line->length - start);
        Report report;
        Error ignored;
        if (!protocol_parse(brace, length, &report, &ignored)) {
            unclosed++;
            position = start + 1;
            continue;
        }
        position = start + length;
        bool one_write = output_line_is_one_write(line, start, position);
        ObjectVerdict verdict = judge_object(reader, &report, one_write);
        if (verdict == OBJECT_IS_REPORT) {
            reader->interleaves = true;
            accept(reader, &report, start, position, MARKER_ANSWERED);
        } else if (verdict == OBJECT_IS_IN_DOUBT) {
            doubt(reader,
                  "other output came between \"" PROTOCOL_MARKER "\" and its line's end, "
                  "and another JSON object could be the report",
                  report.step == NO_STEP);
        }
        protocol_free(&report);
    }
    return position > limit ? position : limit;
}

// Text after the object in the same write is a mistake, unless a relay has joined it on.
static bool allows_trailing_text(OutputReader *reader, const Report *report, size_t end) {
    const OutputLine *line = &reader->line;
    size_t next = output_line_skip_spaces(line, end);
    // After a carriage return, a progress bar draws itself again.
    if (output_line_ends_write(line, end) || memchr(line->text + end, '\r', next - end) != NULL) {
        return true;
    }
    return strchr(",]}{", line->text[next]) == NULL &&
           (next == end || reader->interleaves || continues_curve(reader, report));
}

// The object opens at `start`. Returns where the scan goes on.
static size_t take_marked_object(OutputReader *reader, size_t marker, size_t start, bool split) {
    const OutputLine *line = &reader->line;
    const char *text = line->text + start;
    size_t length = protocol_object_length(text, line->length - start);
    size_t end = length > 0 ? start + length : line->length;
    Report report;
    Error fault;
    bool valid = protocol_parse(text, end - start, &report, &fault);
    if (valid && !allows_trailing_text(reader, &report, end)) {
        protocol_free(&report);
        valid = protocol_refuse(text, line->length - start, "expected one JSON object", &fault);
    }
    if (!valid) {
        reader->state = split ? MARKER_OPEN : MARKER_SETTLED;
        reader->marker_starts_message = false;
        reader->listener.fault(reader->listener.context, &fault, true);
        return split ? start + 1 : line->length;
    }
    if (reader->interleaves && output_line_is_pieced(line, start, end)) {
        doubt(reader, "it was written in pieces while other processes printed", true);
    } else {
        reader->interleaves |= output_line_skip_spaces(line, end) < line->length;
        bool contestable = split || (reader->interleaves && line->merged);
        accept(reader, &report, marker, end, contestable ? MARKER_ANSWERED : MARKER_SETTLED);
    }
    protocol_free(&report);
    return end;
}

// Returns where the scan goes on.
static size_t take_marker(OutputReader *reader, size_t marker) {
    const OutputLine *line = &reader->line;
    size_t after = marker + strlen(PROTOCOL_MARKER);
    size_t next = output_line_skip_spaces(line, after);
    bool split = output_line_has_boundary(line, after, next) ||
                 (next == line->length && line->text[next - 1] != '\n');
    if (next < line->length && line->text[next] == '{') {
        return take_marked_object(reader, marker, next, split);
    }
    if (split) {
        reader->state = MARKER_OPEN;
        reader->marker_starts_message = next < line->length && next == after + 1 &&
                                        line->starts_write[after] && line->starts_write[next];
    } else if (reader->state != MARKER_OPEN) {
        reader->state = MARKER_MENTIONED;
        reader->marker_was_merged = line->merged;
    }
    return after;
}

// The marker may follow other text, such as a progress bar that ends without a line break, but not
// a quote, as in a traceback that shows the source.
static size_t find_marker(const OutputLine *line, size_t position) {
    const char *marker;
    while ((marker = memmem(line->text + position, line->length - position, PROTOCOL_MARKER,
                            strlen(PROTOCOL_MARKER))) != NULL) {
        position = marker - line->text;
        if (position == 0 || line->starts_write[position] ||
            (marker[-1] != '"' && marker[-1] != '\'')) {
            return position;
        }
        position++;
    }
    return line->length;
}

static void scan_line(OutputReader *reader) {
    const OutputLine *line = &reader->line;
    for (size_t position = 0; position < line->length;) {
        size_t marker = find_marker(line, position);
        position = scan_unmarked(reader, position, marker);
        if (position == marker && marker < line->length) {
            position = take_marker(reader, marker);
        }
    }
}

// Takes the first `length` bytes of what has come.
static void take_line(OutputReader *reader, size_t length) {
    OutputLine *raw = &reader->raw;
    size_t rest = raw->length - length;
    raw->length = length;
    reader->logged = 0;
    reader->line_has_report = false;
    if (memchr(raw->text, '{', length) != NULL || memmem(raw->text, length, "wfhps", 5) != NULL) {
        output_line_strip(raw, &reader->line);
        scan_line(reader);
    }
    if (reader->line_has_report) {
        log_up_to(reader, reader->line.length);
    } else {
        reader->listener.log(reader->listener.context, raw->text, length);
    }
    memmove(raw->text, raw->text + length, rest);
    memmove(raw->starts_write, raw->starts_write + length, rest);
    raw->length = rest;
    raw->merged &= rest > 0;
}

// How much of a line that is too long goes first: the rest may hold the start of a report.
static size_t overflow_length(const OutputLine *raw) {
    size_t marker = find_marker(raw, PROTOCOL_MAX_REPORT - strlen(PROTOCOL_MARKER));
    return marker < PROTOCOL_MAX_REPORT ? marker : PROTOCOL_MAX_REPORT;
}

void output_reader_add(OutputReader *reader, const char *bytes, size_t size) {
    OutputLine *raw = &reader->raw;
    // A progress bar starts its line again, and should be seen in the log while it runs.
    if (size > 1 && bytes[0] == '\r' && bytes[1] != '\n' && raw->length > 0) {
        take_line(reader, raw->length);
    }
    bool merged = size > 1 && memchr(bytes, '\n', size - 1) != NULL;
    for (size_t done = 0; done < size;) {
        size_t room = OUTPUT_LINE_SIZE - raw->length;
        size_t count = size - done < room ? size - done : room;
        const char *line_break = memchr(bytes + done, '\n', count);
        count = line_break ? (size_t)(line_break + 1 - (bytes + done)) : count;
        memcpy(raw->text + raw->length, bytes + done, count);
        memset(raw->starts_write + raw->length, false, count);
        raw->starts_write[raw->length] = done == 0;
        raw->length += count;
        raw->merged |= merged;
        done += count;
        if (line_break != NULL || count == room) {
            take_line(reader, line_break ? raw->length : overflow_length(raw));
        }
    }
}

void output_reader_finish(OutputReader *reader) {
    take_line(reader, reader->raw.length);
    if (reader->state == MARKER_OPEN && !reader->marker_starts_message) {
        doubt(reader, "no report followed its last \"" PROTOCOL_MARKER "\"", true);
    }
    start_trial(reader);
}
