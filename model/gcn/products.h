// The dense products of a tile, in its precision. A layer sums several terms, each an input times
// weights. In float32 each is a product of its own. In bfloat16 the inputs are rounded side by side
// and the weights lie one below the other, so that one product takes them all.
#pragma once

#include "model/gcn/tile.h"

enum { MAX_TERMS = MAX_DIRECTIONS + 1 };

// The terms of one sum have weights of one shape, which follow each other in the block.
typedef struct {
    Matrix input;
    const TensorLayout *part;
} Term;

// Brings the tile's transposed and rounded weights up to date. Each thread makes its own, which is
// quicker than fetching them from another core's cache.
void products_prepare(Tile *tile);

// Completes `whole`, which lacks the factors and their sizes, with the sum of input x weights.
void products_forward(const Tile *tile, Product whole, const Term *terms, int count);

// Here the terms' inputs are deltas. Adds transposed `input` x deltas to the gradient of each
// term's weights, and then completes `whole` with the sum of deltas x transposed weights.
void products_backward(const Tile *tile, Matrix input, Product whole, const Term *terms, int count);

// Writes the terms' inputs side by side, each in tile_packed_width places, with no padding.
void products_pack(const Tile *tile, Matrix result, int rows, const Term *terms, int count);

// For the first layer, whose terms are views of the tile's packed `inputs` where it has those. No
// gradient passes to them, so going backward only adds to that of the weights.
void products_first_forward(const Tile *tile, Product whole, const Term *terms, int count);
void products_first_backward(const Tile *tile, Matrix deltas, const Term *terms, int count);

// Adds the rows of `deltas` to the gradient of the bias.
void products_add_bias_gradient(const Tile *tile, const TensorLayout *bias, Matrix deltas,
                                int rows);

// A product that takes a gradient back through the ReLU and dropout that left `values`, in place.
Product products_gated(Matrix values, int rows, float dropout);
