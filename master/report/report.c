#include "master/report/report.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "master/report/page_data.h"

#include <stdlib.h>
#include <string.h>

extern const char report_page[], report_style[];
extern const char report_plot_script[], report_charts_script[], report_page_script[];

// Inside a script element only "<" could end the data.
static void write_data(FILE *out, const cJSON *data) {
    char *text = json_print(data);
    for (const char *at = text; *at; at++) {
        if (*at == '<') {
            fputs("\\u003c", out);
        } else {
            fputc(*at, out);
        }
    }
    free(text);
}

static void write_slot(FILE *out, const char *slot, const cJSON *data) {
    if (text_starts_with(slot, "{{name}}")) {
        text_write_markup(out, cJSON_GetStringValue(json_get(data, "name")));
    } else if (text_starts_with(slot, "{{summary}}")) {
        text_write_markup(out, cJSON_GetStringValue(json_get(data, "summary")));
    } else if (text_starts_with(slot, "{{style}}")) {
        fputs(report_style, out);
    } else if (text_starts_with(slot, "{{data}}")) {
        write_data(out, data);
    } else {
        fprintf(out, "%s%s%s", report_plot_script, report_charts_script, report_page_script);
    }
}

static void write_page(FILE *out, const cJSON *data) {
    const char *rest = report_page;
    for (const char *slot; (slot = strstr(rest, "{{")); rest = strstr(slot, "}}") + 2) {
        fwrite(rest, 1, slot - rest, out);
        write_slot(out, slot, data);
    }
    fputs(rest, out);
}

bool report_write(Results *results, const char *path, Error *error) {
    FileDraft draft;
    if (!results_begin_output(results, &draft, path, error)) {
        return false;
    }
    cJSON *data = page_data_gather(results, error);
    if (!data) {
        file_abandon(&draft);
        return false;
    }
    write_page(draft.stream, data);
    cJSON_Delete(data);
    return file_commit(&draft, error);
}
