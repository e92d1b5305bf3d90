// The few AVX-512 intrinsics that the kernels use, in plain C after Intel's descriptions of them.
// scripts/test-avx512.sh builds with this header, to test those kernels on any x86-64 processor.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef float __m512 __attribute__((vector_size(64)));
typedef uint16_t __m512i __attribute__((vector_size(64)));
typedef uint16_t __m256i __attribute__((vector_size(32)));
typedef __m512i __m512bh;
typedef uint8_t __mmask8;
typedef uint16_t __mmask16;

// To the nearest, with ties to even. Subnormals become zero, and NaN stays NaN.
static inline uint16_t emulated_round(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value)) {
        return bits >> 16 | 0x40;
    }
    return bits & 0x7f800000 ? (bits + 0x7fff + (bits >> 16 & 1)) >> 16 : bits >> 16 & 0x8000;
}

static inline __m512bh _mm512_cvtne2ps_pbh(__m512 high, __m512 low) {
    __m512bh result;
    for (int i = 0; i < 32; i++) {
        result[i] = emulated_round(i < 16 ? low[i] : high[i - 16]);
    }
    return result;
}

static inline __m512 _mm512_dpbf16_ps(__m512 sum, __m512bh left, __m512bh right) {
    typedef uint32_t Pairs __attribute__((vector_size(64)));
    sum += (__m512)((Pairs)left & 0xffff0000) * (__m512)((Pairs)right & 0xffff0000);
    return sum + (__m512)((Pairs)left << 16) * (__m512)((Pairs)right << 16);
}

static inline __m512i _mm512_permutex2var_epi16(__m512i first, __m512i places, __m512i second) {
    __m512i result;
    for (int i = 0; i < 32; i++) {
        result[i] = places[i] & 32 ? second[places[i] & 31] : first[places[i] & 31];
    }
    return result;
}

static inline __m512i _mm512_permutexvar_epi16(__m512i places, __m512i source) {
    return _mm512_permutex2var_epi16(source, places, source);
}

static inline __m512i _mm512_setzero_si512(void) {
    return (__m512i){0};
}

static inline __m256i _mm512_extracti64x4_epi64(__m512i source, int half) {
    __m256i result;
    memcpy(&result, (const char *)&source + half * sizeof result, sizeof result);
    return result;
}

static inline __m256i _mm512_castsi512_si256(__m512i source) {
    return _mm512_extracti64x4_epi64(source, 0);
}

static inline void emulated_store(char *target, unsigned mask, const char *source) {
    for (; mask != 0; mask >>= 1, target += 4, source += 4) {
        if (mask & 1) {
            memcpy(target, source, 4);
        }
    }
}

static inline void _mm512_mask_storeu_epi32(void *target, __mmask16 mask, __m512i source) {
    emulated_store(target, mask, (const char *)&source);
}

static inline void _mm256_mask_storeu_epi32(void *target, __mmask8 mask, __m256i source) {
    emulated_store(target, mask, (const char *)&source);
}
