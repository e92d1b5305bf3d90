#include "master/store/fields.h"

#include "common/base/text.h"

#include <stdlib.h>

static const char *const kind_names[] = {"parameter", "metric", "curve", "confirmation", NULL};
static const char *const kind_tables[] = {"_trials", "_trials", "_steps", "_confirmations"};

static void append(FieldList *list, int id, const char *name) {
    list->items = memory_reserve(list->items, &list->capacity, list->count + 1, sizeof(StoreField));
    list->items[list->count++] = (StoreField){id, text_copy(name)};
}

void fields_load(Fields *fields, Database *database) {
    *fields = (Fields){0};
    sqlite3_stmt *rows =
        database_prepare(database, "SELECT field, kind, name FROM _fields ORDER BY field", NULL);
    while (database_step(database, rows)) {
        int kind = text_find(kind_names, column_text(rows, 1));
        if (kind >= 0) {
            append(&fields->of[kind], sqlite3_column_int(rows, 0), column_text(rows, 2));
        }
    }
}

void fields_free(Fields *fields) {
    for (int kind = 0; kind < FIELD_KINDS; kind++) {
        for (int i = 0; i < fields->of[kind].count; i++) {
            free(fields->of[kind].items[i].name);
        }
        free(fields->of[kind].items);
    }
}

int fields_id(const FieldList *list, const char *name) {
    for (int i = 0; i < list->count; i++) {
        if (text_equal(list->items[i].name, name)) {
            return list->items[i].id;
        }
    }
    return 0;
}

bool fields_add(Fields *fields, Database *database, FieldKind kind, const char *name,
                const char *type) {
    if (fields_id(&fields->of[kind], name)) {
        return false;
    }
    int id = 1;
    for (int other = 0; other < FIELD_KINDS; other++) {
        id += fields->of[other].count;
    }
    char *sql = memory_check(
        sqlite3_mprintf("INSERT INTO _fields VALUES (%d, %Q, %Q); ALTER TABLE %s ADD COLUMN f%d %s",
                        id, kind_names[kind], name, kind_tables[kind], id, type));
    database_run(database, sql);
    sqlite3_free(sql);
    append(&fields->of[kind], id, name);
    return true;
}

char *fields_columns(const FieldList *list) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    for (int i = 0; i < list->count; i++) {
        fprintf(out, ", f%d", list->items[i].id);
    }
    fclose(out);
    return text;
}
