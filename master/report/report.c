#include "master/report/report.h"

#include "common/base/clock.h"
#include "common/base/json.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "master/report/page_data.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const char report_page[], report_style[];
extern const char report_scales_script[], report_figure_script[], report_search_script[];
extern const char report_charts_script[], report_comparison_script[], report_tables_script[];
extern const char report_page_script[];

enum { PAGE_BYTES = 6000000 };

// A large store is read for at most this share of the time, since its master spools meanwhile.
static const double WATCH_SHARE = 0.1;
static const double WATCH_SECONDS = 2;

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
    const cJSON *searches = json_get(data, "searches");
    if (text_starts_with(slot, "{{name}}")) {
        text_write_markup(out, cJSON_GetStringValue(json_get(searches->child, "name")));
    } else if (text_starts_with(slot, "{{summary}}")) {
        for (const cJSON *search = searches->child; search; search = search->next) {
            text_write_markup(out, cJSON_GetStringValue(json_get(search, "summary")));
        }
    } else if (text_starts_with(slot, "{{style}}")) {
        fputs(report_style, out);
    } else if (text_starts_with(slot, "{{data}}")) {
        write_data(out, data);
    } else {
        fprintf(out, "%s%s%s%s%s%s%s", report_scales_script, report_figure_script,
                report_search_script, report_charts_script, report_comparison_script,
                report_tables_script, report_page_script);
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

// A search that ran out of its allocation is likely to go on in the next.
static bool goes_on(const Results *results) {
    const StoredRun *run = results_latest_run(results);
    return run->state == RUN_LIVE || run->state == RUN_SILENT ||
           text_equal(run->reason, "allocation");
}

static bool write_once(const ReportRequest *request, bool *watched, Error *error) {
    cJSON *data = cJSON_CreateObject();
    cJSON_AddStringToObject(data, "version", WFHPS_VERSION);
    cJSON_AddStringToObject(data, "written", clock_format_time(clock_wall()).text);
    cJSON *searches = cJSON_AddArrayToObject(data, "searches");
    bool ok = true;
    *watched = false;
    for (int i = 0; ok && i < request->store_count; i++) {
        Results *results = results_open(request->stores[i], error);
        cJSON *search = results ? page_data_gather(results, request->write_command,
                                                   PAGE_BYTES / request->store_count, error)
                                : NULL;
        ok = cJSON_AddItemToArray(searches, search);
        *watched |= ok && request->watches && goes_on(results);
        results_close(results);
    }
    cJSON_AddBoolToObject(data, "watched", *watched);
    FileDraft draft;
    ok = ok && file_begin(&draft, request->path, error);
    if (ok) {
        write_page(draft.stream, data);
    }
    cJSON_Delete(data);
    return ok && file_commit(&draft, error);
}

bool report_write(const ReportRequest *request, Error *error) {
    for (bool watched = true, is_first = true; watched; is_first = false) {
        double start = clock_monotonic();
        if (!write_once(request, &watched, error)) {
            return false;
        }
        if (watched && is_first) {
            log_note("Open %s in a browser. It stays current until the search ends.",
                     request->path);
        }
        if (watched) {
            clock_sleep(fmax(WATCH_SECONDS, (clock_monotonic() - start) / WATCH_SHARE));
        }
    }
    return true;
}
