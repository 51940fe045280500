/* Reads and writes the floating-point control and status registers. <fenv.h> cannot reach the flush-to-zero bits, and
 * on x86-64 it also accesses the x87 unit, which takes longer than a small query. */
#include "support/float_environment.h"

#include <float.h>
#include <stdatomic.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

#define STANDARD_MODE _MM_MASK_MASK
#define RANGE_FLAGS (_MM_EXCEPT_OVERFLOW | _MM_EXCEPT_UNDERFLOW)

static jt_float_mode read_mode(void) { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
static void write_mode(jt_float_mode mode) { _mm_setcsr((_mm_getcsr() & _MM_EXCEPT_MASK) | (unsigned)mode); }
static bool test_range_flags(void) { return _mm_getcsr() & RANGE_FLAGS; }
static void clear_range_flags(void) { _mm_setcsr(_mm_getcsr() & ~RANGE_FLAGS); }
#else
#include <fenv.h>

static bool test_range_flags(void) { return fetestexcept(FE_OVERFLOW | FE_UNDERFLOW); }
static void clear_range_flags(void) { feclearexcept(FE_OVERFLOW | FE_UNDERFLOW); }

#if defined(__aarch64__)
#define STANDARD_MODE 0

static jt_float_mode read_mode(void) {
    jt_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void write_mode(jt_float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#define STANDARD_MODE FE_TONEAREST

static jt_float_mode read_mode(void) { return (jt_float_mode)fegetround(); }
static void write_mode(jt_float_mode mode) { fesetround((int)mode); }
#endif
#endif

jt_float_mode jt_enter_standard_float_mode(void) {
    const jt_float_mode previous = read_mode();
    if (previous != STANDARD_MODE) write_mode(STANDARD_MODE);
    return previous;
}

void jt_restore_float_mode(jt_float_mode previous) {
    if (previous != STANDARD_MODE) write_mode(previous);
}

bool jt_test_and_clear_range_flags(void) {
    const bool raised = test_range_flags();
    if (raised) clear_range_flags();
    return raised;
}

/* `volatile` keeps the compiler from folding the product or moving it across an access to the flags. */
static void compute_square(double value) {
    volatile double operand = value;
    operand = operand * operand;
}

static bool probe_range_flags(void) {
    clear_range_flags();
    compute_square(DBL_MIN);
    const bool detects_underflow = jt_test_and_clear_range_flags();
    compute_square(DBL_MAX);
    const bool detects_overflow = jt_test_and_clear_range_flags();
    return detects_underflow && detects_overflow;
}

bool jt_has_range_flags(void) {
    enum { UNTESTED, PRESENT, ABSENT };
    static atomic_int cached_result = UNTESTED;
    int result = atomic_load_explicit(&cached_result, memory_order_relaxed);
    if (result == UNTESTED) {
        result = probe_range_flags() ? PRESENT : ABSENT;
        atomic_store_explicit(&cached_result, result, memory_order_relaxed);
    }
    return result == PRESENT;
}

int jt_call_preserving_float_environment(int (*callback)(void)) {
    const jt_float_mode mode = read_mode();
    const bool was_out_of_range = test_range_flags();
    const int result = callback();
    write_mode(mode);
    clear_range_flags();
    if (was_out_of_range) compute_square(DBL_MIN);
    return result;
}
