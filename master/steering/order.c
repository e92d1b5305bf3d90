#include "master/steering/order.h"

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/json.h"
#include "common/base/record_file.h"
#include "common/os/inbox.h"
#include "master/results/results_private.h"
#include "master/store/lock.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define ORDER_PREFIX "order-"
#define TAKEN_SUFFIX ".taken"

enum { ORDER_FORMAT = 1 };

static const char *const kind_names[] = {"add", "extend", "stop", "retry", "exclude", NULL};

Order order_make(OrderKind kind, const char *const *operands, bool undo, Results *results) {
    Order order = {.run = results->run.number, .kind = kind, .undo = undo};
    snprintf(order.id, sizeof order.id, "%014" PRIx64 "%016" PRIx64, (uint64_t)(clock_wall() * 1e6),
             hash_text((uint64_t)getpid(), lock_host().text));
    snprintf(order.store_id, sizeof order.store_id, "%s", results->store_id);
    for (; *operands; operands++) {
        string_list_add(&order.operands, text_copy(*operands));
    }
    return order;
}

void order_free(Order *order) {
    string_list_free(&order->operands);
}

bool order_drains(const Order *order) {
    return order->kind == ORDER_STOP && order->operands.count == 0;
}

char *order_describe(const Order *order) {
    char *text;
    size_t length;
    FILE *out = text_stream(&text, &length);
    fputs(kind_names[order->kind], out);
    fputs(order->kind == ORDER_EXTEND ? " --trials" : order->undo ? " --undo" : "", out);
    for (size_t i = 0; i < order->operands.count; i++) {
        char *word = text_shell_word(order->operands.items[i]);
        fprintf(out, " %s", word);
        free(word);
    }
    fclose(out);
    return text;
}

bool order_read_number(const char *text, const char *what, int *number, Error *error) {
    char *end;
    long long value = strtoll(text, &end, 10);
    *number = (int)value;
    return (!*end && value >= 1 && value <= INT_MAX) ||
           error_usage(error, "expected %s, a whole number from 1 to %d, not \"%.80s\"", what,
                       INT_MAX, text);
}

static cJSON *order_to_record(const Order *order) {
    cJSON *record = memory_check(cJSON_CreateObject());
    cJSON_AddNumberToObject(record, "format", ORDER_FORMAT);
    cJSON_AddStringToObject(record, "id", order->id);
    cJSON_AddStringToObject(record, "store", order->store_id);
    cJSON_AddNumberToObject(record, "run", order->run);
    cJSON_AddStringToObject(record, "kind", kind_names[order->kind]);
    cJSON_AddBoolToObject(record, "undo", order->undo);
    cJSON *operands = cJSON_AddArrayToObject(record, "operands");
    for (size_t i = 0; i < order->operands.count; i++) {
        cJSON_AddItemToArray(operands, cJSON_CreateString(order->operands.items[i]));
    }
    return record;
}

static const char *text_of(const cJSON *value) {
    return cJSON_IsString(value) ? value->valuestring : "";
}

static bool order_from_record(const cJSON *record, Order *order) {
    int kind = text_find(kind_names, text_of(json_get(record, "kind")));
    if (cJSON_GetNumberValue(json_get(record, "format")) != ORDER_FORMAT || kind < 0 ||
        !cJSON_IsNumber(json_get(record, "run"))) {
        return false;
    }
    *order = (Order){.run = json_get(record, "run")->valueint,
                     .kind = (OrderKind)kind,
                     .undo = cJSON_IsTrue(json_get(record, "undo"))};
    snprintf(order->id, sizeof order->id, "%s", text_of(json_get(record, "id")));
    snprintf(order->store_id, sizeof order->store_id, "%s", text_of(json_get(record, "store")));
    const cJSON *operand;
    cJSON_ArrayForEach(operand, json_get(record, "operands")) {
        string_list_add(&order->operands, text_copy(text_of(operand)));
    }
    return true;
}

static bool delete_file(const Order *order, const char *store_path, const char *suffix) {
    char *inbox = inbox_path(store_path);
    char *path = text_format("%s/" ORDER_PREFIX "%s%s", inbox, order->id, suffix);
    bool deleted = unlink(path) == 0;
    free(path);
    free(inbox);
    return deleted;
}

bool order_withdraw(const Order *order, const char *store_path) {
    return delete_file(order, store_path, "");
}

void order_remove(const Order *order, const char *store_path) {
    if (!order_withdraw(order, store_path)) {
        delete_file(order, store_path, TAKEN_SUFFIX);
    }
}

bool order_post(const Order *order, const char *store_path, Error *error) {
    char *name = text_format(ORDER_PREFIX "%s", order->id);
    int descriptor = inbox_create(store_path, name, error);
    free(name);
    if (descriptor < 0) {
        return false;
    }
    cJSON *record = order_to_record(order);
    bool written = record_append(descriptor, record, error);
    cJSON_Delete(record);
    // NFS sends the record, and reports a full disk, only now.
    written = (close(descriptor) == 0 || error_fail(error, "cannot write the order")) && written;
    if (!written) {
        order_withdraw(order, store_path);
    }
    return written || error_context(error, "%s-inbox", store_path);
}

void order_list(const char *store_path, PathList *paths) {
    inbox_list(store_path, ORDER_PREFIX, paths);
}

bool order_take(const char *path, Order *order) {
    RecordReader reader = record_reader_make(path);
    cJSON *record = record_reader_next(&reader);
    record_reader_free(&reader);
    bool is_whole = order_from_record(record, order);
    cJSON_Delete(record);
    char *taken_path = text_format("%s" TAKEN_SUFFIX, path);
    bool taken = is_whole && (text_ends_with(path, TAKEN_SUFFIX) || rename(path, taken_path) == 0);
    free(taken_path);
    if (is_whole && !taken) {
        order_free(order);
    }
    return taken;
}

bool order_find_answer(const Order *order, Results *results, Error *answer) {
    sqlite3_stmt *row = database_prepare(results->database,
                                         "SELECT status, answer FROM _orders WHERE id = ?", NULL);
    sqlite3_bind_text(row, 1, order->id, -1, SQLITE_TRANSIENT);
    bool found = database_step(results->database, row);
    if (found) {
        error_set(answer, (ErrorKind)sqlite3_column_int(row, 0), "%s", column_text(row, 1));
    }
    sqlite3_reset(row);
    return found;
}

bool order_is_for(const Order *order, Results *results) {
    return text_equal(order->store_id, results->store_id);
}
