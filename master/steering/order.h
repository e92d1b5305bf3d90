// An order to a search, and its way to the master: one record in a file of the store's inbox. The
// master takes it by renaming the file, and its sender withdraws it by deleting the file, so only
// one of them can succeed. The answer is stored with the order's effects, in one transaction.
#pragma once

#include "common/base/text.h"
#include "master/results/results.h"

typedef enum { ORDER_ADD, ORDER_EXTEND, ORDER_STOP, ORDER_RETRY, ORDER_EXCLUDE } OrderKind;

typedef struct {
    char id[40];       // sorts by the time of sending
    char store_id[32]; // a later store of the same name has another
    int run;           // the latest when it was sent
    OrderKind kind;
    StringList operands; // NAME=VALUE for add, the budget for extend, and otherwise trials
    bool undo;
} Order;

// `operands` is NULL-terminated, and is copied.
Order order_make(OrderKind kind, const char *const *operands, bool undo, Results *results);
void order_free(Order *order);

// Whether it is `stop` without trials.
bool order_drains(const Order *order);
// As it was typed, without the store. The caller frees it.
ALLOCATES char *order_describe(const Order *order);
// A trial's number or a budget.
bool order_read_number(const char *text, const char *what, int *number, Error *error);

bool order_post(const Order *order, const char *store_path, Error *error);
// False if it is not posted, or a master has taken it.
bool order_withdraw(const Order *order, const char *store_path);
// Deletes its file, taken or not.
void order_remove(const Order *order, const char *store_path);

// As inbox_list.
void order_list(const char *store_path, PathList *paths);
// False if the file is not yet whole, or has been withdrawn. After success, free the order.
bool order_take(const char *path, Order *order);

// Whether the store has the order's answer, which then goes to `answer`. The answer's kind is
// ERROR_NONE if the order was carried out.
bool order_find_answer(const Order *order, Results *results, Error *answer);
bool order_is_for(const Order *order, Results *results);
