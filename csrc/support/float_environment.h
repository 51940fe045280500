/* Control of the IEEE 754 floating-point environment of the calling thread.
 *
 * The kernels need the standard mode: gradual underflow, rounding to nearest and masked traps. A host process may have
 * set another one, so every entry point installs the standard mode and restores the host's before it returns. */
#ifndef JT_FLOAT_ENVIRONMENT_H
#define JT_FLOAT_ENVIRONMENT_H

#include <stdbool.h>
#include <stdint.h>

/* The control bits of MXCSR or FPCR. On other processors, the rounding direction of <fenv.h>. */
typedef uint64_t jt_float_mode;

/* Installs the standard mode and returns the previous one. It writes no register if the mode is standard already. */
jt_float_mode jt_enter_standard_float_mode(void);
void jt_restore_float_mode(jt_float_mode previous);

/* Returns whether an operation on this thread has overflowed or underflowed since the last call. */
bool jt_test_and_clear_range_flags(void);
/* Returns whether the range flags are ever raised; emulators such as Valgrind raise none. Call it in standard mode. */
bool jt_has_range_flags(void);

/* Calls foreign code, and undoes its changes to the mode and the range flags. Returns the callback's result. */
int jt_call_preserving_float_environment(int (*callback)(void));

#endif
