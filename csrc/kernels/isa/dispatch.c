/* Run-time CPU dispatch: maps the processor's feature flags to the kernel tables that it can execute. */
#include "kernels/kernels.h"

extern const jt_isa_kernels jt_baseline_kernels, jt_avx2_kernels, jt_avx512_kernels;

const jt_isa_kernels *jt_get_isa_kernels(int index) {
    const jt_isa_kernels *supported[3];
    int count = 0;
#ifdef __x86_64__
    const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                            __builtin_cpu_supports("avx512vl");
    if (has_avx512) supported[count++] = &jt_avx512_kernels;
    if (has_avx2) supported[count++] = &jt_avx2_kernels;
#endif
    supported[count++] = &jt_baseline_kernels;
    return index >= 0 && index < count ? supported[index] : NULL;
}
