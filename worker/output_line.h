// A line of a program's standard output, with where each of the program's writes began in it.
#pragma once

#include "worker/protocol.h"

// Room for the longest report, wherever it starts in the first half.
enum { OUTPUT_LINE_SIZE = 2 * PROTOCOL_MAX_REPORT };

typedef struct {
    char text[OUTPUT_LINE_SIZE];
    bool starts_write[OUTPUT_LINE_SIZE];
    size_t length;
    // It came in one write with other lines, as from a buffer or through `tee`, so the program's
    // own writes cannot be told apart.
    bool merged;
} OutputLine;

// Copies the line without a terminal's escape sequences: colours, cursor moves and titles.
void output_line_strip(const OutputLine *line, OutputLine *plain);

// The first position from `position` on that holds no white space.
size_t output_line_skip_spaces(const OutputLine *line, size_t position);
// Whether a write starts at any position from `first` to `last`.
bool output_line_has_boundary(const OutputLine *line, size_t first, size_t last);
// Whether the bytes from `start` up to `end` came in more writes than their size explains.
bool output_line_is_pieced(const OutputLine *line, size_t start, size_t end);
// Whether only white space follows `end` in its write.
bool output_line_ends_write(const OutputLine *line, size_t end);
// Whether those bytes, with any white space around them, were one write.
bool output_line_is_one_write(const OutputLine *line, size_t start, size_t end);
