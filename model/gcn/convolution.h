// One graph convolution over a tile, with its skip, job vectors, ReLU and dropout.
#pragma once

#include "model/gcn/tile.h"

static inline Matrix convolution_input(const Tile *tile, int layer) {
    return layer == 0 ? tile->features : tile->outputs[layer - 1];
}

// Writes what the first layer multiplies, from the tile's features, as products_pack does.
void convolution_pack_inputs(const Tile *tile, Matrix result);

void convolution_forward(Tile *tile, int layer);

// Takes the gradient in the layer's output to its weights and to the output of the layer below.
void convolution_backward(Tile *tile, int layer);

// Takes the gradient in the first layer's output to the features: rows x features, padded. The
// tile is one of float32.
void convolution_feature_gradient(Tile *tile, Matrix result);
