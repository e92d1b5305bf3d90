// Labels: "normal", or a fault's category with an optional level, such as "cpu_2" or "loss_0.5".
#pragma once

#include "common/base/error.h"

enum { LABEL_SIZE = 48, LABELS_MAX = 255 };

// In one spelling: lower case, with "loss_1.0" as "loss_1". Zeros fill the rest.
typedef struct {
    char text[LABEL_SIZE];
} Label;

// Start from a zeroed set. Position 0 is "normal", and the others follow as they are added.
typedef struct {
    int fault_count;
    Label faults[LABELS_MAX];
} LabelSet;

// "None", "0" and "" are "normal" too. Fails only if the text is too long.
bool label_parse(const char *text, Label *label, Error *error);
// The label that the file's folder stands for, if its name is one.
bool label_of_folder(const char *path, Label *label);
// Whether it is "normal" or of a category that the published data or the simulator has.
bool label_is_usual(const Label *label);

Label label_category(const Label *label);
// Points into the label; empty if it has no level.
const char *label_level(const Label *label);

// Returns the label's position, or -1 if it is new and the set is full.
int label_set_add(LabelSet *set, const Label *label);
