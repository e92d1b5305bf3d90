#include "worker/output_reader.h"

#include "worker/output_line.h"
#include "worker/report_judge.h"

#include <stdlib.h>
#include <string.h>

// Each costs a pass over the line.
enum { MAX_UNCLOSED_BRACES = 64, MAX_QUOTED_MARKERS = 64 };

struct OutputReader {
    ReportListener listener;
    OutputLine raw, line; // as it came, and without escape sequences
    size_t logged;        // of `line`: the bytes before this are in the log, or in a report
    bool line_has_report;
    bool has_seen_space; // after a marker
    ReportJudge *judge;
};

OutputReader *output_reader_create(const Goals *goals, bool awaits_end, ReportListener listener) {
    OutputReader *reader = memory_new(1, sizeof *reader);
    reader->judge = report_judge_create(goals, awaits_end, listener);
    reader->listener = listener;
    return reader;
}

void output_reader_free(OutputReader *reader) {
    report_judge_free(reader->judge);
    free(reader);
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

// Looks at the objects that open from `position` up to `limit`, and returns where it has got to.
static size_t scan_unmarked(OutputReader *reader, size_t position, size_t limit) {
    const OutputLine *line = &reader->line;
    for (int unclosed = 0; position < limit && unclosed < MAX_UNCLOSED_BRACES;) {
        const char *brace = memchr(line->text + position, '{', limit - position);
        if (brace == NULL) {
            break;
        }
        size_t start = brace - line->text;
        size_t length = protocol_object_length(brace, line->length - start);
        Report object;
        Error ignored;
        if (!protocol_parse(brace, length, &object, &ignored)) {
            unclosed++;
            position = start + 1;
            continue;
        }
        position = start + length;
        ObjectPlace place = output_line_is_one_write(line, start, position) ? OBJECT_ALONE
                            : line->merged                                  ? OBJECT_MERGED
                                                                            : OBJECT_EMBEDDED;
        report_judge_object(reader->judge, &object, brace, length, place);
        protocol_free(&object);
    }
    return position > limit ? position : limit;
}

// Text after the object in the same write is a mistake, unless a relay has joined it on.
static bool allows_trailing_text(OutputReader *reader, const Report *report, size_t end) {
    const OutputLine *line = &reader->line;
    size_t next = output_line_skip_spaces(line, end);
    // After a carriage return, a progress bar draws itself again.
    if (next == line->length || memchr(line->text + end, '\r', next - end) != NULL) {
        return true;
    }
    bool in_one_write = !output_line_ends_write(line, end);
    bool is_allowed = !in_one_write || (strchr(",]}", line->text[next]) == NULL &&
                                        report_judge_has_seen_interleaving(reader->judge));
    is_allowed |= strchr(",]}{", line->text[next]) == NULL &&
                  (next == end || report_judge_continues_curve(reader->judge, report));
    if (is_allowed) {
        report_judge_note_interleaving(reader->judge, in_one_write);
    }
    return is_allowed;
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
    report_judge_marker(reader->judge, split ? MARKER_OPEN : MARKER_WHOLE);
    if (!valid) {
        return report_judge_malformed(reader->judge, &fault) ? start + 1 : line->length;
    }
    if (report_judge_has_seen_interleaving(reader->judge) &&
        output_line_is_pieced(line, start, end)) {
        report_judge_doubt(reader->judge, "it was written in pieces while other processes printed",
                           true);
    } else {
        log_up_to(reader, marker);
        reader->logged = end;
        reader->line_has_report = true;
        report_judge_object(reader->judge, &report, text, end - start, OBJECT_MARKED);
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
    bool precedes_object = next < line->length && line->text[next] == '{';
    // If the program's usual space is missing, this object has cut in before it.
    if (precedes_object && next == after && reader->has_seen_space) {
        report_judge_note_interleaving(reader->judge, !split);
        report_judge_marker(reader->judge, MARKER_OPEN);
        return after;
    }
    if (precedes_object) {
        reader->has_seen_space |= next > after;
        return take_marked_object(reader, marker, next, split);
    }
    bool precedes_marker = line->length - next >= strlen(PROTOCOL_MARKER) &&
                           memcmp(line->text + next, PROTOCOL_MARKER, strlen(PROTOCOL_MARKER)) == 0;
    bool starts_message = next < line->length && next == after + 1 && line->starts_write[after] &&
                          line->starts_write[next];
    MarkerKind kind = starts_message ? MARKER_MESSAGE : split ? MARKER_OPEN : MARKER_MENTION;
    report_judge_marker(reader->judge, precedes_marker ? MARKER_OPEN : kind);
    return after;
}

// As in a traceback or a shell's trace, which show the source: a quote opens just before it.
static bool is_quoted(const OutputLine *line, size_t marker) {
    char quote = marker > 0 && !line->starts_write[marker] ? line->text[marker - 1] : '\0';
    if (quote != '"' && quote != '\'') {
        return false;
    }
    bool opens = false;
    for (size_t i = 0; i < marker; i++) {
        opens ^= line->text[i] == quote;
    }
    return opens;
}

// The marker may follow other text, such as a progress bar that ends without a line break.
static size_t find_marker(const OutputLine *line, size_t position) {
    const char *marker;
    for (int quoted = 0; quoted < MAX_QUOTED_MARKERS &&
                         (marker = memmem(line->text + position, line->length - position,
                                          PROTOCOL_MARKER, strlen(PROTOCOL_MARKER))) != NULL;
         quoted++) {
        position = marker - line->text;
        if (!is_quoted(line, position)) {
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

void output_reader_tick(OutputReader *reader) {
    report_judge_tick(reader->judge);
}

void output_reader_finish(OutputReader *reader) {
    take_line(reader, reader->raw.length);
    report_judge_finish(reader->judge);
}
