#include "model/kernels/kernels.h"

#include "common/base/log.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

extern const Kernels portable_kernels;

#ifdef __x86_64__

#include <pmmintrin.h>

extern const Kernels avx2_kernels, avx512_kernels;

const Kernels *kernels_supported(int index) {
    static const Kernels *const sets[] = {&portable_kernels, &avx2_kernels, &avx512_kernels};
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    return index < 1 + avx2 + avx512 ? sets[index] : NULL;
}

unsigned kernels_flush_subnormals(void) {
    unsigned state = _mm_getcsr();
    _mm_setcsr(state | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return state;
}

void kernels_restore_subnormals(unsigned state) {
    _mm_setcsr(state);
}

#else

const Kernels *kernels_supported(int index) {
    return index == 0 ? &portable_kernels : NULL;
}

// Arm's server cores handle subnormals at full speed.
unsigned kernels_flush_subnormals(void) {
    return 0;
}

void kernels_restore_subnormals(unsigned state) {
    (void)state;
}

#endif

#ifdef HAVE_BFLOAT16

extern const Bfloat16Kernels bfloat16_kernels;

const Bfloat16Kernels *kernels_bfloat16(const Kernels *kernels) {
    bool runs = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                __builtin_cpu_supports("avx512bf16");
    return runs && kernels == &avx512_kernels ? &bfloat16_kernels : NULL;
}

bool kernels_prefer_bfloat16(void) {
    return kernels_bfloat16(kernels_get()) != NULL && __builtin_cpu_is("amd");
}

#else

const Bfloat16Kernels *kernels_bfloat16(const Kernels *kernels) {
    (void)kernels;
    return NULL;
}

bool kernels_prefer_bfloat16(void) {
    return false;
}

#endif

static const Kernels *chosen;

static void choose(void) {
    const char *wanted = getenv("WFHPS_KERNELS");
    bool is_named = wanted && *wanted;
    for (int i = 0; kernels_supported(i); i++) {
        chosen = kernels_supported(i);
        if (is_named && strcasecmp(wanted, chosen->name) == 0) {
            return;
        }
    }
    if (is_named) {
        log_warning("WFHPS_KERNELS is \"%s\", but must be one of portable, avx2 and avx512 that "
                    "this processor runs; using %s",
                    wanted, chosen->name);
    }
}

const Kernels *kernels_get(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}
