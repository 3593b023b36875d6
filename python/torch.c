// The usual launch, with no gradient and no tracer, runs no Python code here: each hook that it calls is a builtin.
#include "python/torch.h"

#include "python/dlpack.h"

// The items of HOOKS in tlc/_torch.py.
enum {
    PROBES,
    REFUSE_TRACING,
    IS_GRAD_ENABLED,
    TRACK,
    INCREMENT_VERSION,
    PLAIN_CLASSES,
    DTYPES,
    CURRENT_GPU,
    ALLOCATE_ON_HOST,
    ALLOCATE_ON_GPU
};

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
    PyObject *arguments = tuple_of_arguments(call);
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

static bool is_on_current_gpu(const Call *call) {
    PyObject *current = PyObject_CallNoArgs(PyTuple_GetItem(call->torch_hooks, CURRENT_GPU));
    bool is_current = current && PyLong_AsLong(current) == call->device;
    Py_XDECREF(current);
    return is_current;
}

// A dispatch mode or a subclass expects to see the allocation, and the quick allocator knows only the current GPU.
static bool may_allocate_directly(const Call *call) {
    PyObject *class = (PyObject *)Py_TYPE(call->objects[call->first]);
    return !call->torch_is_watching &&
           PySequence_Contains(PyTuple_GetItem(call->torch_hooks, PLAIN_CLASSES), class) > 0 &&
           (call->device == ON_HOST || is_on_current_gpu(call));
}

// The shape, the strides and the dtype. NULL, with no exception, if PyTorch lacks the type.
static PyObject *allocation_arguments(Call *call, const TlArgument *tensor) {
    Allocation *remembered = &call->launcher->allocations[call->torch_allocations++ % REMEMBERED_ALLOCATIONS];
    const TlArgument *last = &remembered->tensor;
    bool is_same = last->type == tensor->type && last->rank == tensor->rank;
    for (int mode = 0; mode < tensor->rank && is_same; mode++)
        is_same = last->shape[mode] == tensor->shape[mode] && last->strides[mode] == tensor->strides[mode];
    if (is_same) return Py_NewRef(remembered->arguments);
    PyObject *dtype = PyDict_GetItemString(PyTuple_GetItem(call->torch_hooks, DTYPES), tl_type_name(tensor->type));
    if (!dtype) return NULL;
    PyObject *arguments = Py_BuildValue("NNO", tuple_of_integers(tensor->shape, tensor->rank),
                                        tuple_of_integers(tensor->strides, tensor->rank), dtype);
    if (!arguments) return NULL;
    Py_XDECREF(remembered->arguments);
    *remembered = (Allocation){*tensor, Py_NewRef(arguments)};
    return arguments;
}

bool torch_allocate(Call *call, TlArgument *tensor, PyObject **object) {
    PyObject *arguments = call->exchange && may_allocate_directly(call) ? allocation_arguments(call, tensor) : NULL;
    if (!arguments) return false;
    int allocate = call->device == ON_HOST ? ALLOCATE_ON_HOST : ALLOCATE_ON_GPU;
    *object = PyObject_Call(PyTuple_GetItem(call->torch_hooks, allocate), arguments, NULL);
    Py_DECREF(arguments);
    DlpackTensor made;
    if (*object && call->exchange->describe(*object, &made)) Py_CLEAR(*object);
    if (*object) tensor->data = made.data + made.byte_offset;
    return *object;
}
