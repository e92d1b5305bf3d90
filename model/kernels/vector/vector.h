// The widest vector of the instruction set being compiled for. Arithmetic and comparison use C's
// operators, through the vector extension of GCC and Clang.
#pragma once

#include <stdint.h>
#include <string.h>

#define FOUR_LANES(pick, first) pick(first), pick((first) + 1), pick((first) + 2), pick((first) + 3)

// EACH_LANE lists pick(0), pick(1) and so on.
#if defined(__AVX512F__)
enum { LANES = 16, LANE_BITS = 4, VECTOR_REGISTERS = 32 };
#define EACH_LANE(pick)                                                                            \
    FOUR_LANES(pick, 0), FOUR_LANES(pick, 4), FOUR_LANES(pick, 8), FOUR_LANES(pick, 12)
#elif defined(__AVX2__)
enum { LANES = 8, LANE_BITS = 3, VECTOR_REGISTERS = 16 };
#define EACH_LANE(pick) FOUR_LANES(pick, 0), FOUR_LANES(pick, 4)
#elif defined(__aarch64__)
enum { LANES = 4, LANE_BITS = 2, VECTOR_REGISTERS = 32 };
#define EACH_LANE(pick) FOUR_LANES(pick, 0)
#else
enum { LANES = 4, LANE_BITS = 2, VECTOR_REGISTERS = 16 };
#define EACH_LANE(pick) FOUR_LANES(pick, 0)
#endif

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
// Also the result of a comparison: all bits set in the lanes where it holds.
typedef int32_t IntVector __attribute__((vector_size(LANES * sizeof(float))));
typedef uint32_t BitVector __attribute__((vector_size(LANES * sizeof(float))));

// Inlined with constant counts and unrolled, loops over arrays of vectors stay in registers.
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

INLINE Vector vector_load(const float *values) {
    Vector vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

INLINE void vector_store(float *values, Vector vector) {
    memcpy(values, &vector, sizeof vector);
}

INLINE IntVector vector_load_ints(const int *values) {
    IntVector vector;
    memcpy(&vector, values, sizeof vector);
    return vector;
}

INLINE Vector vector_fill(float value) {
    return value - (Vector){0};
}

// Lane i of the result is lane pick(i) of the two vectors laid end to end.
#ifdef __clang__
#define SHUFFLE(first, second, pick) __builtin_shufflevector(first, second, EACH_LANE(pick))
#else
#define SHUFFLE(first, second, pick) __builtin_shuffle(first, second, (IntVector){EACH_LANE(pick)})
#endif
#define PICK_LOW(lane) ((lane) / 2 + (lane) % 2 * LANES)
#define PICK_HIGH(lane) (PICK_LOW(lane) + LANES / 2)
#define PICK_IN_TURN(lane) ((lane) + (lane) % 2 * LANES)
#define PICK_NEIGHBOUR(lane) ((lane) ^ 1)

// a0 b0 a1 b1 ..., from the low or the high halves.
INLINE Vector vector_zip_low(Vector a, Vector b) {
    return SHUFFLE(a, b, PICK_LOW);
}

INLINE Vector vector_zip_high(Vector a, Vector b) {
    return SHUFFLE(a, b, PICK_HIGH);
}

// a0 b1 a2 b3 ...
INLINE Vector vector_alternate(Vector a, Vector b) {
    return SHUFFLE(a, b, PICK_IN_TURN);
}

// a1 a0 a3 a2 ...
INLINE Vector vector_swap_neighbours(Vector a) {
    return SHUFFLE(a, a, PICK_NEIGHBOUR);
}

// *value in every lane, bit for bit, even if it is no number.
INLINE Vector vector_fill_bits(const float *value) {
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    return (Vector)(bits + (BitVector){0});
}

// values[0], values[1], values[0], values[1] and so on, in one load.
INLINE Vector vector_fill_pair(const float *values) {
    typedef uint64_t PairVector __attribute__((vector_size(sizeof(Vector))));
    uint64_t pair;
    memcpy(&pair, values, sizeof pair);
    return (Vector)(pair + (PairVector){0});
}

// Zero where the condition fails.
INLINE Vector vector_where(IntVector condition, Vector vector) {
    return (Vector)(condition & (IntVector)vector);
}

INLINE Vector vector_select(IntVector condition, Vector chosen, Vector otherwise) {
    return (Vector)((condition & (IntVector)chosen) | (~condition & (IntVector)otherwise));
}

// These two keep a NaN in `vector`, so that a diverged model shows it.
INLINE Vector vector_max(Vector vector, Vector floor) {
    return vector_select(vector < floor, floor, vector);
}

INLINE Vector vector_min(Vector vector, Vector ceiling) {
    return vector_select(vector > ceiling, ceiling, vector);
}

INLINE Vector vector_relu(Vector vector) {
    return vector_where(~(vector < 0), vector);
}

INLINE Vector vector_sqrt(Vector vector) {
    float lanes[LANES];
    vector_store(lanes, vector);
    for (int lane = 0; lane < LANES; lane++) {
        lanes[lane] = __builtin_sqrtf(lanes[lane]);
    }
    return vector_load(lanes);
}

INLINE float vector_sum(Vector vector) {
    float sum = 0;
    for (int lane = 0; lane < LANES; lane++) {
        sum += vector[lane];
    }
    return sum;
}

// Within 3e-7 of exp(x), relatively. Arguments are held to the range -87 to 88.
INLINE Vector vector_exp(Vector x) {
    x = vector_min(vector_max(x, vector_fill(-87)), vector_fill(88));
    // Adding 1.5 * 2^23 rounds to an integer n, which is left in the low bits.
    const float rounder = 12582912;
    Vector shifted = x * 1.44269504F + rounder;
    Vector n = shifted - rounder;
    // exp(x) = 2^n exp(r). log(2) is split so that the first product is exact.
    Vector r = x - n * 0.693145751953125F - n * 1.42860682e-6F;
    Vector series = r * (1.0F / 720) + 1.0F / 120;
    series = series * r + 1.0F / 24;
    series = series * r + 1.0F / 6;
    series = series * r + 0.5F;
    series = series * r + 1;
    series = series * r + 1;
    return series * (Vector)(((BitVector)shifted + 127) << 23);
}

// For normal, positive, finite x.
INLINE Vector vector_log(Vector x) {
    // x = 2^n m with m within a factor of sqrt(2) of 1, and log(m) = 2 atanh((m - 1) / (m + 1)).
    const int root_half_bits = 0x3f3504f3;
    IntVector n = (IntVector)((BitVector)x - root_half_bits) >> 23;
    Vector m = (Vector)((BitVector)x - ((BitVector)n << 23));
    Vector z = (m - 1) / (m + 1);
    Vector square = z * z;
    Vector series = square * (2.0F / 7) + 2.0F / 5;
    series = series * square + 2.0F / 3;
    series = series * square + 2;
    // Exact, since 1.5 * 2^23 has units in its last place. GCC 8 lacks __builtin_convertvector.
    Vector exponent = (Vector)(n + 0x4b400000) - 0x1.8p23F;
    return series * z + exponent * 0.693147181F;
}
