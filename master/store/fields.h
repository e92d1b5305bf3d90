// The columns that hold parameters and metrics. They are added as their names turn up, since a
// command may report anything, and are never removed, so that objectives can change.
#pragma once

#include "common/table/database.h"

typedef enum {
    FIELD_PARAMETER,
    FIELD_METRIC,
    FIELD_CURVE,
    FIELD_CONFIRMATION,
    FIELD_KINDS
} FieldKind;

typedef struct {
    int id; // its column is f<id>
    char *name;
} StoreField;

typedef struct {
    StoreField *items;
    int count;
    size_t capacity;
} FieldList;

typedef struct {
    FieldList of[FIELD_KINDS];
} Fields;

void fields_load(Fields *fields, Database *database);
void fields_free(Fields *fields);

// 0 if there is no such field.
int fields_id(const FieldList *list, const char *name);
// Adds the field, with this SQL type, unless it is there. Returns whether it did.
bool fields_add(Fields *fields, Database *database, FieldKind kind, const char *name,
                const char *type);

// ", f3, f4", to continue a list of columns. The caller frees it.
ALLOCATES char *fields_columns(const FieldList *list);
