#include "worker/program.h"

#include "common/base/file.h"
#include "common/base/json.h"
#include "common/os/process.h"
#include "worker/evaluator.h"
#include "worker/program_environment.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

Program program_make(const WorkerConfig *worker_config) {
    const Experiment *experiment = worker_config->experiment;
    Program program = {.worker_config = worker_config, .input = -1, .output = -1, .errors = -1};
    program.command = experiment->type->command ? experiment->type->command(experiment) : NULL;
    program.settings = command_settings(program.command);
    program.settings.persistent |= program.command == NULL;
    return program;
}

void program_free(Program *program) {
    program_kill(program);
    program_close_streams(program);
    cJSON_Delete(program->command);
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

static bool make_descriptors(Program *program, int *theirs, Error *error) {
    if (program->command == NULL) {
        theirs[EVALUATOR_CONFIG] = worker_config_write_file(program->worker_config, error);
        if (theirs[EVALUATOR_CONFIG] < 0) {
            return false;
        }
    }
    if (program->settings.persistent) {
        if (!make_pipe(1, &program->input, &theirs[STDIN_FILENO], error)) {
            return false;
        }
        // A pipe of one page is writable only while it is empty.
        fcntl(program->input, F_SETPIPE_SZ, 1);
    }
    if (!make_pipe(0, &program->output, &theirs[STDOUT_FILENO], error)) {
        return false;
    }
    // Packet mode keeps writes apart. A socket would too, but cannot be opened as /dev/stdout.
    if (program->command != NULL) {
        fcntl(theirs[STDOUT_FILENO], F_SETFL, O_DIRECT);
    }
    return make_pipe(0, &program->errors, &theirs[STDERR_FILENO], error);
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

bool program_start(Program *program, const TrialValues *trial, const char *report_path,
                   Error *error) {
    const Experiment *experiment = program->worker_config->experiment;
    bool is_built_in = program->command == NULL;
    trial = program->settings.persistent ? NULL : trial;
    StringList arguments = {0};
    if (is_built_in) {
        string_list_add(&arguments, text_copy("wfhps"));
        string_list_add(&arguments, text_copy("evaluate"));
    } else {
        command_add_arguments(&program->settings, &experiment->space, trial, &arguments);
    }
    StringList environment =
        program_environment(program->worker_config, &program->settings, trial, report_path);
    ProcessPlan plan = {
        .program = is_built_in ? PROCESS_OWN_PROGRAM : arguments.items[0],
        .arguments = (const char *const *)arguments.items,
        .environment = (const char *const *)environment.items,
        .folder = is_built_in ? NULL : experiment->folder,
        .descriptors = {-1, -1, -1, -1},
        .dies_with_parent = true,
    };
    pid_t process =
        make_descriptors(program, plan.descriptors, error) ? process_start(&plan, error) : -1;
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
    program->was_terminated = false;
    return true;
}

static void send_bytes(Program *program, size_t limit) {
    const char *rest = program->request + program->request_sent;
    ssize_t count = write(program->input, rest, strnlen(rest, limit));
    if (count < 0 && errno == EAGAIN) {
        return;
    }
    if (count < 0) {
        program_terminate(program);
    }
    program->request_sent += count > 0 ? count : 0;
    if (count < 0 || rest[count] == '\0') {
        free(program->request);
        program->request = NULL;
    }
}

void program_offer(Program *program, const TrialValues *trial) {
    cJSON *dir = trial->dir ? cJSON_CreateString(trial->dir) : cJSON_CreateNull();
    char *dir_text = json_print(dir);
    char *parameters = json_print(trial->parameters);
    free(program->request);
    char *steps = program->command ? text_copy("")
                                   : text_format("\"earlier_steps\": %d, ", trial->earlier_steps);
    // Shell scripts count on the number coming first, and the parameters last.
    program->request = text_format("{\"trial\": %d, \"seed\": %u, \"dir\": %s, %s\"params\": %s}\n",
                                   trial->number, trial->seed, dir_text, steps, parameters);
    free(steps);
    program->request_sent = 0;
    free(parameters);
    free(dir_text);
    cJSON_Delete(dir);
    // A built-in model prints nothing between trials.
    send_bytes(program, program->command != NULL ? 1 : SIZE_MAX);
}

void program_send_request(Program *program) {
    if (program->request != NULL) {
        send_bytes(program, SIZE_MAX);
    }
}

bool program_has_unread_request(const Program *program) {
    int unread = 0;
    return program->input >= 0 && ioctl(program->input, FIONREAD, &unread) == 0 && unread > 0;
}

bool program_has_exited(Program *program) {
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == program->process) {
            program->has_exited = true;
            program->status = status;
        }
    }
    return program->has_exited;
}

bool program_group_is_alive(const Program *program) {
    return program->save_signal.count > 0 ? save_signal_is_awaited(&program->save_signal)
                                          : kill(-program->process, 0) == 0;
}

void program_interrupt(const Program *program) {
    kill(program->process, SIGUSR2);
}

void program_terminate(Program *program) {
    if (program->process != 0 && !program->was_terminated) {
        kill(-program->process, SIGTERM);
        program->was_terminated = true;
    }
}

void program_ask_to_save(Program *program) {
    if (program->process != 0 && !program->was_terminated) {
        program->was_terminated = save_signal_send(&program->save_signal, program->process);
    }
    program_terminate(program);
}

int program_kill(Program *program) {
    if (program->process != 0) {
        if (!program->has_exited) {
            kill(-program->process, SIGKILL);
            waitpid(program->process, &program->status, 0);
        }
        program->process = 0;
        program->has_exited = false;
        program->save_signal.count = 0;
        process_kill_descendants(NULL, 0);
    }
    return program->status;
}

void program_close_input(Program *program) {
    close_descriptor(&program->input);
    free(program->request);
    program->request = NULL;
}

void program_close_streams(Program *program) {
    program_close_input(program);
    close_descriptor(&program->output);
    close_descriptor(&program->errors);
}
