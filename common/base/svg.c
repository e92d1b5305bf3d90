#include "common/base/svg.h"

#include "common/base/text.h"

void svg_begin(FILE *out, double width, double height, const char *style) {
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" "
            "viewBox=\"0 0 %.0f %.0f\">\n<style>%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            width, height, width, height, style);
}

void svg_end(FILE *out) {
    fputs("</svg>\n", out);
}

static void open_tag(FILE *out, const char *name, const char *attributes) {
    fprintf(out, "<%s %s%s", name, attributes, *attributes ? " " : "");
}

void svg_text(FILE *out, double x, double y, const char *attributes, const char *text) {
    open_tag(out, "text", attributes);
    fprintf(out, "x=\"%.0f\" y=\"%.0f\">", x, y);
    text_write_markup(out, text);
    fputs("</text>\n", out);
}

void svg_rectangle(FILE *out, double x, double y, double width, double height,
                   const char *attributes) {
    open_tag(out, "rect", attributes);
    fprintf(out, "x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>\n", x, y, width, height);
}

void svg_line(FILE *out, double x1, double y1, double x2, double y2, const char *attributes) {
    svg_begin_path(out, attributes);
    svg_path_point(out, x1, y1, false);
    svg_path_point(out, x2, y2, true);
    svg_end_path(out);
}

void svg_curve(FILE *out, double x1, double y1, double x2, double y2, const char *attributes) {
    double bend = (x1 + x2) / 2;
    svg_begin_path(out, attributes);
    fprintf(out, "M%.0f %.0fC%.0f %.0f %.0f %.0f %.0f %.0f", x1, y1, bend, y1, bend, y2, x2, y2);
    svg_end_path(out);
}

void svg_begin_group(FILE *out, const char *tooltip) {
    fputs("<g><title>", out);
    text_write_markup(out, tooltip);
    fputs("</title>", out);
}

void svg_end_group(FILE *out) {
    fputs("</g>\n", out);
}

void svg_begin_path(FILE *out, const char *attributes) {
    open_tag(out, "path", attributes);
    fputs("d=\"", out);
}

void svg_path_point(FILE *out, double x, double y, bool joined) {
    fprintf(out, "%c%.1f %.1f", joined ? 'L' : 'M', x, y);
}

void svg_end_path(FILE *out) {
    fputs("\"/>\n", out);
}
