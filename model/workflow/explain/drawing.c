#include "model/workflow/explain/drawing.h"

#include "common/base/svg.h"
#include "common/base/text.h"
#include "model/workflow/explain/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// In pixels.
enum { MARGIN = 16, HEADING = 52, BOX_HEIGHT = 20, ROW_HEIGHT = 26, GAP = 70, LETTER_WIDTH = 7 };

static const char legend[] = "Deeper orange: more important. Dark red outline: judged anomalous.";
static const char plain_outline[] = "#9aa0a6";
static const char flagged_outline[] = "#a50e0e";

typedef struct {
    char text[8];
} Colour;

typedef struct {
    char *label; // the job, and its top feature if it matters
    Colour fill;
    const char *outline;
    double outline_width;
} JobStyle;

// From grey, or white, to orange.
static Colour shade(int base, double importance) {
    static const int orange[] = {240, 120, 20};
    double share = fmin(1, fmax(0, importance));
    unsigned value = 0;
    for (int i = 0; i < COUNT_OF(orange); i++) {
        value = value << 8 | (unsigned)lround(base + share * (orange[i] - base));
    }
    Colour colour;
    snprintf(colour.text, sizeof colour.text, "#%06x", value);
    return colour;
}

static JobStyle *style_jobs(const Explanation *explanation) {
    const Dag *dag = explanation->dag;
    double greatest = 1.0 / dag->job_count;
    for (int job = 0; job < dag->job_count; job++) {
        greatest = fmax(greatest, explanation->jobs[job]);
    }
    JobStyle *styles = memory_new(dag->job_count, sizeof *styles);
    for (int job = 0; job < dag->job_count; job++) {
        double importance = explanation->jobs[job] / greatest;
        bool matters = importance >= 0.25;
        const char *feature =
            explanation->quantities->names[explanation_top_feature(explanation, job)];
        char *label =
            text_format("%s%s%s", dag->keys[job], matters ? ": " : "", matters ? feature : "");
        styles[job] = (JobStyle){
            .label = text_printable(label),
            .fill = shade(255, importance),
            .outline = explanation->flagged[job] ? flagged_outline : plain_outline,
            .outline_width = job == explanation->job ? 3 : 1 + explanation->flagged[job],
        };
        free(label);
    }
    return styles;
}

static void free_styles(JobStyle *styles, int count) {
    for (int job = 0; job < count; job++) {
        free(styles[job].label);
    }
    free(styles);
}

static bool shows_edge(const Explanation *explanation, int edge) {
    DagEdge ends = explanation->dag->edges[edge];
    return explanation->in_scope[ends.parent] && explanation->in_scope[ends.child];
}

static Colour edge_colour(const Explanation *explanation, int edge) {
    return shade(200, explanation->edges[edge]);
}

static double edge_width(const Explanation *explanation, int edge) {
    return 1 + 2 * explanation->edges[edge];
}

// Graphviz also expands backslashes and HTML's entities in a label.
static void write_dot_text(FILE *out, const char *text) {
    for (; *text; text++) {
        if (*text == '&') {
            fputs("&amp;", out);
        } else {
            fprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
        }
    }
}

void drawing_write_dot(const Explanation *explanation, const char *title, FILE *out) {
    const Dag *dag = explanation->dag;
    JobStyle *styles = style_jobs(explanation);
    char *heading = text_printable(title);
    fputs("digraph explanation {\n  rankdir=LR; labelloc=t; label=\"", out);
    write_dot_text(out, heading);
    fprintf(out, "\\n%s\";\n  node [shape=box, style=filled];\n", legend);
    for (int job = 0; job < dag->job_count; job++) {
        if (explanation->in_scope[job]) {
            fprintf(out, "  job%d [label=\"", job);
            write_dot_text(out, styles[job].label);
            fprintf(out, "\", fillcolor=\"%s\", color=\"%s\", penwidth=%g];\n",
                    styles[job].fill.text, styles[job].outline, styles[job].outline_width);
        }
    }
    for (int edge = 0; edge < dag->edge_count; edge++) {
        if (shows_edge(explanation, edge)) {
            fprintf(out, "  job%d -> job%d [color=\"%s\", penwidth=%.2f];\n",
                    dag->edges[edge].parent, dag->edges[edge].child,
                    edge_colour(explanation, edge).text, edge_width(explanation, edge));
        }
    }
    fputs("}\n", out);
    free(heading);
    free_styles(styles, dag->job_count);
}

typedef struct {
    const Explanation *explanation;
    JobStyle *styles;
    JobPosition *places;
    double *lefts; // of each column, and then of where one more would be
    double width, height;
} Picture;

static double text_width(const char *text) {
    return LETTER_WIDTH * (double)(strlen(text) + 2);
}

static Picture arrange(const Explanation *explanation) {
    int job_count = explanation->dag->job_count;
    Picture picture = {
        .explanation = explanation,
        .styles = style_jobs(explanation),
        .places = layout_place(explanation->dag, explanation->in_scope),
        .lefts = memory_new(job_count + 1, sizeof(double)),
    };
    for (int job = 0; job < job_count; job++) {
        if (explanation->in_scope[job]) {
            double *pitch = &picture.lefts[picture.places[job].column + 1];
            *pitch = fmax(*pitch, text_width(picture.styles[job].label) + GAP);
            picture.height = fmax(picture.height, (picture.places[job].row + 1) * ROW_HEIGHT);
        }
    }
    picture.lefts[0] = MARGIN;
    for (int column = 0; column < job_count; column++) {
        picture.lefts[column + 1] += picture.lefts[column];
    }
    picture.width = picture.lefts[job_count] - GAP + MARGIN;
    picture.height += HEADING + MARGIN;
    return picture;
}

typedef struct {
    double left, right, middle;
} Box;

static Box box_of(const Picture *picture, int job) {
    JobPosition place = picture->places[job];
    return (Box){picture->lefts[place.column], picture->lefts[place.column + 1] - GAP,
                 HEADING + (place.row + 0.5) * ROW_HEIGHT};
}

// The important ones come last, so that they lie on top.
static void write_svg_edges(const Picture *picture, FILE *out) {
    const Explanation *explanation = picture->explanation;
    const Dag *dag = explanation->dag;
    int *ranked = explanation_rank(explanation->edges, dag->edge_count);
    for (int i = dag->edge_count - 1; i >= 0; i--) {
        int edge = ranked[i];
        if (shows_edge(explanation, edge)) {
            Box from = box_of(picture, dag->edges[edge].parent);
            Box to = box_of(picture, dag->edges[edge].child);
            char *stroke =
                text_format("fill=\"none\" stroke=\"%s\" stroke-width=\"%.1f\"",
                            edge_colour(explanation, edge).text, edge_width(explanation, edge));
            svg_curve(out, from.right, from.middle, to.left, to.middle, stroke);
            free(stroke);
        }
    }
    free(ranked);
}

static void write_svg_job(const Picture *picture, int job, FILE *out) {
    Box box = box_of(picture, job);
    const JobStyle *style = &picture->styles[job];
    char *tooltip = text_format("importance %.3f", picture->explanation->jobs[job]);
    char *paint = text_format("rx=\"4\" fill=\"%s\" stroke=\"%s\" stroke-width=\"%g\"",
                              style->fill.text, style->outline, style->outline_width);
    svg_begin_group(out, tooltip);
    svg_rectangle(out, box.left, box.middle - BOX_HEIGHT / 2.0, box.right - box.left, BOX_HEIGHT,
                  paint);
    svg_text(out, box.left + LETTER_WIDTH, box.middle + 4, "", style->label);
    svg_end_group(out);
    free(tooltip);
    free(paint);
}

void drawing_write_svg(const Explanation *explanation, const char *title, FILE *out) {
    Picture picture = arrange(explanation);
    double width = fmax(picture.width, MARGIN + fmax(text_width(title), text_width(legend)));
    svg_begin(out, width, picture.height, "text{font:11.5px monospace}");
    svg_text(out, MARGIN, MARGIN + 4, "", title);
    svg_text(out, MARGIN, MARGIN + 22, "", legend);
    write_svg_edges(&picture, out);
    for (int job = 0; job < explanation->dag->job_count; job++) {
        if (explanation->in_scope[job]) {
            write_svg_job(&picture, job, out);
        }
    }
    svg_end(out);
    free_styles(picture.styles, explanation->dag->job_count);
    free(picture.places);
    free(picture.lefts);
}
