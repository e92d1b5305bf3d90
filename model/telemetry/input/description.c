#include "model/telemetry/input/description.h"

#include "common/base/text.h"
#include "model/telemetry/input/series.h"

#include <stdlib.h>

enum { MAX_NAMED = 1000 };

// A list that is written only if it gets an item.
typedef struct {
    FILE *out;
    const char *opening;
    int count;
} NameList;

static void list_add(NameList *list, const char *name, const char *remark) {
    if (list->count++ < MAX_NAMED) {
        // A name must not pass for a line of its own.
        char *shown = text_printable(*name ? name : "a column without a name");
        fprintf(list->out, "%s%s", list->count == 1 ? list->opening : ", ", shown);
        free(shown);
        if (remark) {
            fprintf(list->out, " (%s)", remark);
        }
    }
}

static void list_end(const NameList *list, const char *ending) {
    if (list->count > MAX_NAMED) {
        fprintf(list->out, " and %d more", list->count - MAX_NAMED);
    }
    fputs(list->count > 0 ? ending : "", list->out);
}

static void write_origins(FILE *out, const char *opening, const Names *origins) {
    NameList list = {out, opening, 0};
    for (int i = 0; i < origins->count; i++) {
        list_add(&list, origins->items[i], NULL);
    }
}

static void write_time_and_nodes(FILE *out, const Catalog *catalog, double bucket) {
    if (catalog->timing == TIMING_ROWS) {
        fputs("There is no time column, so each row is a step.", out);
    } else {
        fprintf(out, "A row covers %gs.", bucket);
        write_origins(out, " Time comes from ", &catalog->time_origins);
        fputs(catalog->time_origins.count > 0 ? "." : "", out);
    }
    write_origins(out, " Nodes come from ", &catalog->node_origins);
    fputs(catalog->node_origins.count > 0 ? "." : "", out);
    NameList keys = {out, " Series are told apart by ", 0};
    for (int source = 0; source < catalog->metrics.count; source++) {
        if (catalog->sources[source].key >= KEY_FOUND) {
            list_add(&keys, catalog->metrics.items[source], NULL);
        }
    }
    list_end(&keys, ".");
    bool one_node = keys.count + catalog->node_origins.count == 0 && catalog->nodes.count == 1 &&
                    catalog->metrics.count > 0;
    fputs(one_node ? " No column names a node, so there is one." : "", out);
}

char *describe_telemetry(Catalog *catalog, double bucket) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    int count = catalog->features.count - 1;
    fprintf(out, "Watching %d node%s by %d feature%s", catalog->nodes.count,
            catalog->nodes.count == 1 ? "" : "s", count, count == 1 ? "" : "s");
    NameList features = {out, ": ", 0};
    for (int column = LABEL_COLUMN + 1; column <= count; column++) {
        list_add(&features, catalog->features.items[column], NULL);
    }
    list_end(&features, "");
    fputs(".\n", out);
    write_time_and_nodes(out, catalog, bucket);
    NameList counters = {out, "\nCounters, read as rates: ", 0};
    for (int column = LABEL_COLUMN + 1; column <= count; column++) {
        if (catalog->readings[column] == READING_COUNTER) {
            list_add(&counters, catalog->features.items[column], NULL);
        }
    }
    list_end(&counters, ".");
    char *left_out = describe_left_out(catalog);
    fputs(left_out, out);
    free(left_out);
    fclose(out);
    return text;
}

static const char *reason_left_out(const Catalog *catalog, const MetricSource *source) {
    static const char *const reasons[] = {[SOURCE_TAG] = "a tag",
                                          [SOURCE_IDENTIFIER] = "an identifier",
                                          [SOURCE_BOOKKEEPING] = "bookkeeping"};
    if (source->kind >= SOURCE_TAG) {
        return reasons[source->kind];
    }
    if (source->column == LABEL_COLUMN) {
        return "the label";
    }
    if (source->kind == SOURCE_UNWANTED || source->has_numbers) {
        return catalog->data.features ? "not in data.features" : "not among the features";
    }
    return source->text_error ? "text" : "no values";
}

char *describe_left_out(Catalog *catalog) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream(&text, &length);
    NameList list = {out, "\nLeft out: ", 0};
    for (int i = 0; i < catalog->metrics.count; i++) {
        MetricSource *source = &catalog->sources[i];
        bool is_used =
            source->key >= KEY_FOUND || (source->is_watched && source->column != LABEL_COLUMN);
        if (!is_used && !source->is_reported) {
            list_add(&list, catalog->metrics.items[i], reason_left_out(catalog, source));
            source->is_reported = true;
        }
    }
    for (; catalog->keyed_reported < catalog->keyed.count; catalog->keyed_reported++) {
        const char *name = catalog->keyed.items[catalog->keyed_reported];
        if (catalog->keyed_columns[catalog->keyed_reported] < 0 &&
            names_find(&catalog->metrics, name) < 0) {
            list_add(&list, name, "not among the features");
        }
    }
    list_end(&list, ".");
    fclose(out);
    return text;
}
