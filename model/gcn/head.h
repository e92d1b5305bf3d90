// What follows the convolutions over a tile: pooling, the two dense layers and the loss.
#pragma once

#include "model/gcn/tile.h"

// Leaves the logits in the tile.
void head_forward(Tile *tile);

// Writes samples x classes, without padding. This and head_backward each use up the logits.
void head_probabilities(Tile *tile, float *probabilities);

// Returns `scale` times the tile's sum of weighted cross-entropies, and takes the gradient of that
// to the head's weights and to the output of the last convolution.
double head_backward(Tile *tile, float scale);
