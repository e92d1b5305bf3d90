// Guards the files that a command is about to write.
#include "cli/command.h"
#include "common/base/file.h"
#include "common/base/text.h"

#include <unistd.h>

static bool pattern_matches_file(const char *pattern, const char *path) {
    PathList files = {0};
    Error ignored;
    path_list_glob(&files, pattern, &ignored);
    bool found = path_same_file(pattern, path);
    for (int i = 0; !found && i < files.count; i++) {
        found = path_same_file(files.paths[i], path);
    }
    path_list_free(&files);
    return found;
}

// A loaded experiment's paths and patterns are all absolute.
static bool names_file(const cJSON *data, const char *path) {
    if (cJSON_IsString(data)) {
        return data->valuestring[0] == '/' && pattern_matches_file(data->valuestring, path);
    }
    for (const cJSON *child = data->child; child; child = child->next) {
        if (names_file(child, path)) {
            return true;
        }
    }
    return false;
}

static bool is_taken(const Invocation *invocation, const Experiment *experiment,
                     const FileOption *files, const FileOption *output) {
    for (const FileOption *other = files; other->name; other++) {
        if (other != output && other->path &&
            (text_equal(other->path, output->path) || path_same_file(other->path, output->path))) {
            return true;
        }
    }
    for (int i = 0; i < invocation->operand_count; i++) {
        if (path_same_file(invocation->operands[i], output->path)) {
            return true;
        }
    }
    return experiment && access(output->path, F_OK) == 0 &&
           names_file(experiment->data, output->path);
}

bool invocation_check_outputs(const Invocation *invocation, const Experiment *experiment,
                              const FileOption *files, Error *error) {
    for (const FileOption *file = files; file->name; file++) {
        if (!file->replaced || !file->path) {
            continue;
        }
        if (is_taken(invocation, experiment, files, file)) {
            return error_usage(error, "%s %s would overwrite an input or another output",
                               file->name, file->path);
        }
        FileDraft draft;
        if (!file_begin(&draft, file->path, error)) {
            return false;
        }
        file_abandon(&draft);
    }
    return true;
}
