// The seam through which a network trains on something other than the processor. While a device is
// attached, the weights and the gradient in the Gcn are current only after `fetch`.
#pragma once

#include "model/gcn/gcn.h"

typedef struct {
    void (*bind)(Gcn *gcn);
    // Returns the loss, with each label's weight times `loss_scale`, and keeps its gradient.
    double (*find_gradient)(Gcn *gcn, const int *batch, int count, const GcnTraining *training,
                            float loss_scale);
    void (*update)(Gcn *gcn, const AdamSettings *settings);
    void (*predict)(Gcn *gcn, const int *batch, int count, float *probabilities);
    void (*fetch)(const Gcn *gcn);
    void (*send_weights)(Gcn *gcn);
    void (*release)(Gcn *gcn);
} GcnDevice;
