#include "model/model_file.h"

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "safetensors is little-endian");

static const size_t max_file_size = (size_t)4 << 30;
static const uint64_t max_header_size = 100000000; // the format's own limit
static const char metadata_key[] = "__metadata__";

// By TensorType.
static const char *const type_names[] = {"F32", "F64", "I32", NULL};
static const size_t type_sizes[] = {sizeof(float), sizeof(double), sizeof(int32_t)};

typedef struct {
    char *name;
    TensorType type;
    size_t rows, columns;
    void *values;
} StoredTensor;

struct ModelFile {
    const ModelKind *kind;
    cJSON *description;
    StoredTensor *tensors;
    size_t count, capacity;
};

ModelFile *model_file_new(const ModelKind *kind) {
    ModelFile *file = memory_new(1, sizeof *file);
    file->kind = kind;
    file->description = cJSON_CreateObject();
    return file;
}

void model_file_free(ModelFile *file) {
    if (file == NULL) {
        return;
    }
    for (size_t i = 0; i < file->count; i++) {
        free(file->tensors[i].name);
        free(file->tensors[i].values);
    }
    free(file->tensors);
    cJSON_Delete(file->description);
    free(file);
}

cJSON *model_file_description(const ModelFile *file) {
    return file->description;
}

static size_t tensor_size(const StoredTensor *tensor) {
    return tensor->rows * tensor->columns * type_sizes[tensor->type];
}

void model_file_add(ModelFile *file, const char *name, TensorType type, size_t rows, size_t columns,
                    const void *values) {
    file->tensors =
        memory_reserve(file->tensors, &file->capacity, file->count + 1, sizeof *file->tensors);
    file->tensors[file->count++] = (StoredTensor){
        text_copy(name), type, rows, columns, memory_copy(values, rows * columns, type_sizes[type]),
    };
}

static int compare_name(const void *name, const void *tensor) {
    return strcmp(name, ((const StoredTensor *)tensor)->name);
}

static int compare_tensors(const void *a, const void *b) {
    return compare_name(((const StoredTensor *)a)->name, b);
}

// A monitor's state holds several tensors for each of thousands of nodes.
static const StoredTensor *find_tensor(const ModelFile *file, const char *name) {
    return file->count == 0
               ? NULL
               : bsearch(name, file->tensors, file->count, sizeof *file->tensors, compare_name);
}

const void *model_file_get(const ModelFile *file, const char *name, TensorType type, size_t rows,
                           size_t columns, Error *error) {
    const StoredTensor *tensor = find_tensor(file, name);
    if (tensor == NULL || tensor->type != type || tensor->rows != rows ||
        tensor->columns != columns) {
        error_set(error, ERROR_FAILURE, "the model lacks a tensor \"%s\" of %zu x %zu %s", name,
                  rows, columns, type_names[type]);
        return NULL;
    }
    return tensor->values;
}

size_t model_file_rows(const ModelFile *file, const char *name) {
    const StoredTensor *tensor = find_tensor(file, name);
    return tensor != NULL ? tensor->rows : 0;
}

// A sum, because other writers of the format put the same tensors in another order.
static NumberText checksum(const ModelFile *file, const char *description) {
    uint64_t sum = hash_text(0, description);
    for (size_t i = 0; i < file->count; i++) {
        const StoredTensor *tensor = &file->tensors[i];
        sum += hash_bytes(hash_text(0, tensor->name), tensor->values, tensor_size(tensor));
    }
    NumberText result;
    snprintf(result.text, sizeof result.text, "%016" PRIx64, sum);
    return result;
}

static cJSON *pair_to_json(size_t first, size_t second) {
    return cJSON_CreateDoubleArray((double[]){(double)first, (double)second}, 2);
}

static char *print_header(const ModelFile *file) {
    cJSON *header = cJSON_CreateObject();
    cJSON *metadata = cJSON_AddObjectToObject(header, metadata_key);
    char *description = json_print(file->description);
    cJSON_AddStringToObject(metadata, "wfhps_kind", file->kind->name);
    cJSON_AddStringToObject(metadata, "format_version", text_number(file->kind->version).text);
    cJSON_AddStringToObject(metadata, "wfhps_version", WFHPS_VERSION);
    cJSON_AddStringToObject(metadata, "checksum", checksum(file, description).text);
    cJSON_AddStringToObject(metadata, "description", description);
    free(description);
    size_t offset = 0;
    for (size_t i = 0; i < file->count; i++) {
        const StoredTensor *tensor = &file->tensors[i];
        cJSON *entry = cJSON_AddObjectToObject(header, tensor->name);
        cJSON_AddStringToObject(entry, "dtype", type_names[tensor->type]);
        json_set(entry, "shape", pair_to_json(tensor->rows, tensor->columns));
        json_set(entry, "data_offsets", pair_to_json(offset, offset + tensor_size(tensor)));
        offset += tensor_size(tensor);
    }
    char *text = json_print(header);
    cJSON_Delete(header);
    return text;
}

static bool check_size(const ModelFile *file, uint64_t header_size, const char *path,
                       Error *error) {
    size_t size = sizeof header_size + header_size;
    for (size_t i = 0; i < file->count; i++) {
        size += tensor_size(&file->tensors[i]);
    }
    return (size <= max_file_size && header_size <= max_header_size) ||
           error_fail(error,
                      "%s: not written, since it could not be read back: the limits are 4 GB, and "
                      "100 MB of header",
                      path);
}

bool model_file_write(const ModelFile *file, const char *path, Error *error) {
    char *header = print_header(file);
    uint64_t padded_size = (strlen(header) + 7) / 8 * 8;
    FileDraft draft;
    if (!check_size(file, padded_size, path, error) || !file_begin(&draft, path, error)) {
        free(header);
        return false;
    }
    fwrite(&padded_size, sizeof padded_size, 1, draft.stream);
    fprintf(draft.stream, "%-*s", (int)padded_size, header);
    free(header);
    for (size_t i = 0; i < file->count; i++) {
        fwrite(file->tensors[i].values, 1, tensor_size(&file->tensors[i]), draft.stream);
    }
    return file_commit(&draft, error);
}

static bool read_pair(const cJSON *array, size_t pair[2]) {
    if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) != 2) {
        return false;
    }
    for (int i = 0; i < 2; i++) {
        double value = cJSON_GetNumberValue(cJSON_GetArrayItem(array, i));
        if (!(value >= 0 && value < (double)max_file_size && value == floor(value))) {
            return false;
        }
        pair[i] = (size_t)value;
    }
    return true;
}

static const char *member_text(const cJSON *object, const char *key) {
    const char *text = cJSON_GetStringValue(json_get(object, key));
    return text != NULL ? text : "";
}

// Tensors that overlap would let a small file fill memory, so they draw on `unclaimed`.
static bool read_tensor(ModelFile *file, const cJSON *entry, const char *data, size_t size,
                        size_t *unclaimed, Error *error) {
    int type = text_find(type_names, member_text(entry, "dtype"));
    size_t shape[2];
    size_t span[2];
    if (type < 0 || !read_pair(json_get(entry, "shape"), shape) ||
        !read_pair(json_get(entry, "data_offsets"), span) || span[1] < span[0] ||
        (double)shape[0] * (double)shape[1] * (double)type_sizes[type] !=
            (double)(span[1] - span[0])) {
        return error_fail(error, "damaged: tensor \"%s\" has a bad type, shape or place",
                          entry->string);
    }
    if (span[1] > size || span[1] - span[0] > *unclaimed) {
        return error_fail(error, "truncated: it ends before tensor \"%s\" does", entry->string);
    }
    *unclaimed -= span[1] - span[0];
    model_file_add(file, entry->string, (TensorType)type, shape[0], shape[1], data + span[0]);
    return true;
}

static bool check_kind(const cJSON *metadata, const ModelKind *kind, Error *error) {
    const char *name = member_text(metadata, "wfhps_kind");
    if (name[0] == '\0') {
        return error_fail(error, "a safetensors file, but not one that `wfhps train` wrote");
    }
    if (!text_equal(name, kind->name)) {
        return error_fail(error, "holds a %s, not a %s", name, kind->name);
    }
    long version = strtol(member_text(metadata, "format_version"), NULL, 10);
    if (version < 1) {
        return error_fail(error, "damaged: it has no format version");
    }
    if (version > kind->version) {
        return error_fail(error,
                          "has format version %ld, from wfhps %s, but this wfhps reads only up to "
                          "version %d: use a newer one",
                          version, member_text(metadata, "wfhps_version"), kind->version);
    }
    return true;
}

static bool read_contents(ModelFile *file, const cJSON *header, const char *data, size_t size,
                          Error *error) {
    const cJSON *metadata = json_get(header, metadata_key);
    if (!check_kind(metadata, file->kind, error)) {
        return false;
    }
    size_t unclaimed = size;
    const cJSON *entry;
    cJSON_ArrayForEach(entry, header) {
        if (entry != metadata && !read_tensor(file, entry, data, size, &unclaimed, error)) {
            return false;
        }
    }
    if (file->count > 0) {
        qsort(file->tensors, file->count, sizeof *file->tensors, compare_tensors);
    }
    const char *description = member_text(metadata, "description");
    // Someone who edits a model on purpose drops the checksum.
    if (json_get(metadata, "checksum") != NULL &&
        !text_equal(member_text(metadata, "checksum"), checksum(file, description).text)) {
        return error_fail(error, "damaged: its contents do not match its checksum");
    }
    cJSON_Delete(file->description);
    file->description = json_parse(description, strlen(description), error);
    return cJSON_IsObject(file->description) ||
           error_fail(error, "damaged: its description is not a JSON object");
}

static bool read_bytes(ModelFile *file, const char *bytes, size_t size, Error *error) {
    uint64_t header_size = 0;
    if (size <= sizeof header_size) {
        return error_fail(error, "too short to be a model file: it has %zu bytes", size);
    }
    memcpy(&header_size, bytes, sizeof header_size);
    bytes += sizeof header_size;
    size -= sizeof header_size;
    if (header_size > max_header_size || bytes[0] != '{') {
        return error_fail(error, "not a model file: `wfhps train -o FILE` writes one");
    }
    if (header_size > size) {
        return error_fail(error, "truncated: it ends inside its header");
    }
    cJSON *header = json_parse(bytes, header_size, error);
    if (header == NULL) {
        return error_fail(error, "damaged: its header is not JSON");
    }
    bool ok = read_contents(file, header, bytes + header_size, size - header_size, error);
    cJSON_Delete(header);
    return ok;
}

ModelFile *model_file_read(const char *path, const ModelKind *kind, Error *error) {
    size_t size;
    char *bytes = file_read(path, max_file_size, &size, error);
    if (bytes == NULL) {
        return NULL;
    }
    ModelFile *file = model_file_new(kind);
    if (!read_bytes(file, bytes, size, error)) {
        error_prepend(error, "%s", path);
        model_file_free(file);
        file = NULL;
    }
    free(bytes);
    return file;
}
