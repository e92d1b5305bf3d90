// Gives a search an order, from any host that sees its store.
#pragma once

#include "master/steering/order.h"

// Prints the answer once the order's effect is on disk, and fails if the order is refused or no
// master answers. If no search is running, it writes to the store itself. `operands` are as in an
// Order, NULL-terminated.
bool order_send(const char *store_path, OrderKind kind, const char *const *operands, bool undo,
                FILE *out, Error *error);

// Whether a master holds the store, or a joined job is about to take it over.
bool search_is_running(const Results *results);
