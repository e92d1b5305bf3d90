#include "common/experiment/value_text.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>

// Moves the decimal point of the shortest spelling, so that the value stays exactly the same.
static char *without_exponent(const cJSON *number) {
    char *spelling = json_number_text(number);
    const char *exponent = strpbrk(spelling, "eE");
    if (!exponent) {
        return spelling;
    }
    const char *digit = spelling + (*spelling == '-');
    long point = (long)strspn(digit, "0123456789") + strtol(exponent + 1, NULL, 10);
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fputs(*spelling == '-' ? "-" : "", out);
    for (long place = point > 0 ? 0 : point - 1; digit < exponent || place <= point; place++) {
        digit += *digit == '.';
        fputs(place == point ? "." : "", out);
        fputc(place >= 0 && digit < exponent ? *digit++ : '0', out);
    }
    fclose(out);
    free(spelling);
    return text;
}

static void drop_exponents(cJSON *value) {
    if (cJSON_IsNumber(value)) {
        char *text = without_exponent(value);
        free(value->valuestring);
        value->valuestring = text;
    }
    for (cJSON *child = value->child; child; child = child->next) {
        drop_exponents(child);
    }
}

char *value_argument(const cJSON *value) {
    if (cJSON_IsString(value)) {
        return text_copy(value->valuestring);
    }
    cJSON *copy = memory_check(cJSON_Duplicate(value, true));
    drop_exponents(copy);
    char *text = json_print(copy);
    cJSON_Delete(copy);
    return text;
}

static bool can_nest(const cJSON *parameters, const char *name) {
    for (const cJSON *other = parameters->child; other; other = other->next) {
        if (text_starts_with(name, other->string) && name[strlen(other->string)] == '.') {
            return false;
        }
    }
    return name[0] != '.' && !text_ends_with(name, ".") && !strstr(name, "..");
}

char *value_config_text(const cJSON *parameters) {
    cJSON *root = memory_check(cJSON_CreateObject());
    for (const cJSON *value = parameters->child; value; value = value->next) {
        char *name = text_copy(value->string);
        char *rest = name;
        cJSON *parent = root;
        for (bool nests = can_nest(parameters, name); nests && strchr(rest, '.');) {
            const char *key = strsep(&rest, ".");
            cJSON *section = json_get(parent, key);
            parent = section ? section : cJSON_AddObjectToObject(parent, key);
        }
        json_set(parent, rest, memory_check(cJSON_Duplicate(value, true)));
        free(name);
    }
    drop_exponents(root);
    char *text = json_print_indented(root);
    cJSON_Delete(root);
    // cJSON indents with tabs, which YAML forbids. Those inside texts are escaped.
    for (char *tab = text; (tab = strchr(tab, '\t'));) {
        *tab = ' ';
    }
    return text;
}
