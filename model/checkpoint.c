#include "model/checkpoint.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/experiment/trial_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "wfhpsckp"
enum { FORMAT_VERSION = 1 };

typedef struct {
    char magic[sizeof MAGIC - 1];
    uint64_t version, identity;
    uint64_t reports_size, state_size; // there is no state once the reports end with the result
    uint64_t checksum;                 // of both
} CheckpointHeader;

typedef struct {
    char *bytes;
    size_t size, capacity;
} CheckpointPart;

struct Checkpoint {
    char *folder;
    uint64_t identity;
    CheckpointPart reports; // with a zero after them
    CheckpointPart state;   // only from loading until restoring, and while saving
    bool has_result;

    StateTransfer *transfer;
    void *training;
    bool is_restoring;
    size_t restored; // bytes of the state
};

static void part_append(CheckpointPart *part, const void *bytes, size_t size) {
    part->bytes = memory_reserve(part->bytes, &part->capacity, part->size + size + 1, 1);
    memcpy(part->bytes + part->size, bytes, size);
    part->size += size;
    part->bytes[part->size] = '\0';
}

static void part_clear(CheckpointPart *part) {
    free(part->bytes);
    *part = (CheckpointPart){0};
}

Checkpoint *checkpoint_create(const char *folder, uint64_t identity) {
    Checkpoint *checkpoint = memory_new(1, sizeof *checkpoint);
    checkpoint->folder = text_copy(folder);
    checkpoint->identity = identity;
    part_append(&checkpoint->reports, "", 0);
    return checkpoint;
}

void checkpoint_free(Checkpoint *checkpoint) {
    if (checkpoint != NULL) {
        free(checkpoint->folder);
        free(checkpoint->reports.bytes);
        free(checkpoint->state.bytes);
        free(checkpoint);
    }
}

static CheckpointHeader header_for(uint64_t identity, const char *reports, size_t reports_size,
                                   const char *state, size_t state_size) {
    CheckpointHeader header = {
        .version = FORMAT_VERSION,
        .identity = identity,
        .reports_size = reports_size,
        .state_size = state_size,
        .checksum = hash_bytes(hash_bytes(0, reports, reports_size), state, state_size)};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    return header;
}

static bool take_file(Checkpoint *checkpoint, const char *file, size_t size) {
    CheckpointHeader found;
    if (size < sizeof found) {
        return false;
    }
    memcpy(&found, file, sizeof found);
    if (found.reports_size > size - sizeof found) {
        return false;
    }
    const char *reports = file + sizeof found, *state = reports + found.reports_size;
    CheckpointHeader expected =
        header_for(checkpoint->identity, reports, found.reports_size, state, file + size - state);
    if (memcmp(&found, &expected, sizeof found) != 0) {
        return false;
    }
    part_append(&checkpoint->reports, reports, found.reports_size);
    part_append(&checkpoint->state, state, found.state_size);
    checkpoint->has_result = found.state_size == 0;
    return true;
}

bool checkpoint_load(Checkpoint *checkpoint) {
    char *path = path_resolve(checkpoint->folder, TRIAL_CHECKPOINT_NAME);
    size_t size;
    Error missing;
    char *file = file_read(path, SIZE_MAX / 4, &size, &missing);
    bool loaded = file != NULL && take_file(checkpoint, file, size);
    free(file);
    free(path);
    return loaded;
}

void checkpoint_add_report(Checkpoint *checkpoint, const char *line) {
    part_append(&checkpoint->reports, line, strlen(line));
}

const char *checkpoint_reports(const Checkpoint *checkpoint, int skipped) {
    const char *line = checkpoint->reports.bytes;
    for (const char *end; skipped > 0 && (end = strchr(line, '\n')) != NULL; skipped--) {
        line = end + 1;
    }
    return line;
}

bool checkpoint_has_result(const Checkpoint *checkpoint) {
    return checkpoint->has_result;
}

void checkpoint_transfer(Checkpoint *checkpoint, void *bytes, size_t size) {
    if (!checkpoint->is_restoring) {
        part_append(&checkpoint->state, bytes, size);
        return;
    }
    if (size > checkpoint->state.size - checkpoint->restored) {
        abort(); // equal identities mean equal sizes
    }
    memcpy(bytes, checkpoint->state.bytes + checkpoint->restored, size);
    checkpoint->restored += size;
}

int checkpoint_restore(Checkpoint *checkpoint, StateTransfer *transfer, void *training) {
    if (checkpoint == NULL) {
        return 0;
    }
    checkpoint->transfer = transfer;
    checkpoint->training = training;
    if (checkpoint->state.size == 0) {
        return 0;
    }
    checkpoint->is_restoring = true;
    transfer(training, checkpoint);
    checkpoint->is_restoring = false;
    if (checkpoint->restored != checkpoint->state.size) {
        abort();
    }
    part_clear(&checkpoint->state);
    int steps = 0;
    for (const char *at = checkpoint->reports.bytes; *at != '\0'; at++) {
        steps += *at == '\n';
    }
    return steps;
}

static bool write_part(FILE *out, const CheckpointPart *part) {
    return part->size == 0 || fwrite(part->bytes, part->size, 1, out) == 1;
}

// It is not synced, which would take longer than many an epoch: the checksum tells a torn file.
static bool write_file(const Checkpoint *checkpoint, Error *error) {
    if (!file_make_folders(checkpoint->folder, error)) {
        return false;
    }
    const CheckpointPart *reports = &checkpoint->reports, *state = &checkpoint->state;
    CheckpointHeader header =
        header_for(checkpoint->identity, reports->bytes, reports->size, state->bytes, state->size);
    char *draft = path_resolve(checkpoint->folder, TRIAL_CHECKPOINT_DRAFT_NAME);
    char *path = path_resolve(checkpoint->folder, TRIAL_CHECKPOINT_NAME);
    FILE *out = fopen(draft, "wbe");
    bool written = out != NULL && fwrite(&header, sizeof header, 1, out) == 1 &&
                   write_part(out, reports) && write_part(out, state);
    written = (out != NULL && fclose(out) == 0) && written && rename(draft, path) == 0;
    if (!written) {
        error_set(error, ERROR_FAILURE, "cannot write %s: %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    free(path);
    return written;
}

bool checkpoint_save_training(Checkpoint *checkpoint, Error *error) {
    if (checkpoint->transfer == NULL) {
        return true;
    }
    checkpoint->transfer(checkpoint->training, checkpoint);
    bool saved = write_file(checkpoint, error);
    part_clear(&checkpoint->state);
    return saved;
}

bool checkpoint_save_result(Checkpoint *checkpoint, Error *error) {
    return checkpoint->transfer == NULL || write_file(checkpoint, error);
}
