#include "worker/output_line.h"

#include <ctype.h>
#include <limits.h>

enum { ESCAPE = 0x1b };

// The length of the sequence that starts with the escape at `text`, as ECMA-48 defines them.
static size_t escape_length(const char *text, size_t length) {
    size_t end = 1;
    if (length > 1 && text[1] == ']') {
        while (end < length && text[end] != '\a' && text[end] != ESCAPE && text[end] != '\n') {
            end++;
        }
        return end + (end < length && text[end] == '\a');
    }
    bool is_control = length > 1 && text[1] == '[';
    char first_final = is_control ? '@' : '0';
    for (end += is_control; end < length && text[end] >= ' ' && text[end] < first_final; end++) {
    }
    return end + (end < length && text[end] >= first_final);
}

void output_line_strip(const OutputLine *line, OutputLine *plain) {
    plain->length = 0;
    plain->merged = line->merged;
    bool starts_write = false;
    for (size_t i = 0; i < line->length;) {
        starts_write |= line->starts_write[i];
        if (line->text[i] == ESCAPE) {
            i += escape_length(line->text + i, line->length - i);
        } else {
            plain->starts_write[plain->length] = starts_write;
            plain->text[plain->length++] = line->text[i++];
            starts_write = false;
        }
    }
}

size_t output_line_skip_spaces(const OutputLine *line, size_t position) {
    while (position < line->length && isspace((unsigned char)line->text[position])) {
        position++;
    }
    return position;
}

bool output_line_has_boundary(const OutputLine *line, size_t first, size_t last) {
    for (size_t i = first; i <= last && i < line->length; i++) {
        if (line->starts_write[i]) {
            return true;
        }
    }
    return false;
}

bool output_line_is_pieced(const OutputLine *line, size_t start, size_t end) {
    return end - start < PIPE_BUF && output_line_has_boundary(line, start + 1, end - 1);
}

bool output_line_ends_write(const OutputLine *line, size_t end) {
    size_t next = output_line_skip_spaces(line, end);
    return next == line->length || output_line_has_boundary(line, end, next);
}

bool output_line_is_one_write(const OutputLine *line, size_t start, size_t end) {
    size_t first = start;
    while (first > 0 && line->text[first - 1] == ' ') {
        first--;
    }
    return output_line_has_boundary(line, first, start) && output_line_ends_write(line, end) &&
           !output_line_is_pieced(line, start, end);
}
