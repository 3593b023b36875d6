// The usual launch, with no gradient and no tracer, runs no Python code here: each hook that it calls is a builtin.
#include "python/torch.h"

enum { PROBES, REFUSE_TRACING, IS_GRAD_ENABLED, TRACK, INCREMENT_VERSION }; // the items of HOOKS in tlc/_torch.py

static bool run_hook(const Call *call, int hook, PyObject *first, PyObject *second) {
    PyObject *result = PyObject_CallFunctionObjArgs(PyTuple_GetItem(call->torch_hooks, hook), first, second, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

// Takes over `object`, which is NULL after an exception.
static bool equals(PyObject *object, PyObject *expected) {
    bool equal = object && PyObject_RichCompareBool(object, expected, Py_EQ) > 0;
    Py_XDECREF(object);
    return equal;
}

bool torch_check_tracers(Call *call) {
    PyObject *probes = PyTuple_GetItem(call->torch_hooks, PROBES);
    for (Py_ssize_t i = 0, count = PyTuple_Size(probes); i < count && !call->torch_is_watching; i++) {
        PyObject *probe = PyTuple_GetItem(probes, i);
        call->torch_is_watching = !equals(PyObject_CallNoArgs(PyTuple_GetItem(probe, 0)), PyTuple_GetItem(probe, 1));
    }
    if (!call->torch_is_watching) return true;
    return !PyErr_Occurred() && run_hook(call, REFUSE_TRACING, (PyObject *)call->launcher, NULL);
}

static bool may_need_gradient(const Call *call) {
    if (equals(PyObject_CallNoArgs(PyTuple_GetItem(call->torch_hooks, IS_GRAD_ENABLED)), Py_False)) return false;
    for (int i = 0; i < call->count && !PyErr_Occurred(); i++)
        if (call->torch_arguments >> i & 1 &&
            !equals(PyObject_GetAttr(call->objects[i], call->launcher->requires_grad), Py_False))
            return true;
    return false;
}

// `chosen` has a bit for each parameter.
static PyObject *tuple_of_objects(const Call *call, uint64_t chosen) {
    PyObject *tuple = PyTuple_New(__builtin_popcountll(chosen));
    for (int at = 0; chosen && tuple; chosen &= chosen - 1)
        PyTuple_SetItem(tuple, at++, Py_NewRef(call->objects[__builtin_ctzll(chosen)]));
    return tuple;
}

static bool track(const Call *call) {
    PyObject *arguments = PyTuple_New(call->count);
    for (int i = 0; i < call->count && arguments; i++) PyTuple_SetItem(arguments, i, Py_NewRef(call->objects[i]));
    bool done = arguments && run_hook(call, TRACK, (PyObject *)call->launcher, arguments);
    Py_XDECREF(arguments);
    return done;
}

bool torch_announce_writes(const Call *call) {
    bool is_tracked = call->torch_is_watching || may_need_gradient(call);
    if (PyErr_Occurred() || (is_tracked && !track(call))) return false;
    if (!call->torch_written) return true;
    PyObject *written = tuple_of_objects(call, call->torch_written);
    bool done = written && run_hook(call, INCREMENT_VERSION, written, NULL);
    Py_XDECREF(written);
    return done;
}
