/* The interface between the C core and the Python interpreter. Only the Cython modules include it. */
#ifndef JT_PYTHON_H
#define JT_PYTHON_H

#include <Python.h>

#include "support/common.h"

/* Runs Python's signal handlers. Returns nonzero, with the exception set, if one raised. */
static inline int jt_check_python_signals(void) {
    const PyGILState_STATE gil_state = PyGILState_Ensure();
    const int result = PyErr_CheckSignals();
    PyGILState_Release(gil_state);
    return result;
}

/* Returns -1, with an exception set, for any status but JT_OK. */
static inline int jt_raise_for_status(jt_status status) {
    if (status == JT_OK) return 0;
    if (status != JT_INTERRUPTED) PyErr_NoMemory(); /* an interruption has set its exception already */
    return -1;
}

#endif
