#include "model/kernels/vector/set.h"

#define QUOTE_WORD(word) #word
#define QUOTE(word) QUOTE_WORD(word)

const Kernels IN_SET(kernels) = {
    .name = QUOTE(KERNEL_SET),
    .multiply = IN_SET(multiply),
    .dot_rows = IN_SET(dot_rows),
    .transpose = IN_SET(transpose),
    .pad_rows = IN_SET(pad_rows),
    .aggregate = IN_SET(aggregate),
    .sum_rows = IN_SET(sum_rows),
    .scatter_rows = IN_SET(scatter_rows),
    .add = IN_SET(add),
    .dropout = IN_SET(dropout),
    .pool = IN_SET(pool),
    .unpool = IN_SET(unpool),
    .softmax = IN_SET(softmax),
    .cross_entropy = IN_SET(cross_entropy),
    .lstm_forward = IN_SET(lstm_forward),
    .lstm_backward = IN_SET(lstm_backward),
    .adam = IN_SET(adam),
};
