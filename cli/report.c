#include "master/report/report.h"
#include "cli/command.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/value_text.h"
#include "model/command.h"

#include <stdlib.h>
#include <string.h>

static char *output;
static int watches;

static const struct poptOption options[] = {
    {"output", 'o', POPT_ARG_STRING, &output, 0, "the HTML file to write", "FILE"},
    {"watch", '\0', POPT_ARG_NONE, &watches, 0,
     "keep the page current, also in a browser, until the search ends", NULL},
    POPT_TABLEEND};

static void write_word(FILE *out, const char *text) {
    char *word = text_shell_word(text);
    fprintf(out, " %s", word);
    free(word);
}

// Takes ownership of `text`.
static void write_printf(FILE *out, char *text, const char *then) {
    fputs(" printf '%s\\n'", out);
    write_word(out, text);
    fputs(then, out);
    free(text);
}

// The trial gets a new folder, so that it does not go on from its own checkpoint.
static char *write_command(const Experiment *experiment, const TrialRecord *trial) {
    if (!text_equal(cJSON_GetStringValue(json_get(experiment->model, "type")),
                    command_model.name)) {
        return NULL;
    }
    CommandSettings command = command_settings(experiment->model);
    char *dir = text_format("rerun-%d", trial->number);
    char *config = text_format("%s/config.json", dir);
    char *parameters = json_print(trial->parameters);
    TrialValues values = {trial->number,
                          trial_seed(experiment->seed, trial->number),
                          trial->parameters,
                          dir,
                          config,
                          0};
    const TrialValues *in_arguments = command.persistent ? NULL : &values;
    StringList words = {0};
    string_list_add(&words, text_copy("WFHPS_REPORT=/dev/stdout"));
    string_list_add(&words, text_copy("WFHPS_LOCAL_RANK=0"));
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fprintf(out, "mkdir -p %s &&", dir);
    if (command.persistent) {
        write_printf(out,
                     text_format("{\"trial\":%d,\"seed\":%u,\"dir\":\"%s\",\"params\":%s}",
                                 values.number, values.seed, dir, parameters),
                     " |");
    } else {
        string_list_add(&words, text_format("WFHPS_TRIAL=%d", values.number));
        string_list_add(&words, text_format("WFHPS_SEED=%u", values.seed));
        string_list_add(&words, text_format("WFHPS_DIR=%s", dir));
        string_list_add(&words, text_format("WFHPS_PARAMS=%s", parameters));
    }
    if (command_uses(&command, "trial.config")) {
        write_printf(out, value_config_text(trial->parameters), " >");
        fprintf(out, "%s &&", config);
    }
    command_add_variables(&command, &experiment->space, in_arguments, &words);
    command_add_arguments(&command, &experiment->space, in_arguments, &words);
    fputs(" env", out);
    for (size_t i = 0; i < words.count; i++) {
        write_word(out, words.items[i]);
    }
    fclose(out);
    string_list_free(&words);
    free(parameters);
    free(config);
    free(dir);
    return text;
}

static bool run(const Invocation *invocation, Error *error) {
    if (!output) {
        return error_usage(error, "expected wfhps report STORE... -o FILE");
    }
    ReportRequest request = {invocation->operands, invocation->operand_count, output, write_command,
                             watches};
    return invocation_check_outputs(invocation, NULL, (FileOption[]){{"-o", output, true}, {0}},
                                    error) &&
           report_write(&request, error);
}

const Command report_command = {
    .name = "report",
    .operands = "STORE...",
    .summary = "Write the results of one search or several as a self-contained HTML page",
    .min_operands = 1,
    .max_operands = REPORT_MAX_STORES,
    .options = options,
    .run = run,
};
