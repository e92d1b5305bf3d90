#include "model/workflow/runs/run_image.h"

#include "common/base/hash.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static size_t feature_bytes(const ImageHeader *header) {
    return (size_t)header->job_count * header->feature_count * sizeof(float);
}

static size_t run_bytes(const ImageHeader *header) {
    size_t size = sizeof(ImageRun) + feature_bytes(header) + header->job_count;
    return (size + sizeof(ImageRun) - 1) / sizeof(ImageRun) * sizeof(ImageRun);
}

static size_t image_bytes(const ImageHeader *header, int run_count) {
    return sizeof *header + run_count * run_bytes(header);
}

static ImageRun *run_at(const RunImage *image, int run) {
    return (ImageRun *)((char *)image->header + image_bytes(image->header, run));
}

static uint64_t hash_run(const RunImage *image, const ImageRun *run) {
    return hash_bytes(0, run->features, feature_bytes(image->header) + image->header->job_count);
}

static uint64_t hash_header(const RunImage *image) {
    const ImageHeader *header = image->header;
    size_t start = offsetof(ImageHeader, stamp);
    uint64_t hash = hash_bytes(0, (const char *)header + start, sizeof *header - start);
    for (int run = 0; run < header->run_count; run++) {
        hash = hash_bytes(hash, run_at(image, run), sizeof(ImageRun));
    }
    return hash;
}

RunImage *run_image_new(int job_count, const Columns *columns, int most_runs) {
    ImageHeader header = {.job_count = job_count, .feature_count = columns->feature_count};
    RunImage *image = memory_new(1, sizeof *image);
    image->capacity = image_bytes(&header, most_runs);
    image->header = memory_new(image->capacity, 1);
    *image->header = header;
    return image;
}

void run_image_free(RunImage *image) {
    if (!image) {
        return;
    }
    if (image->mapped) {
        munmap(image->header, image->capacity);
    } else {
        free(image->header);
    }
    free(image);
}

ImageRun *run_image_begin(RunImage *image) {
    return run_at(image, image->header->run_count);
}

void run_image_finish(RunImage *image, const uint8_t *labels) {
    ImageHeader *header = image->header;
    ImageRun *run = run_at(image, header->run_count++);
    memcpy((char *)run->features + feature_bytes(header), labels, header->job_count);
    run->hash = hash_run(image, run);
}

const ImageRun *run_image_run(const RunImage *image, int run) {
    return run_at(image, run);
}

const uint8_t *run_image_labels(const RunImage *image, int run) {
    return (const uint8_t *)run_at(image, run)->features + feature_bytes(image->header);
}

void run_image_write(RunImage *image, uint64_t stamp, FILE *out) {
    image->header->stamp = stamp;
    image->header->checksum = hash_header(image);
    fwrite(image->header, 1, image_bytes(image->header, image->header->run_count), out);
}

static bool is_sound(const RunImage *image, uint64_t stamp) {
    const ImageHeader *header = image->header;
    if (header->stamp != stamp || image_bytes(header, header->run_count) != image->capacity ||
        header->checksum != hash_header(image)) {
        return false;
    }
    for (int run = 0; run < header->run_count; run++) {
        if (run_at(image, run)->hash != hash_run(image, run_at(image, run))) {
            return false;
        }
    }
    return true;
}

RunImage *run_image_map(const char *path, uint64_t stamp) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return NULL;
    }
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && (size_t)status.st_size >= sizeof(ImageHeader)) {
        bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0);
    }
    close(descriptor);
    if (bytes == MAP_FAILED) {
        return NULL;
    }
    RunImage *image = memory_new(1, sizeof *image);
    *image = (RunImage){.header = bytes, .capacity = status.st_size, .mapped = true};
    if (!is_sound(image, stamp)) {
        run_image_free(image);
        return NULL;
    }
    return image;
}
