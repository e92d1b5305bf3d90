// Finds the subcommand, parses its options, and turns its outcome into an exit status.
#include "cli/command.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "transport/launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COMMANDS = 32 };

// Filled by popt.
static char **override_texts;
static char *format_name;
static int wants_help;

// Whether the command line was accepted.
static bool has_begun;

static struct poptOption no_options[] = {POPT_TABLEEND};
static struct poptOption set_option[] = {
    {"set", '\0', POPT_ARG_ARGV, &override_texts, 0,
     "change one key of the experiment; the value is JSON, or else text (repeatable)",
     "KEY.PATH=VALUE"},
    POPT_TABLEEND};
static struct poptOption format_option[] = {{"format", '\0', POPT_ARG_STRING, &format_name, 0,
                                             "table (the default), csv, json or jsonl", "FORMAT"},
                                            POPT_TABLEEND};
static struct poptOption help_option[] = {
    {"help", 'h', POPT_ARG_NONE, &wants_help, 0, "show this help", NULL}, POPT_TABLEEND};

bool option_check_count(const char *option, int value, int limit, Error *error) {
    return value == OPTION_UNSET || (value >= 1 && value <= limit) ||
           error_usage(error, "%s: expected a number from 1 to %d", option, limit);
}

static void print_overview(FILE *out) {
    fputs("Usage: wfhps COMMAND [OPTION...]\n"
          "Hyperparameter search over MPI, with anomaly detectors for workflows and nodes.\n\n",
          out);
    for (const Command *const *command = commands; *command; command++) {
        if ((*command)->summary) {
            fprintf(out, "  %-12s%s\n", (*command)->name, (*command)->summary);
        }
    }
    fputs("\nTo start:\n"
          "  wfhps init > experiment.json\n"
          "  mpirun -n 4 wfhps search experiment.json\n\n"
          "wfhps COMMAND --help lists a command's options, and wfhps --version the version.\n",
          out);
}

static const Command *find_command(const char *name, Error *error) {
    const char *visible[MAX_COMMANDS + 1] = {0};
    int count = 0;
    for (const Command *const *command = commands; *command; command++) {
        if (text_equal((*command)->name, name)) {
            return *command;
        }
        if ((*command)->summary && count < MAX_COMMANDS) {
            visible[count++] = (*command)->name;
        }
    }
    text_unknown("command", name, visible, error);
    return NULL;
}

static bool parse_invocation(const Command *command, poptContext context, Invocation *invocation,
                             Error *error) {
    int status = 0;
    while ((status = poptGetNextOpt(context)) >= 0) {
    }
    if (status < -1) {
        return error_usage(error, "%s: %s; see wfhps %s --help", poptBadOption(context, 0),
                           poptStrerror(status), command->name);
    }
    static const char *const no_operands[] = {NULL};
    const char *const *operands = poptGetArgs(context);
    invocation->operands = operands ? operands : no_operands;
    while (invocation->operands[invocation->operand_count]) {
        invocation->operand_count++;
    }
    if (!wants_help && (invocation->operand_count < command->min_operands ||
                        invocation->operand_count > command->max_operands)) {
        return error_usage(error, "expected wfhps %s %s; see wfhps %s --help", command->name,
                           command->operands, command->name);
    }
    int format = format_name ? text_find_any_case(row_format_names, format_name) : ROWS_TABLE;
    invocation->format = (RowFormat)format;
    invocation->overrides = (const char *const *)override_texts;
    return format >= 0 || text_unknown("--format", format_name, row_format_names, error);
}

static struct poptOption include_options(const struct poptOption *table) {
    // popt's field is not const, though it only reads the table.
    union {
        const struct poptOption *table;
        void *argument;
    } included = {table ? table : no_options};
    return (struct poptOption){.argInfo = POPT_ARG_INCLUDE_TABLE, .arg = included.argument};
}

static bool run_command(const Command *command, int count, const char **arguments, Error *error) {
    const struct poptOption options[] = {
        include_options(command->options),
        include_options(command->takes & TAKES_SET ? set_option : NULL),
        include_options(command->takes & TAKES_FORMAT ? format_option : NULL),
        include_options(help_option), POPT_TABLEEND};
    poptContext context =
        poptGetContext("wfhps", count - 2, arguments + 2, options, POPT_CONTEXT_KEEP_FIRST);
    Invocation invocation = {.arguments = arguments};
    bool ok = parse_invocation(command, context, &invocation, error);
    if (ok && wants_help) {
        char *usage = text_format("wfhps %s %s [OPTION...]\n%s\n", command->name, command->operands,
                                  command->summary ? command->summary : "");
        poptSetOtherOptionHelp(context, usage);
        poptPrintHelp(context, stdout, 0);
        free(usage);
    } else if (ok) {
        has_begun = true;
        ok = command->run(&invocation, error);
    }
    poptFreeContext(context);
    return ok;
}

static bool run(int count, const char **arguments, Error *error) {
    static const char *const help_words[] = {"--help", "-h", "help", NULL};
    if (count < 2) {
        print_overview(stderr);
        return error_usage(error, "a command is needed");
    }
    if (text_equal(arguments[1], "--version")) {
        puts("wfhps " WFHPS_VERSION);
        return true;
    }
    bool is_help = text_find(help_words, arguments[1]) >= 0;
    if (is_help && count == 2) {
        print_overview(stdout);
        return true;
    }
    const Command *command = find_command(arguments[is_help ? 2 : 1], error);
    wants_help = is_help;
    return command && run_command(command, is_help ? 2 : count, arguments, error);
}

int main(int count, const char **arguments) {
    Error error = {.kind = ERROR_FAILURE};
    bool ok = run(count, arguments, &error);
    if (ok && (fflush(stdout) != 0 || ferror(stdout))) {
        ok = error_fail(&error, "cannot write to standard output: %s", strerror(errno));
    }
    if (error.kind == ERROR_USAGE && launcher_rank() > 0 && !has_begun) {
        // Rank 0 reports the same mistake. A failure here could end it before it has.
        return EXIT_SUCCESS;
    }
    if (!ok && *error.message) {
        log_error(&error);
    }
    return ok ? EXIT_SUCCESS : (int)error.kind;
}
