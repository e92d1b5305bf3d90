#include "model/workflow/runs/label.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const Label normal = {"normal"};

static bool label_is_normal(const Label *label) {
    return text_equal(label->text, normal.text);
}

Label label_category(const Label *label) {
    Label category = {0};
    memcpy(category.text, label->text, strcspn(label->text, "_"));
    return category;
}

const char *label_level(const Label *label) {
    const char *separator = strchr(label->text, '_');
    return separator ? separator + 1 : "";
}

static void drop_trailing_zeros(Label *label) {
    const char *level = label_level(label);
    if (!strchr(level, '.') || level[strspn(level, "0123456789.")] != '\0') {
        return;
    }
    char *last = label->text + strlen(label->text) - 1;
    while (*last == '0') {
        *last-- = '\0';
    }
    if (*last == '.') {
        *last = '\0';
    }
}

bool label_parse(const char *text, Label *label, Error *error) {
    static const char *const normals[] = {"", "normal", "none", "0", "0.0", "false", "no", NULL};
    static const char *const faults[] = {"1", "1.0", "true", "yes", NULL};
    if (strlen(text) >= LABEL_SIZE) {
        return error_usage(error, "the label \"%.80s\" is longer than the limit of %d bytes", text,
                           LABEL_SIZE - 1);
    }
    *label = (Label){0};
    for (size_t i = 0; text[i]; i++) {
        label->text[i] = text[i] == ' ' ? '_' : text[i] == ',' ? '.' : tolower((uint8_t)text[i]);
    }
    drop_trailing_zeros(label);
    if (text_find(faults, label->text) >= 0) {
        *label = (Label){"anomaly"};
    } else if (text_find(normals, label->text) >= 0 || text_starts_with(label->text, "normal_")) {
        *label = normal;
    }
    return true;
}

bool label_is_usual(const Label *label) {
    static const char *const known[] = {"normal",  "cpu",       "hdd", "loss",
                                        "anomaly", "anomalous", NULL};
    Label category = label_category(label);
    return text_find(known, category.text) >= 0;
}

bool label_of_folder(const char *path, Label *label) {
    char *folder = path_folder(path);
    const char *name = path_name(folder);
    Error ignored;
    bool parsed = isalpha((uint8_t)name[0]) && label_parse(name, label, &ignored);
    free(folder);
    // Any other folder, such as "my_runs", would silently become a class of its own.
    return parsed && (label_is_usual(label) || isdigit((uint8_t)label_level(label)[0]));
}

int label_set_add(LabelSet *set, const Label *label) {
    if (label_is_normal(label)) {
        return 0;
    }
    for (int i = 0; i < set->fault_count; i++) {
        if (text_equal(set->faults[i].text, label->text)) {
            return i + 1;
        }
    }
    if (set->fault_count == LABELS_MAX) {
        return -1;
    }
    set->faults[set->fault_count++] = *label;
    return set->fault_count;
}
