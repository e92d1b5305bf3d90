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
        int column = 0;
        if (catalog_is_label(catalog, feature->valuestring)) {
            return error_usage(error, "data.features: \"%s\" is the label", feature->valuestring);
        }
        if (!catalog_feature(catalog, feature->valuestring, &column, error)) {
            return false;
        }
    }
    catalog->closed = catalog->features.count > 1;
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
    names_free(&catalog->nodes);
    names_free(&catalog->features);
    names_free(&catalog->metrics);
    free(catalog->sources);
    free(catalog->row_counters);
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
    catalog->row_counters = memory_reserve(catalog->row_counters, &catalog->row_counter_capacity,
                                           *node + 1, sizeof *catalog->row_counters);
    catalog->row_counters[*node] = (RowCounter){0};
    return true;
}

bool catalog_is_label(const Catalog *catalog, const char *name) {
    if (catalog->data.label) {
        return table_same_name(name, catalog->data.label);
    }
    return table_same_name(name, "anomaly") || table_same_name(name, "label") ||
           table_same_name(name, "is_anomaly");
}

static int find_feature(const Catalog *catalog, const char *name) {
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

bool catalog_feature(Catalog *catalog, const char *name, int *column, Error *error) {
    *column = find_feature(catalog, name);
    if (*column >= 0 || catalog->closed) {
        return true;
    }
    if (!check_room(name, catalog->features.count - 1, CATALOG_MAX_FEATURES,
                    "features; choose some in data.features, or set data.node_pattern if their "
                    "names hold the node",
                    error) ||
        !check_product(catalog->nodes.count, catalog->features.count, error)) {
        return false;
    }
    *column = names_add(&catalog->features, name);
    return true;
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
    if (ok && rest) {
        // One of the two marks that stood around the node is enough.
        const char *after = text + matches[0].rm_eo;
        *rest = text_format("%.*s%s", (int)matches[0].rm_so, text, after + strspn(after, "._/:"));
    }
    return ok;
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
    added.column = find_feature(catalog, added.feature);
    if (added.column < 0 && catalog->closed) {
        free(added.feature);
        added.feature = NULL;
    }
    *source = names_add(&catalog->metrics, metric);
    catalog->sources = memory_reserve(catalog->sources, &catalog->source_capacity, *source + 1,
                                      sizeof *catalog->sources);
    catalog->sources[*source] = added;
    return true;
}

void catalog_restart_clock(Catalog *catalog) {
    catalog->timing = TIMING_UNKNOWN;
    for (int node = 0; node < catalog->nodes.count; node++) {
        catalog->row_counters[node].rows = 0;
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
