// Writes the elements of an SVG picture to a stream. Lengths are pixels, and text stays text.
// Each `attributes` is markup from the caller, such as `class="frame"`, and may be empty.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Starts a picture with a white background and a style sheet.
void svg_begin(FILE *out, double width, double height, const char *style);
void svg_end(FILE *out);

void svg_text(FILE *out, double x, double y, const char *attributes, const char *text);
void svg_rectangle(FILE *out, double x, double y, double width, double height,
                   const char *attributes);
void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *attributes);
// An S-shaped curve that leaves and arrives horizontally.
void svg_curve(FILE *out, double x1, double y1, double x2, double y2, const char *attributes);

// The elements between the two share a tooltip.
void svg_begin_group(FILE *out, const char *tooltip);
void svg_end_group(FILE *out);

// A line through any number of points.
void svg_begin_path(FILE *out, const char *attributes);
// A point that is not `joined` to the one before starts a new piece.
void svg_path_point(FILE *out, double x, double y, bool joined);
void svg_end_path(FILE *out);
