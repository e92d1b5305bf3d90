#include "model/telemetry/input/resolver.h"

#include "common/base/hash.h"
#include "common/base/text.h"

#include <math.h>
#include <string.h>

enum { MAX_KEYS = 32 };

static const char default_node_name[] = "node";

typedef struct {
    char text[CATALOG_MAX_NAME + 2]; // one byte over the limit, for the catalog to refuse
} KeyText;

// What a point's keys add to its names.
typedef struct {
    KeyText node;         // "r1/b2", from the keys that were found
    KeyText found_suffix; // ".r1.b2", for a metric that has a node without them
    KeyText suffix;       // of the declared keys alone
    uint64_t other_tags;  // a hash
    int other_tag;        // the source of one of them, or -1
    int row_node;         // -1 until it is needed
} PointNames;

static void append(KeyText *name, const char *separator, const char *part) {
    size_t length = strlen(name->text);
    snprintf(name->text + length, sizeof name->text - length, "%s%s", separator, part);
}

static bool has_plain_feature(const Catalog *catalog, const Point *point) {
    for (int i = 0; i < point->count; i++) {
        if (catalog->sources[point->cells[i].source].column > LABEL_COLUMN) {
            return true;
        }
    }
    return false;
}

static bool is_key_cell(Catalog *catalog, const Point *point, const PointCell *cell) {
    MetricSource *source = &catalog->sources[cell->source];
    // No survey has seen this tag, and it is safer to keep its series apart.
    if (source->key == KEY_UNDECIDED && cell->text) {
        source->key = point->has_tags && !has_plain_feature(catalog, point) ? KEY_FOUND : KEY_NO;
    }
    return source->key >= KEY_FOUND && (cell->text || !point->has_tags);
}

// In the order of the keys' names, so that the order of columns does not matter.
static int sort_keys(Catalog *catalog, const Point *point, const PointCell **keys,
                     PointNames *names) {
    char *const *metrics = catalog->metrics.items;
    int count = 0;
    for (const PointCell *cell = point->cells; cell < point->cells + point->count; cell++) {
        if (is_key_cell(catalog, point, cell) && count < MAX_KEYS) {
            int at = count++;
            for (; at > 0 && strcmp(metrics[keys[at - 1]->source], metrics[cell->source]) > 0;
                 at--) {
                keys[at] = keys[at - 1];
            }
            keys[at] = cell;
        } else if (cell->text || catalog->sources[cell->source].kind == SOURCE_IDENTIFIER) {
            names->other_tags += cell->text
                                     ? hash_text(cell->source, cell->text)
                                     : hash_bytes(cell->source, &cell->value, sizeof cell->value);
            names->other_tag = names->other_tag < 0 ? cell->source : names->other_tag;
        }
    }
    return count;
}

static void name_point(Catalog *catalog, const Point *point, PointNames *names) {
    names->node.text[0] = names->found_suffix.text[0] = names->suffix.text[0] = '\0';
    names->other_tags = 0;
    names->other_tag = names->row_node = -1;
    const PointCell *keys[MAX_KEYS];
    int count = sort_keys(catalog, point, keys, names);
    for (int i = 0; i < count; i++) {
        char number[32];
        const char *value = keys[i]->text;
        if (!value) {
            snprintf(number, sizeof number, "%.15g", keys[i]->value);
            value = number;
        }
        append(&names->found_suffix, ".", value);
        if (catalog->sources[keys[i]->source].key == KEY_DECLARED) {
            append(&names->suffix, ".", value);
        } else if (!point->node && !point->has_tags) {
            append(&names->node, *names->node.text ? "/" : "", value);
        }
    }
}

static bool find_column(Catalog *catalog, MetricSource *source, const char *suffix, int *column,
                        Error *error) {
    if (source->column == LABEL_COLUMN || (!*suffix && source->column >= 0)) {
        *column = source->column;
        return true;
    }
    KeyText name;
    name.text[0] = '\0';
    append(&name, source->feature, suffix);
    bool ok = catalog_keyed_feature(catalog, name.text, column, error);
    source->column = ok && !*suffix ? *column : source->column;
    return ok;
}

static bool find_node(Catalog *catalog, const Point *point, PointNames *names, Error *error) {
    const char *name = point->node ? point->node : names->node.text;
    return names->row_node >= 0 ||
           catalog_node(catalog, *name ? name : default_node_name, &names->row_node, error);
}

// Without times, each row that concerns a node is that node's next step.
static void count_row(Catalog *catalog, const Point *point, SensorSample *sample) {
    NodeMemory *memory = &catalog->memories[sample->node];
    if (memory->row_id != catalog->row_id) {
        if (memory->row_id < catalog->first_row_id) {
            memory->opening = catalog->row_id;
        }
        memory->row_id = catalog->row_id;
        memory->rows++;
    }
    sample->time = (double)memory->rows;
    sample->first = point->file > 0 && memory->opening == catalog->row_id;
}

static bool check_origin(Catalog *catalog, const PointNames *names, const SensorSample *sample,
                         Error *error) {
    OriginMemory *last =
        &catalog_memory(catalog, sample->node, sample->column)->origins[sample->column];
    double gap = sample->time - last->time;
    if (last->tags != names->other_tags && fabs(gap) <= last->gap / 4 && names->other_tag >= 0) {
        return error_usage(error,
                           "a second series of \"%s\" has appeared, which a column such as \"%s\" "
                           "tells apart; name that in data.node or data.metric",
                           catalog->features.items[sample->column],
                           catalog->metrics.items[names->other_tag]);
    }
    // The shorter of two gaps, so that an outage does not pass for the spacing.
    double spacing = last->gap > 0 ? fmin(gap, 2 * last->gap) : gap;
    *last = (OriginMemory){sample->time, last->time != 0 ? fmax(spacing, 0) : 0, names->other_tags};
    return true;
}

static bool take_cell(Resolver *resolver, const Point *point, const PointCell *cell,
                      PointNames *names, Error *error) {
    Catalog *catalog = resolver->catalog;
    MetricSource *source = &catalog->sources[cell->source];
    bool keys_name_node = *names->node.text && source->node < 0;
    const char *suffix = keys_name_node ? names->suffix.text : names->found_suffix.text;
    int column = -1;
    if (!isnan(cell->value) && !find_column(catalog, source, suffix, &column, error)) {
        return false;
    }
    if (column < 0 && catalog->timing == TIMING_CLOCK) {
        return true;
    }
    if (source->node < 0 && !find_node(catalog, point, names, error)) {
        return false;
    }
    SensorSample sample = {.time = point->time,
                           .value = cell->value,
                           .node = source->node < 0 ? names->row_node : source->node,
                           .column = (int16_t)column};
    if (catalog->timing != TIMING_CLOCK) {
        count_row(catalog, point, &sample);
    }
    if (column < 0) {
        return true;
    }
    if (resolver->unsurveyed && !check_origin(catalog, names, &sample, error)) {
        return false;
    }
    source->is_watched = true;
    catalog->said_to_count[column] |= source->is_counter;
    resolver->on_sample(resolver->context, &sample);
    return true;
}

bool resolver_take(Resolver *resolver, const Point *point, Error *error) {
    Catalog *catalog = resolver->catalog;
    catalog->row_id++;
    if (!resolver->started || point->file != resolver->file) {
        catalog->first_row_id = catalog->row_id;
    }
    resolver->started = true;
    resolver->file = point->file;
    PointNames names;
    name_point(catalog, point, &names);
    for (const PointCell *cell = point->cells; cell < point->cells + point->count; cell++) {
        const MetricSource *source = &catalog->sources[cell->source];
        if (!cell->text && source->kind == SOURCE_METRIC && !is_key_cell(catalog, point, cell) &&
            !take_cell(resolver, point, cell, &names, error)) {
            return false;
        }
    }
    return true;
}
