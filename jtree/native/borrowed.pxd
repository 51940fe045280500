# Access to Python objects without reference counting. Without the GIL, a change to the reference count of a shared
# object moves its cache line between processors.

from cpython.object cimport PyObject


cdef extern from *:
    """
    #ifdef Py_GIL_DISABLED
    #define JT_IS_FREE_THREADED 1
    #else
    #define JT_IS_FREE_THREADED 0
    #endif
    #define jt_load_acquire(source) __atomic_load_n(source, __ATOMIC_ACQUIRE)
    #define jt_store_release(target, value) __atomic_store_n(target, value, __ATOMIC_RELEASE)
    #define jt_create_instance(type, args) ((PyTypeObject *)(type))->tp_new((PyTypeObject *)(type), args, NULL)
    """
    const bint IS_FREE_THREADED "JT_IS_FREE_THREADED"
    void *load_acquire "jt_load_acquire"(void **source) noexcept
    void store_release "jt_store_release"(void **target, void *value) noexcept
    object create_instance "jt_create_instance"(object instance_type, tuple args)  # `__new__`, without `__init__`


cdef extern from "Python.h":
    PyObject *NONE "Py_None"
    bint is_exact_string "PyUnicode_CheckExact"(PyObject *value) noexcept
    Py_ssize_t get_reference_count "Py_REFCNT"(PyObject *value) noexcept
    PyObject *get_tuple_item "PyTuple_GET_ITEM"(PyObject *items, Py_ssize_t index) noexcept
    Py_ssize_t get_tuple_size "PyTuple_GET_SIZE"(PyObject *items) noexcept
