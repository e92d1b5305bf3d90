#include "transport/launcher.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static int number_from_environment(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : -1;
}

int launcher_rank(void) {
    // Those of Open MPI's mpirun, and of srun with each of its MPI plugins.
    static const struct {
        const char *rank, *size;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
        {"PMI_RANK", "PMI_SIZE"},
    };
    for (int i = 0; i < COUNT_OF(launchers); i++) {
        int rank = number_from_environment(launchers[i].rank);
        if (rank >= 0) {
            return number_from_environment(launchers[i].size) == 1 ? -1 : rank;
        }
    }
    return -1;
}

bool launcher_is_parent(void) {
    return getenv("OMPI_COMM_WORLD_RANK") != NULL;
}

double launcher_kill_delay(void) {
    bool is_open_mpi_5 = getenv("PRTE_LAUNCHED") != NULL;
    return is_open_mpi_5 ? 0.25 : 1.0;
}

static bool has_python_parent;

void launcher_follow_python(void) {
    has_python_parent = getenv("WFHPS_CALLER") != NULL;
    if (has_python_parent) {
        unsetenv("WFHPS_CALLER");
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
}

bool launcher_is_python(void) {
    return has_python_parent;
}

static void write_word(FILE *out, const char *argument) {
    char *word = text_shell_word(argument);
    fprintf(out, "%s%s", ftell(out) > 0 ? " " : "", word);
    free(word);
}

// False if our parent is not mpirun itself, but a daemon or a script.
static bool write_mpirun_command(FILE *out) {
    static const char *const names[] = {"mpirun", "mpiexec", "orterun", "prterun", NULL};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", getppid());
    FILE *words = fopen(path, "re");
    if (words == NULL) {
        return false;
    }
    char *word = NULL;
    size_t capacity = 0;
    bool is_mpirun =
        getdelim(&word, &capacity, 0, words) > 0 && text_find(names, path_name(word)) >= 0;
    if (is_mpirun) {
        write_word(out, "mpirun");
        while (getdelim(&word, &capacity, 0, words) > 0) {
            write_word(out, word);
        }
    }
    free(word);
    fclose(words);
    return is_mpirun;
}

static const char *launcher_name(void) {
    if (launcher_is_parent()) {
        return "mpirun";
    }
    return getenv("PMIX_RANK") != NULL ? "srun --mpi=pmix" : "srun --mpi=pmi2";
}

char *launcher_command(const char *const *arguments, int rank_count) {
    char *command;
    size_t length;
    FILE *out = text_stream(&command, &length);
    bool launched = launcher_rank() >= 0;
    if (!launched || !write_mpirun_command(out)) {
        if (launched) {
            fprintf(out, "%s -n %d", launcher_name(), rank_count);
        }
        for (; *arguments != NULL; arguments++) {
            write_word(out, *arguments);
        }
    }
    fclose(out);
    return command;
}

// Slurm's variables describe the whole job, and Lightning, MPI_Init and mpirun would each take it
// for their own. These stay: what srun needs to find the job, and what a program may want to log.
static bool is_slurm_layout(const char *entry) {
    static const char *const kept[] = {
        "SLURM_JOB_ID=",        "SLURM_CONF",      "SLURM_CLUSTER_NAME=", "SLURM_WORKING_CLUSTER=",
        "SLURM_JOB_NAME=",      "SLURM_JOB_USER=", "SLURM_JOB_ACCOUNT=",  "SLURM_JOB_QOS=",
        "SLURM_JOB_PARTITION=", "SLURM_ARRAY_",    "SLURM_SUBMIT_",       "SLURM_RESTART_COUNT=",
        "SLURM_CPUS_PER_TASK=", "SLURM_JOB_GPUS=", "SLURM_TMPDIR=",       "SLURM_SCRATCH",
        "SLURM_JOB_END_TIME=",  "SLURM_OVERLAP=",  "SLURM_EXACT=",        "SLURM_JWT=",
    };
    for (int i = 0; i < COUNT_OF(kept); i++) {
        if (text_starts_with(entry, kept[i])) {
            return false;
        }
    }
    return text_starts_with(entry, "SLURM_");
}

bool launcher_owns_variable(const char *entry) {
    static const char *const prefixes[] = {"OMPI_", "PMIX_", "PMI_", "PRTE_", "ORTE_"};
    // These are the user's own, and a command that calls mpirun needs them too.
    if (text_starts_with(entry, "OMPI_ALLOW_RUN_AS_ROOT")) {
        return false;
    }
    for (int i = 0; i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(entry, prefixes[i])) {
            return true;
        }
    }
    return is_slurm_layout(entry);
}

void launcher_undo_default_pinning(void) {
    int size = number_from_environment("OMPI_COMM_WORLD_SIZE");
    bool chosen = getenv("OMPI_MCA_hwloc_base_binding_policy") != NULL ||
                  getenv("OMPI_MCA_hwloc_base_cpu_list") != NULL;
    cpu_set_t cores;
    if ((size == 1 || size == 2) && !chosen &&
        sched_getaffinity(getppid(), sizeof cores, &cores) == 0) {
        sched_setaffinity(0, sizeof cores, &cores);
    }
}
