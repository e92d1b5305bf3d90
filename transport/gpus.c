#include "transport/gpus.h"

#include "common/base/hash.h"
#include "transport/launcher.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CUDA "CUDA_VISIBLE_DEVICES"
#define HIP "HIP_VISIBLE_DEVICES"
#define ROCR "ROCR_VISIBLE_DEVICES"

static int count_nvidia_devices(void) {
    glob_t found = {0};
    int count = glob("/dev/nvidia[0-9]*", 0, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
    globfree(&found);
    return count;
}

// The driver lists processors too, with the identifier 0.
static int count_amd_devices(void) {
    glob_t found = {0};
    int count = 0;
    if (glob("/sys/class/kfd/kfd/topology/nodes/*/gpu_id", 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) {
            FILE *file = fopen(found.gl_pathv[i], "re");
            if (file != NULL) {
                count += fgetc(file) > '0';
                fclose(file);
            }
        }
    }
    globfree(&found);
    return count;
}

static bool lists_devices(const char *variable, const char *devices) {
    const char *listed = getenv(variable);
    return listed != NULL && text_equal(listed, devices);
}

// On AMD, ROCR hides devices first, and HIP or CUDA counts among those that are left. Unless it is
// told the vendor, Slurm gives them all the same list.
static const char *deciding_variable(void) {
    const char *inner = getenv(HIP) ? HIP : getenv(CUDA) ? CUDA : NULL;
    if (inner == NULL) {
        return getenv(ROCR) || (count_nvidia_devices() == 0 && count_amd_devices() > 0) ? ROCR
                                                                                        : CUDA;
    }
    return lists_devices(ROCR, getenv(inner)) && count_amd_devices() > 0 ? ROCR : inner;
}

// Numbers or UUIDs. As for the drivers, the list ends at an entry such as -1 or NoDevFiles.
static StringList list_devices(const char *variable) {
    StringList devices = {0};
    const char *listed = getenv(variable);
    if (listed == NULL) {
        int count = text_equal(variable, CUDA) ? count_nvidia_devices() : count_amd_devices();
        for (int i = 0; i < count; i++) {
            string_list_add(&devices, text_format("%d", i));
        }
        return devices;
    }
    for (listed += strspn(listed, " "); *listed != '\0'; listed += strspn(listed, ", ")) {
        size_t length = strcspn(listed, ", ");
        if (strspn(listed, "0123456789") != length && !text_starts_with(listed, "GPU-") &&
            !text_starts_with(listed, "MIG-")) {
            break;
        }
        if (length > 0) {
            string_list_add(&devices, text_format("%.*s", (int)length, listed));
        }
        listed += length;
    }
    return devices;
}

GpuSet gpus_here(void) {
    StringList devices = list_devices(deciding_variable());
    GpuSet set = {.count = (int)devices.count};
    for (size_t i = 0; i < devices.count; i++) {
        set.identity = hash_text(set.identity, devices.items[i]);
    }
    string_list_free(&devices);
    // srun --gpus-per-task gives each rank devices of its own, and may number them all from 0.
    const char *own = getenv("SLURM_GPUS_PER_TASK");
    if (own != NULL && launcher_rank() >= 0 && !launcher_is_parent() &&
        strtol(strchr(own, ':') ? strrchr(own, ':') + 1 : own, NULL, 10) == set.count) {
        set.identity += 1 + launcher_rank();
    }
    return set;
}

int gpus_capacity(int count, double share) {
    // 0.33 and 0.34 both mean three trials on one.
    return share >= 1 ? count / (int)share : count * (int)fmin(floor(1 / share + 0.1), 4096);
}

static char *join(const StringList *devices, int first, int count, bool renumber) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    for (int i = 0; i < count && devices->count > 0; i++) {
        fputs(i > 0 ? "," : "", out);
        if (renumber) {
            fprintf(out, "%d", i);
        } else {
            fputs(devices->items[(first + i) % devices->count], out);
        }
    }
    fclose(out);
    return text;
}

void gpus_restrict(StringList *environment, double share, int position) {
    const char *variable = deciding_variable();
    StringList devices = list_devices(variable);
    int count = (int)ceil(share);
    char *own = join(&devices, position * count, count, false);
    string_list_add(environment, text_format("%s=%s", variable, own));
    // Those that repeat the list must follow it.
    char *inner = join(&devices, position * count, count, text_equal(variable, ROCR));
    static const char *const followers[] = {HIP, CUDA, "GPU_DEVICE_ORDINAL"};
    for (int i = 0; i < COUNT_OF(followers) && getenv(variable) != NULL; i++) {
        if (!text_equal(followers[i], variable) && lists_devices(followers[i], getenv(variable))) {
            string_list_add(environment, text_format("%s=%s", followers[i], inner));
        }
    }
    free(inner);
    free(own);
    string_list_free(&devices);
}
