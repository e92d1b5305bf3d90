#include "common/experiment/schema.h"

#include "common/base/json.h"

#include <math.h>

static cJSON *schema_of_type(const char *type) {
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddStringToObject(schema, "type", type);
    return schema;
}

static cJSON *properties_of(const cJSON *schema) {
    return json_get(schema, "properties");
}

static void require(cJSON *schema, const char *key) {
    cJSON *required = json_get(schema, "required");
    cJSON_AddItemToArray(required ? required : cJSON_AddArrayToObject(schema, "required"),
                         cJSON_CreateString(key));
}

static cJSON *either(cJSON *first, cJSON *second) {
    cJSON *schema = cJSON_CreateObject();
    cJSON *options = cJSON_AddArrayToObject(schema, "anyOf");
    cJSON_AddItemToArray(options, first);
    cJSON_AddItemToArray(options, second);
    return schema;
}

static cJSON *number_schema(const Setting *setting) {
    cJSON *schema = schema_of_type(setting->type == SETTING_INT ? "integer" : "number");
    // Wider bounds stand for none.
    if (fabs(setting->low) < 1e100) {
        cJSON_AddNumberToObject(schema, "minimum", setting->low);
    }
    if (fabs(setting->high) < 1e100) {
        cJSON_AddNumberToObject(schema, "maximum", setting->high);
    }
    return schema;
}

static cJSON *text_schema(const Setting *setting) {
    cJSON *schema = schema_of_type("string");
    if (setting->choices) {
        cJSON *choices = cJSON_AddArrayToObject(schema, "enum");
        for (const char *const *choice = setting->choices; *choice; choice++) {
            cJSON_AddItemToArray(choices, cJSON_CreateString(*choice));
        }
    }
    return schema;
}

static cJSON *table_schema(const Setting *table);

static cJSON *item_schema(const Setting *setting) {
    switch (setting->type) {
    case SETTING_BOOL:
        return schema_of_type("boolean");
    case SETTING_INT:
    case SETTING_FLOAT:
        return number_schema(setting);
    case SETTING_DURATION:
        return either(number_schema(setting), schema_of_type("string"));
    case SETTING_OBJECT:
    case SETTING_OBJECTS:
        return setting->members ? table_schema(setting->members) : schema_of_type("object");
    case SETTING_ANY:
        return cJSON_CreateObject();
    default:
        return text_schema(setting);
    }
}

static cJSON *setting_schema(const Setting *setting) {
    cJSON *schema = item_schema(setting);
    if (setting_is_list(setting)) {
        cJSON *list = schema_of_type("array");
        cJSON_AddItemToObject(list, "items", item_schema(setting));
        schema = either(schema, list);
    }
    if (setting->help) {
        cJSON_AddStringToObject(schema, "description", setting->help);
    }
    return schema;
}

static cJSON *table_schema(const Setting *table) {
    cJSON *schema = schema_of_type("object");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    for (; table && table->name; table++) {
        cJSON_AddItemToObject(properties, table->name, setting_schema(table));
        if (table->flags & SETTING_REQUIRED) {
            require(schema, table->name);
        }
    }
    return schema;
}

// {"properties": {KEY: schema}}
static cJSON *with_property(const char *key, cJSON *schema) {
    cJSON *parent = cJSON_CreateObject();
    cJSON_AddItemToObject(cJSON_AddObjectToObject(parent, "properties"), key, schema);
    return parent;
}

// An object whose keys must be the given ones.
static cJSON *with_keys(cJSON *keys) {
    cJSON *schema = cJSON_CreateObject();
    cJSON_AddItemToObject(cJSON_AddObjectToObject(schema, "propertyNames"), "enum", keys);
    return schema;
}

static void restrict_names(cJSON *sections, const ModelType *type) {
    if (!type->takes_any_parameter) {
        cJSON *searchable = cJSON_CreateArray();
        for (const Setting *setting = type->settings; setting->name; setting++) {
            if (setting_is_searchable(setting)) {
                cJSON_AddItemToArray(searchable, cJSON_CreateString(setting->name));
            }
        }
        cJSON_AddItemToObject(sections, "space", with_keys(searchable));
    }
    if (type->metrics) {
        cJSON *metrics = cJSON_CreateArray();
        for (const char *const *metric = type->metrics; *metric; metric++) {
            cJSON_AddItemToArray(metrics, cJSON_CreateString(*metric));
        }
        cJSON_AddItemToArray(metrics, cJSON_CreateString("seconds"));
        cJSON_AddItemToObject(sections, "objectives", with_keys(cJSON_Duplicate(metrics, true)));
        cJSON_AddItemToObject(sections, "constraints", with_keys(metrics));
    }
}

// What the other sections may hold if model.type is this one.
static cJSON *model_rule(const ModelType *type) {
    cJSON *name = cJSON_CreateObject();
    cJSON_AddStringToObject(name, "const", type->name);
    cJSON *model = table_schema(type->settings);
    cJSON_AddItemToObject(properties_of(model), "type", cJSON_Duplicate(name, true));
    cJSON *data = table_schema(type->data);
    cJSON_AddItemToObject(properties_of(data), data_root_setting.name,
                          setting_schema(&data_root_setting));
    cJSON *then = with_property("model", model);
    cJSON_AddItemToObject(properties_of(then), "data", data);
    restrict_names(properties_of(then), type);

    cJSON *rule = cJSON_CreateObject();
    cJSON_AddItemToObject(rule, "if", with_property("model", with_property("type", name)));
    cJSON_AddItemToObject(rule, "then", then);
    return rule;
}

cJSON *experiment_schema(const ModelType *const *types) {
    cJSON *schema = memory_check(table_schema(experiment_settings));
    cJSON_AddStringToObject(schema, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(schema, "title", "wfhps experiment");
    cJSON *sections = properties_of(schema);
    json_set(sections, "search", table_schema(search_settings));
    json_set(json_get(sections, "space"), "additionalProperties", table_schema(parameter_settings));
    json_set(json_get(sections, "objectives"), "additionalProperties",
             setting_schema(&direction_setting));
    json_set(json_get(sections, "constraints"), "additionalProperties",
             table_schema(constraint_settings));

    cJSON *model = json_get(sections, "model");
    cJSON *type = cJSON_AddObjectToObject(cJSON_AddObjectToObject(model, "properties"), "type");
    cJSON *names = cJSON_AddArrayToObject(type, "enum");
    require(model, "type");
    cJSON *rules = cJSON_AddArrayToObject(schema, "allOf");
    for (; *types; types++) {
        cJSON_AddItemToArray(names, cJSON_CreateString((*types)->name));
        cJSON_AddItemToArray(rules, model_rule(*types));
    }
    return schema;
}
