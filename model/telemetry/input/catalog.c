#include "model/telemetry/input/catalog.h"

#include "common/base/text.h"
#include "common/table/table.h"
#include "model/telemetry/input/series.h"

#include <stdlib.h>
#include <string.h>

static bool compile_pattern(Catalog *catalog, const char *pattern, Error *error) {
    regex_t *compiled = memory_new(1, sizeof *compiled);
    int status = regcomp(compiled, pattern, REG_EXTENDED);
    if (status != 0) {
        char reason[128];
        regerror(status, compiled, reason, sizeof reason);
        free(compiled);
        return error_usage(error, "data.node_pattern: %s", reason);
    }
    catalog->node_pattern = compiled;
    return true;
}

bool catalog_init(Catalog *catalog, const TelemetryData *data, Error *error) {
    *catalog = (Catalog){.data = *data};
    names_add(&catalog->features, "");
    const cJSON *feature = NULL;
    cJSON_ArrayForEach(feature, data->features) {
        if (catalog_is_label(catalog, feature->valuestring)) {
            return error_usage(error, "data.features: \"%s\" is the label", feature->valuestring);
        }
    }
    return !data->node_pattern || compile_pattern(catalog, data->node_pattern, error);
}

void catalog_free(Catalog *catalog) {
    if (catalog->node_pattern) {
        regfree(catalog->node_pattern);
        free(catalog->node_pattern);
    }
    for (int i = 0; i < catalog->metrics.count; i++) {
        free(catalog->sources[i].feature);
        free(catalog->sources[i].text_error);
    }
    for (int node = 0; node < catalog->nodes.count; node++) {
        free(catalog->memories[node].counters);
        free(catalog->memories[node].origins);
    }
    names_free(&catalog->nodes);
    names_free(&catalog->features);
    names_free(&catalog->metrics);
    names_free(&catalog->keyed);
    names_free(&catalog->time_origins);
    names_free(&catalog->node_origins);
    free(catalog->sources);
    free(catalog->keyed_columns);
    free(catalog->memories);
    *catalog = (Catalog){0};
}

static bool check_room(const char *name, int count, int limit, const char *what, Error *error) {
    if (strlen(name) > CATALOG_MAX_NAME) {
        return error_usage(error, "the name \"%.40s...\" is longer than the limit of %d bytes",
                           name, CATALOG_MAX_NAME);
    }
    return count < limit || error_usage(error, "more than the limit of %d %s", limit, what);
}

static bool check_product(long nodes, long features, Error *error) {
    return nodes * features <= CATALOG_MAX_METRICS ||
           error_usage(error, "more than the limit of %d features over all nodes",
                       CATALOG_MAX_METRICS);
}

bool catalog_node(Catalog *catalog, const char *name, int *node, Error *error) {
    *node = names_find(&catalog->nodes, name);
    if (*node >= 0) {
        return true;
    }
    if (!check_room(name, catalog->nodes.count, CATALOG_MAX_NODES, "nodes", error) ||
        !check_product(catalog->nodes.count + 1, catalog->features.count - 1, error)) {
        return false;
    }
    *node = names_add(&catalog->nodes, name);
    catalog->memories = memory_reserve(catalog->memories, &catalog->memory_capacity, *node + 1,
                                       sizeof *catalog->memories);
    catalog->memories[*node] = (NodeMemory){0};
    return true;
}

NodeMemory *catalog_memory(Catalog *catalog, int node, int column) {
    NodeMemory *memory = &catalog->memories[node];
    if (column >= memory->width) {
        memory->counters = memory_resize(memory->counters, column + 1, sizeof *memory->counters);
        memory->origins = memory_resize(memory->origins, column + 1, sizeof *memory->origins);
    }
    for (; memory->width <= column; memory->width++) {
        memory->counters[memory->width] = (CounterMemory){0};
        memory->origins[memory->width] = (OriginMemory){0};
    }
    return memory;
}

bool catalog_is_label(const Catalog *catalog, const char *name) {
    if (catalog->data.label) {
        return table_same_name(name, catalog->data.label);
    }
    return table_same_name(name, "anomaly") || table_same_name(name, "label") ||
           table_same_name(name, "is_anomaly");
}

int catalog_find_feature(const Catalog *catalog, const char *name) {
    if (catalog_is_label(catalog, name)) {
        return LABEL_COLUMN;
    }
    for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
        if (table_same_name(catalog->features.items[column], name)) {
            return column;
        }
    }
    return -1;
}

// Whether `part` is the whole name, or a stretch of it between dots.
static bool is_part_of(const char *part, const char *name) {
    size_t length = strlen(part);
    bool found = table_same_name(part, name);
    for (const char *at = name; !found && at; at = strchr(at, '.')) {
        at += *at == '.';
        found = strncasecmp(at, part, length) == 0 && (at[length] == '.' || at[length] == '\0');
    }
    return found;
}

static bool stands_for(const Catalog *catalog, const char *entry, const char *feature) {
    // An entry that is some metric's whole name means that metric, and its devices.
    int source = names_find(&catalog->metrics, entry);
    if (catalog->literal || (source >= 0 && names_find(&catalog->metrics, feature) >= 0)) {
        return table_same_name(entry, feature);
    }
    return is_part_of(entry, feature);
}

const char *catalog_listed(const Catalog *catalog, const cJSON *list, const char *feature) {
    const char *found = NULL;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, list) {
        if (table_same_name(entry->valuestring, feature)) {
            return entry->valuestring;
        }
        if (!found && stands_for(catalog, entry->valuestring, feature)) {
            found = entry->valuestring;
        }
    }
    return found;
}

const char *catalog_unmatched(const Catalog *catalog, const cJSON *list) {
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, list) {
        int column = catalog->features.count - 1;
        while (column > LABEL_COLUMN &&
               !stands_for(catalog, entry->valuestring, catalog->features.items[column])) {
            column--;
        }
        if (column == LABEL_COLUMN) {
            return entry->valuestring;
        }
    }
    return NULL;
}

static bool has_selection(const Catalog *catalog) {
    return cJSON_GetArraySize(catalog->data.features) > 0;
}

bool catalog_feature(Catalog *catalog, const char *name, int *column, Error *error) {
    *column = catalog_find_feature(catalog, name);
    const char *entry = catalog_listed(catalog, catalog->data.features, name);
    if (*column >= 0 || catalog->closed || (has_selection(catalog) && !entry)) {
        return true;
    }
    if (!check_room(name, catalog->features.count - 1, CATALOG_MAX_FEATURES,
                    "features; choose some in data.features, or set data.node_pattern if their "
                    "names hold the node",
                    error) ||
        !check_product(catalog->nodes.count, catalog->features.count, error)) {
        return false;
    }
    *column = names_add(&catalog->features, entry && table_same_name(entry, name) ? entry : name);
    return true;
}

bool catalog_keyed_feature(Catalog *catalog, const char *name, int *column, Error *error) {
    int number = names_find(&catalog->keyed, name);
    if (number < 0) {
        if (!check_room(name, catalog->keyed.count, CATALOG_MAX_METRICS, "series", error) ||
            !catalog_feature(catalog, name, column, error)) {
            return false;
        }
        number = names_add(&catalog->keyed, name);
        catalog->keyed_columns = memory_reserve(catalog->keyed_columns, &catalog->keyed_capacity,
                                                number + 1, sizeof *catalog->keyed_columns);
        catalog->keyed_columns[number] = *column;
    }
    *column = catalog->keyed_columns[number];
    return true;
}

void catalog_note_origin(Names *origins, const char *place, const char *name) {
    char *origin = name ? text_format("%s \"%s\"", place, name) : text_copy(place);
    names_intern(origins, origin);
    free(origin);
}

bool catalog_match_node(Catalog *catalog, const char *text, int *node, char **rest, Error *error) {
    regmatch_t matches[2];
    *node = -1;
    if (!catalog->node_pattern || regexec(catalog->node_pattern, text, 2, matches, 0) != 0) {
        return true;
    }
    regmatch_t group = matches[matches[1].rm_so >= 0];
    char *name = text_format("%.*s", (int)(group.rm_eo - group.rm_so), text + group.rm_so);
    bool ok = catalog_node(catalog, name, node, error);
    free(name);
    catalog_note_origin(&catalog->node_origins, "data.node_pattern", NULL);
    if (ok && rest) {
        // One of the two marks that stood around the node is enough.
        const char *after = text + matches[0].rm_eo;
        *rest = text_format("%.*s%s", (int)matches[0].rm_so, text, after + strspn(after, "._/:"));
    }
    return ok;
}

static bool has_device(const char *metric, const char *feature) {
    size_t length = strlen(metric);
    return strncasecmp(feature, metric, length) == 0 && feature[length] == '.';
}

// Whether the metric, or any device of it, may be watched.
static bool is_wanted(const Catalog *catalog, const char *metric) {
    bool wanted = false;
    if (catalog->closed) {
        for (int column = LABEL_COLUMN + 1; column < catalog->features.count; column++) {
            wanted = wanted || has_device(metric, catalog->features.items[column]);
        }
        return wanted;
    }
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, catalog->data.features) {
        wanted = wanted || has_device(metric, entry->valuestring);
    }
    return wanted || !has_selection(catalog) ||
           catalog_listed(catalog, catalog->data.features, metric);
}

bool catalog_source(Catalog *catalog, const char *metric, int *source, Error *error) {
    *source = names_find(&catalog->metrics, metric);
    if (*source >= 0) {
        return true;
    }
    MetricSource added = {0};
    if (!check_room(metric, catalog->metrics.count, CATALOG_MAX_METRICS, "metrics", error) ||
        !catalog_match_node(catalog, metric, &added.node, &added.feature, error)) {
        return false;
    }
    if (!added.feature) {
        added.feature = text_copy(metric);
    }
    added.column = catalog_find_feature(catalog, added.feature);
    added.has_numbers = added.column > LABEL_COLUMN;
    added.kind =
        added.column >= 0 || is_wanted(catalog, added.feature) ? SOURCE_METRIC : SOURCE_UNWANTED;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, catalog->data.metric) {
        added.key = table_same_name(entry->valuestring, metric) ? KEY_DECLARED : added.key;
    }
    *source = names_add(&catalog->metrics, metric);
    catalog->sources = memory_reserve(catalog->sources, &catalog->source_capacity, *source + 1,
                                      sizeof *catalog->sources);
    catalog->sources[*source] = added;
    return true;
}

static void copy_names(Names *copy, const Names *names) {
    for (int i = 0; i < names->count; i++) {
        names_intern(copy, names->items[i]);
    }
}

bool catalog_copy_sources(Catalog *copy, const Catalog *catalog, Error *error) {
    bool ok = catalog_init(copy, &catalog->data, error);
    copy->literal = catalog->literal;
    copy->timing = catalog->timing;
    copy_names(&copy->time_origins, &catalog->time_origins);
    copy_names(&copy->node_origins, &catalog->node_origins);
    for (int i = 0, number = 0; ok && i < catalog->metrics.count; i++) {
        ok = catalog_source(copy, catalog->metrics.items[i], &number, error);
        if (ok) {
            MetricSource *source = &copy->sources[number];
            MetricSource own = *source;
            *source = catalog->sources[i];
            source->feature = own.feature;
            source->node = own.node;
            source->column = own.column;
            source->text_error = source->text_error ? text_copy(source->text_error) : NULL;
        }
    }
    return ok;
}

void catalog_restart_clock(Catalog *catalog) {
    catalog->timing = TIMING_UNKNOWN;
    for (int node = 0; node < catalog->nodes.count; node++) {
        catalog->memories[node].rows = 0;
        catalog->memories[node].width = 0;
    }
}

// In step with table_same_name, which takes spaces, hyphens and underscores for each other.
static int compare_columns(const void *left, const void *right, void *names) {
    const char *a = ((char **)names)[*(const int *)left];
    const char *b = ((char **)names)[*(const int *)right];
    for (;; a++, b++) {
        a += strspn(a, " -_");
        b += strspn(b, " -_");
        int difference = strncasecmp(a, b, 1);
        if (difference != 0 || !*a) {
            return difference;
        }
    }
}

int *catalog_sorted_columns(const Catalog *catalog) {
    int count = catalog->features.count - 1;
    int *columns = memory_new(count, sizeof *columns);
    for (int i = 0; i < count; i++) {
        columns[i] = LABEL_COLUMN + 1 + i;
    }
    qsort_r(columns, count, sizeof *columns, compare_columns, catalog->features.items);
    return columns;
}
