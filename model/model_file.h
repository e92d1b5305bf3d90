// A trained model on disk, in safetensors form: named matrices, and under "__metadata__" the kind
// of model, that kind's format version, a JSON description and a checksum.
#pragma once

#include "common/base/json.h"

typedef enum { TENSOR_FLOAT, TENSOR_DOUBLE, TENSOR_INT32 } TensorType;

typedef struct {
    const char *name; // as it is stored, and as messages show it: "workflow detector"
    int version;      // written to new files; a file with a higher one is refused
} ModelKind;

typedef struct ModelFile ModelFile;

// An empty file in memory.
ALLOCATES ModelFile *model_file_new(const ModelKind *kind);
// Refuses a truncated, damaged, foreign or newer file, in an error that starts with the path.
ModelFile *model_file_read(const char *path, const ModelKind *kind, Error *error);
// The file appears whole or not at all.
bool model_file_write(const ModelFile *file, const char *path, Error *error);
void model_file_free(ModelFile *file);

// The object, owned by the file, for all that is not a tensor. Whoever reads it must check it.
cJSON *model_file_description(const ModelFile *file);

// Copies a row-major matrix.
void model_file_add(ModelFile *file, const char *name, TensorType type, size_t rows, size_t columns,
                    const void *values);

// These two are for a file that was read.
// The values, owned by the file. Fails unless the tensor has exactly this type and shape, so that
// sizes taken from the description are known to be no larger than the file once it succeeds.
const void *model_file_get(const ModelFile *file, const char *name, TensorType type, size_t rows,
                           size_t columns, Error *error);
// 0 if there is no such tensor.
size_t model_file_rows(const ModelFile *file, const char *name);
