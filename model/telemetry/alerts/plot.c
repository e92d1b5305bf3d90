#include "model/telemetry/alerts/plot.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/svg.h"
#include "common/base/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_FEATURE_PANELS = 6,
    TIME_TICKS = 4, // the labels of more would overlap
    // In pixels.
    LEFT = 70,
    PLOT_WIDTH = 900,
    RIGHT = 20,
    TOP = 64,
    PANEL_HEIGHT = 100,
    PANEL_PITCH = 130,
};

static const char style[] = "text{font:12px sans-serif;fill:#333}"
                            ".title{font-size:16px;font-weight:bold}"
                            ".name{font-weight:bold}"
                            ".frame{fill:none;stroke:#bbb}"
                            ".signal{fill:none;stroke:#1b4f8a}"
                            ".reconstruction{fill:none;stroke:#e08214}"
                            ".threshold{fill:none;stroke:#777;stroke-dasharray:3 2}"
                            ".gap{stroke:#999;stroke-dasharray:1 3}"
                            ".alert{fill:#d7191c;opacity:.2}";

void plot_free(Plot *plot) {
    for (int node = 0; node < plot->count; node++) {
        plot_buffer_free(&plot->buffers[node]);
    }
    free(plot->buffers);
}

void plot_add(Plot *plot, const Monitor *monitor, const ScoredRows *rows) {
    if (plot->node && !text_equal(plot->node, monitor->catalog->nodes.items[rows->node])) {
        return;
    }
    for (; plot->count <= rows->node; plot->count++) {
        plot->buffers = memory_resize(plot->buffers, plot->count + 1, sizeof *plot->buffers);
        plot->buffers[plot->count] = (PlotBuffer){0};
    }
    plot_buffer_add(&plot->buffers[rows->node], monitor->settings, rows);
}

typedef struct {
    FILE *out;
    const PlotBuffer *plot_buffer;
    int top;
    double low, high;
    bool pen_down;
} Panel;

static double x_of(const PlotBuffer *plot_buffer, double point) {
    return LEFT + PLOT_WIDTH * point / plot_buffer->count;
}

typedef struct {
    char text[32];
} ClassAttribute;

static ClassAttribute class_attribute(const char *class) {
    ClassAttribute attribute;
    snprintf(attribute.text, sizeof attribute.text, "class=\"%s\"", class);
    return attribute;
}

static void begin_line(Panel *panel, const char *class) {
    svg_begin_path(panel->out, class_attribute(class).text);
    panel->pen_down = false;
}

// The line breaks at NaN, and where it leaves the panel.
static void line_to(Panel *panel, int point, double value) {
    bool visible = value >= panel->low && value <= panel->high;
    if (visible) {
        double y = panel->top + PANEL_HEIGHT * (panel->high - value) / (panel->high - panel->low);
        svg_path_point(panel->out, x_of(panel->plot_buffer, point + 0.5), y, panel->pen_down);
    }
    panel->pen_down = visible;
}

static void end_line(Panel *panel) {
    svg_end_path(panel->out);
}

static void draw_marks(const Panel *panel) {
    const PlotBuffer *plot_buffer = panel->plot_buffer;
    for (int point = 1; point < plot_buffer->count; point++) {
        if (plot_buffer->points[point].after_gap) {
            double x = x_of(plot_buffer, point);
            svg_line(panel->out, x, panel->top, x, panel->top + PANEL_HEIGHT, "class=\"gap\"");
        }
    }
    for (int point = 0; point < plot_buffer->count; point++) {
        int first = point;
        while (point < plot_buffer->count && score_alerts(plot_buffer->points[point].score)) {
            point++;
        }
        if (point > first) {
            double x = x_of(plot_buffer, first);
            svg_rectangle(panel->out, x, panel->top, fmax(2, x_of(plot_buffer, point) - x),
                          PANEL_HEIGHT, "class=\"alert\"");
        }
    }
}

static void draw_frame(const Panel *panel, const char *name) {
    FILE *out = panel->out;
    draw_marks(panel);
    svg_rectangle(out, LEFT, panel->top, PLOT_WIDTH, PANEL_HEIGHT, "class=\"frame\"");
    svg_text(out, LEFT, panel->top - 6, "class=\"name\"", name);
    for (int end = 0; end < 2; end++) {
        char *label = text_format("%.4g", end ? panel->low : panel->high);
        svg_text(out, LEFT - 6, panel->top + (end ? PANEL_HEIGHT : 10), "text-anchor=\"end\"",
                 label);
        free(label);
    }
}

static void draw_scores(FILE *out, const PlotBuffer *plot_buffer) {
    Panel panel = {.out = out,
                   .plot_buffer = plot_buffer,
                   .top = TOP,
                   .high = 1.1 * fmaxf(plot_buffer->peak, 1)};
    draw_frame(&panel, "score");
    begin_line(&panel, "threshold");
    line_to(&panel, 0, 1);
    line_to(&panel, plot_buffer->count - 1, 1);
    end_line(&panel);
    begin_line(&panel, "signal");
    for (int point = 0; point < plot_buffer->count; point++) {
        line_to(&panel, point, plot_buffer->points[point].score);
    }
    end_line(&panel);
}

static void draw_feature(FILE *out, const PlotBuffer *plot_buffer, int column, const char *name,
                         int top) {
    const PlotBufferValue *values = plot_buffer->values[column];
    Panel panel = {
        .out = out, .plot_buffer = plot_buffer, .top = top, .low = INFINITY, .high = -INFINITY};
    for (int point = 0; point < plot_buffer->count; point++) {
        // With the band in view, errors that mean nothing do not fill the panel.
        const PlotBufferValue *value = &values[point];
        double below = (value->reconstruction - value->tolerance) / value->scored;
        double above = (value->reconstruction + value->tolerance) / value->scored;
        panel.low = fmin(panel.low, fmin(value->low, below));
        panel.high = fmax(panel.high, fmax(value->high, above));
    }
    double room =
        panel.high > panel.low ? (panel.high - panel.low) / 8 : fmax(fabs(panel.low) / 8, 1);
    panel.low -= room;
    panel.high += room;
    draw_frame(&panel, name);
    for (int side = -1; side <= 1; side++) {
        begin_line(&panel, side == 0 ? "reconstruction" : "threshold");
        for (int point = 0; point < plot_buffer->count; point++) {
            const PlotBufferValue *value = &values[point];
            line_to(&panel, point,
                    (value->reconstruction + (float)side * value->tolerance) / value->scored);
        }
        end_line(&panel);
    }
    begin_line(&panel, "signal");
    for (int point = 0; point < plot_buffer->count; point++) {
        line_to(&panel, point, values[point].low);
        if (values[point].high > values[point].low) {
            line_to(&panel, point, values[point].high);
        }
    }
    end_line(&panel);
}

static bool has_values(const PlotBuffer *plot_buffer, int column) {
    for (int point = 0; point < plot_buffer->count; point++) {
        if (!isnan(plot_buffer->values[column][point].low)) {
            return true;
        }
    }
    return false;
}

// The features that did most to raise alerts, the strongest first.
static int choose_features(const PlotBuffer *plot_buffer, int *columns) {
    int count = 0;
    for (int column = LABEL_COLUMN + 1; column < plot_buffer->width; column++) {
        if (!has_values(plot_buffer, column)) {
            continue;
        }
        int at = count;
        for (; at > 0 && plot_buffer->evidence[columns[at - 1]] < plot_buffer->evidence[column];
             at--) {
            columns[at] = columns[at - 1];
        }
        columns[at] = column;
        count += count < MAX_FEATURE_PANELS;
    }
    return count;
}

static void draw_heading(FILE *out, const char *node) {
    static const char *const lines[] = {"signal", "reconstruction", "threshold"};
    svg_text(out, LEFT, 26, "class=\"title\"", node);
    int x = LEFT + PLOT_WIDTH - 440;
    for (int i = 0; i < COUNT_OF(lines); i++, x += 125) {
        svg_line(out, x, 46, x + 20, 46, class_attribute(lines[i]).text);
        svg_text(out, x + 25, 50, "", lines[i]);
    }
    svg_rectangle(out, x, 40, 20, 12, "class=\"alert\"");
    svg_text(out, x + 25, 50, "", "alert");
}

static void draw_times(FILE *out, const PlotBuffer *plot_buffer, const Monitor *monitor, int y) {
    for (int tick = 0; tick < TIME_TICKS; tick++) {
        int point = (plot_buffer->count - 1) * tick / (TIME_TICKS - 1);
        const char *anchor =
            tick == TIME_TICKS - 1 ? "text-anchor=\"end\"" : "text-anchor=\"middle\"";
        double time = monitor_time(monitor, plot_buffer->points[point].step);
        ClockText clock = clock_format_time(time);
        char *label = monitor->catalog->timing == TIMING_CLOCK
                          ? text_format("%.10s %.8s UTC", clock.text, clock.text + 11)
                          : text_format("row %.0f", time);
        svg_text(out, x_of(plot_buffer, point + 0.5), y, tick == 0 ? "" : anchor, label);
        free(label);
    }
}

static void draw(FILE *out, const PlotBuffer *plot_buffer, const Monitor *monitor, int node) {
    int columns[MAX_FEATURE_PANELS + 1] = {0};
    int count = choose_features(plot_buffer, columns);
    int width = LEFT + PLOT_WIDTH + RIGHT;
    int height = TOP + (count + 1) * PANEL_PITCH;
    svg_begin(out, width, height, style);
    draw_heading(out, monitor->catalog->nodes.items[node]);
    draw_scores(out, plot_buffer);
    for (int i = 0; i < count; i++) {
        draw_feature(out, plot_buffer, columns[i], monitor->catalog->features.items[columns[i]],
                     TOP + (i + 1) * PANEL_PITCH);
    }
    draw_times(out, plot_buffer, monitor, height - 12);
    svg_end(out);
}

bool plot_write(const Plot *plot, const Monitor *monitor, const char *path, Error *error) {
    int chosen = -1;
    for (int node = 0; node < plot->count; node++) {
        const PlotBuffer *plot_buffer = &plot->buffers[node];
        if (plot_buffer->count > 0 &&
            (chosen < 0 || plot_buffer->peak > plot->buffers[chosen].peak)) {
            chosen = node;
        }
    }
    if (chosen < 0) {
        return error_fail(error, "%s: there are no rows of %s to plot", path,
                          plot->node ? plot->node : "any node");
    }
    FileDraft draft;
    if (!file_begin(&draft, path, error)) {
        return false;
    }
    draw(draft.stream, &plot->buffers[chosen], monitor, chosen);
    return file_commit(&draft, error);
}
