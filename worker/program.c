#include "worker/program.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/base/text.h"
#include "common/experiment/trial.h"
#include "common/os/process.h"
#include "model/command.h"
#include "transport/launcher.h"
#include "worker/evaluator.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// A NULL-terminated list that owns its texts.
typedef struct {
    char **items;
    size_t count, capacity;
} StringList;

static void string_list_add(StringList *list, char *string) {
    list->items = memory_reserve(list->items, &list->capacity, list->count + 2, sizeof(char *));
    list->items[list->count++] = string;
    list->items[list->count] = NULL;
}

static void string_list_free(StringList *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i]);
    }
    free(list->items);
}

static bool is_built_in(const Experiment *experiment) {
    return experiment->type->command == NULL;
}

bool program_is_persistent(const Experiment *experiment) {
    if (is_built_in(experiment)) {
        return true;
    }
    cJSON *command = experiment->type->command(experiment);
    bool persistent = command_settings(command).persistent;
    cJSON_Delete(command);
    return persistent;
}

static StringList make_arguments(const Experiment *experiment, const cJSON *parameters) {
    StringList arguments = {0};
    if (is_built_in(experiment)) {
        string_list_add(&arguments, text_copy("wfhps"));
        string_list_add(&arguments, text_copy("evaluate"));
        return arguments;
    }
    cJSON *command = experiment->type->command(experiment);
    const cJSON *run = command_settings(command).run;
    const cJSON *argument = run->child;
    do {
        string_list_add(&arguments, command_expand(argument->valuestring, experiment, parameters));
    } while ((argument = argument->next) != NULL);
    cJSON_Delete(command);
    return arguments;
}

static bool defines_same_variable(const StringList *environment, size_t count, const char *entry) {
    size_t name_length = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(environment->items[i], entry, name_length) == 0) {
            return true;
        }
    }
    return false;
}

static StringList make_environment(const WorkerConfig *worker_config, int trial,
                                   const cJSON *parameters) {
    StringList environment = {0};
    string_list_add(&environment,
                    text_format("WFHPS_LOCAL_RANK=%d", worker_config->cpu_share.local_rank));
    string_list_add(&environment,
                    text_format("WFHPS_THREADS=%d", worker_config->cpu_share.threads));
    if (!program_is_persistent(worker_config->experiment)) {
        char *text = json_print(parameters);
        uint32_t seed = trial_seed(worker_config->experiment->seed, trial);
        string_list_add(&environment, text_format("WFHPS_PARAMS=%s", text));
        string_list_add(&environment, text_format("WFHPS_TRIAL=%d", trial));
        string_list_add(&environment, text_format("WFHPS_SEED=%u", seed));
        free(text);
    }
    // Numerical libraries would otherwise each take every core of the host.
    if (getenv("OMP_NUM_THREADS") == NULL) {
        string_list_add(&environment,
                        text_format("OMP_NUM_THREADS=%d", worker_config->cpu_share.threads));
    }
    // Python would otherwise hold its reports back until it exits.
    if (getenv("PYTHONUNBUFFERED") == NULL) {
        string_list_add(&environment, text_copy("PYTHONUNBUFFERED=1"));
    }
    size_t own_count = environment.count;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!launcher_owns_variable(*entry) &&
            !defines_same_variable(&environment, own_count, *entry)) {
            string_list_add(&environment, text_copy(*entry));
        }
    }
    return environment;
}

// `our_end` is 0 if we read from the pipe, and 1 if we write to it.
static bool make_pipe(int our_end, int *ours, int *theirs, Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_fail(error, "cannot make a pipe: %s", strerror(errno));
    }
    *ours = ends[our_end];
    *theirs = ends[1 - our_end];
    fcntl(*ours, F_SETFL, O_NONBLOCK);
    return true;
}

static bool make_descriptors(Program *program, const WorkerConfig *worker_config, int *theirs,
                             Error *error) {
    if (is_built_in(worker_config->experiment)) {
        theirs[EVALUATOR_CONFIG] = worker_config_write_file(worker_config, error);
        if (theirs[EVALUATOR_CONFIG] < 0) {
            return false;
        }
    }
    return (!program_is_persistent(worker_config->experiment) ||
            make_pipe(1, &program->input, &theirs[STDIN_FILENO], error)) &&
           make_pipe(0, &program->output, &theirs[STDOUT_FILENO], error) &&
           make_pipe(0, &program->errors, &theirs[STDERR_FILENO], error);
}

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) {
        close(*descriptor);
        *descriptor = -1;
    }
}

// The system's "No such file or directory" does not say which file.
static void explain_failed_start(const char *name, const char *folder, Error *error) {
    char *path = path_resolve(folder, name);
    struct stat status;
    if (access(folder, X_OK) != 0) {
        error_set(error, ERROR_FAILURE, "cannot enter the experiment's folder %s: %s", folder,
                  strerror(errno));
    } else if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        const char *hint = "check its #! line: the interpreter must exist, and the line must not "
                           "end in a carriage return";
        if (strchr(name, '/') == NULL) {
            hint = "it is not on the PATH: put ./ or its interpreter before it";
        } else if (access(path, X_OK) != 0) {
            hint = "make it executable, or put its interpreter before it";
        }
        Error cause = *error;
        error_set(error, ERROR_FAILURE, "%s (%s)", cause.message, hint);
    }
    free(path);
}

bool program_start(Program *program, const WorkerConfig *worker_config, int trial,
                   const cJSON *parameters, Error *error) {
    const Experiment *experiment = worker_config->experiment;
    StringList arguments = make_arguments(experiment, parameters);
    StringList environment = make_environment(worker_config, trial, parameters);
    ProcessPlan plan = {
        .program = is_built_in(experiment) ? PROCESS_OWN_PROGRAM : arguments.items[0],
        .arguments = (const char *const *)arguments.items,
        .environment = (const char *const *)environment.items,
        .folder = is_built_in(experiment) ? NULL : experiment->folder,
        .descriptors = {-1, -1, -1, -1},
        .dies_with_parent = true,
    };
    *program = PROGRAM_NONE;
    pid_t process = make_descriptors(program, worker_config, plan.descriptors, error)
                        ? process_start(&plan, error)
                        : -1;
    if (process < 0 && plan.folder != NULL && (errno == ENOENT || errno == EACCES)) {
        explain_failed_start(plan.program, plan.folder, error);
    }
    for (int i = 0; i < COUNT_OF(plan.descriptors); i++) {
        close_descriptor(&plan.descriptors[i]);
    }
    string_list_free(&environment);
    string_list_free(&arguments);
    if (process < 0) {
        program_close_streams(program);
        return false;
    }
    program->process = process;
    return true;
}

void program_request(const Program *program, const WorkerConfig *worker_config, int trial,
                     const cJSON *parameters) {
    char *text = json_print(parameters);
    char *line = text_format("{\"trial\": %d, \"seed\": %u, \"params\": %s}\n", trial,
                             trial_seed(worker_config->experiment->seed, trial), text);
    size_t length = strlen(line);
    // The pipe is empty, so the line goes in at once if it fits.
    if (length > PIPE_BUF) {
        fcntl(program->input, F_SETPIPE_SZ, (int)length);
    }
    if (write(program->input, line, length) != (ssize_t)length) {
        program_terminate(program);
    }
    free(line);
    free(text);
}

bool program_has_unread_request(const Program *program) {
    int unread = 0;
    return program->input >= 0 && ioctl(program->input, FIONREAD, &unread) == 0 && unread > 0;
}

void program_interrupt(const Program *program) {
    kill(program->process, SIGUSR2);
}

void program_terminate(const Program *program) {
    kill(-program->process, SIGTERM);
}

int program_kill(Program *program) {
    int status = 0;
    if (program->process != 0) {
        kill(-program->process, SIGKILL);
        waitpid(program->process, &status, 0);
        program->process = 0;
        process_kill_descendants(NULL, 0);
    }
    return status;
}

void program_close_input(Program *program) {
    close_descriptor(&program->input);
}

void program_close_streams(Program *program) {
    close_descriptor(&program->input);
    close_descriptor(&program->output);
    close_descriptor(&program->errors);
}
