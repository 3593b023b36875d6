// Reads a call's arguments, allocates its outputs, and copies the inputs whose strides the kernel refuses. A function
// here that fails, with false or NULL, has set a Python exception unless its comment says otherwise.
#include "python/call.h"

#include "python/dlpack.h"
#include "python/torch.h"
#include "runtime/bind.h"
#include "runtime/family.h"

PyObject *lenient_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *warnings_of(const TlModule *module) {
    int count = 0;
    while (tl_warning_at(module, count)) count++;
    PyObject *warnings = PyTuple_New(count);
    for (int i = 0; i < count && warnings; i++) PyTuple_SetItem(warnings, i, lenient_text(tl_warning_at(module, i)));
    return warnings;
}

PyObject *tuple_of_integers(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; i < count && tuple; i++) PyTuple_SetItem(tuple, i, PyLong_FromLongLong(numbers[i]));
    return tuple;
}

PyObject *tuple_of_arguments(const Call *call) {
    PyObject *tuple = PyTuple_New(call->count);
    for (int i = 0; i < call->count && tuple; i++)
        PyTuple_SetItem(tuple, i, Py_NewRef(call->objects[i] ? call->objects[i] : Py_None));
    return tuple;
}

static void raise_text(TlErrorKind kind, PyObject *text) {
    PyObject *errors = text ? PyImport_ImportModule("tlc._errors") : NULL;
    PyObject *type = errors ? PyObject_CallMethod(errors, "of_kind", "i", kind) : NULL;
    if (type) PyErr_SetObject(type, text);
    Py_XDECREF(type);
    Py_XDECREF(errors);
    Py_XDECREF(text);
}

PyObject *raise_error(TlError *error) {
    if (!PyErr_Occurred()) raise_text(error->kind, lenient_text(error->message));
    tl_error_free(error);
    return NULL;
}

#define REFUSE(call, format, ...)                                                                                      \
    (raise_text(TL_ERROR_ARGUMENT,                                                                                     \
                PyUnicode_FromFormat("%s: " format, tl_kernel_name((call)->launcher->kernel), __VA_ARGS__)),           \
     false)

static const char *name_of(const Call *call, int index) {
    return call->launcher->parameters[index].name;
}

// Restates the exception that is set, so that it names the parameter.
static bool blame(const Call *call, const char *name) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return false;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    (void)REFUSE(call, "%s cannot be used: %S", name, value ? value : type);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

// ---- One argument

static bool read_number(PyObject *object, TlArgument *number) {
    if (!PyIndex_Check(object)) {
        *number = tl_real(PyFloat_AsDouble(object));
        return !PyErr_Occurred();
    }
    int overflow;
    *number = tl_integer(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow) {
        PyObject *integer = PyNumber_Index(object);
        number->type = TL_U64;
        if (integer) number->integer = (int64_t)PyLong_AsUnsignedLongLong(integer);
        Py_XDECREF(integer);
    }
    return !PyErr_Occurred();
}

static TlType type_from_dlpack(const DlpackTensor *tensor) {
    static const TlType types[][4] = {
        [DLPACK_INT] = {TL_S8, TL_S16, TL_S32, TL_S64},
        [DLPACK_UINT] = {TL_U8, TL_U16, TL_U32, TL_U64},
        [DLPACK_FLOAT] = {TL_NO_TYPE, TL_F16, TL_F32, TL_F64},
        [DLPACK_BFLOAT] = {TL_NO_TYPE, TL_BF16},
        [DLPACK_BOOL] = {TL_BOOL},
        [DLPACK_E4M3] = {TL_E4M3},
        [DLPACK_E5M2] = {TL_E5M2},
        [DLPACK_E8M0] = {TL_E8M0},
    };
    for (int width = 0; width < 4 && tensor->lanes == 1 && tensor->type_code <= DLPACK_E8M0; width++)
        if (tensor->type_bits == 8 << width) return types[tensor->type_code][width];
    return TL_NO_TYPE;
}

// The quick way, for the common case. Returns false, with no exception, where the framework must be asked instead.
static bool describe_through_dlpack(const Call *call, const DlpackExchange *exchange, int index, TlArgument *array,
                                    int *device) {
    DlpackTensor tensor;
    // DLPack has no word for PyTorch's lazily negated views.
    PyObject *negated = PyObject_CallMethodObjArgs(call->objects[index], call->launcher->is_neg, NULL);
    Py_XDECREF(negated);
    if (negated != Py_False || exchange->describe(call->objects[index], &tensor)) {
        PyErr_Clear();
        return false;
    }
    *array = tl_tensor(tensor.data, type_from_dlpack(&tensor), tensor.rank, tensor.shape, tensor.strides);
    *device = tensor.device_kind == DLPACK_CUDA ? tensor.device : ON_HOST;
    return array->type && !tensor.byte_offset && tensor.device_kind <= DLPACK_PINNED;
}

static bool describe_through_python(const Call *call, PyObject *framework, int index, bool written, TlArgument *array,
                                    int *device) {
    PyObject *description = PyObject_CallMethod(framework, "describe", "Oi", call->objects[index], written);
    PyObject *shape, *strides;
    unsigned long long address;
    const char *type;
    if (description && PyArg_ParseTuple(description, "KsOOi", &address, &type, &shape, &strides, device)) {
        *array = (TlArgument){tl_type_named(type), (int)PyTuple_Size(shape), .data = (void *)(uintptr_t)address};
        for (int mode = 0; mode < array->rank && mode < TL_MAX_RANK; mode++) {
            array->shape[mode] = PyLong_AsLongLong(PyTuple_GetItem(shape, mode));
            array->strides[mode] = PyLong_AsLongLong(PyTuple_GetItem(strides, mode));
        }
    }
    Py_XDECREF(description);
    return !PyErr_Occurred();
}

static const DlpackExchange *exchange_in(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, DLPACK_EXCHANGE_CAPSULE)) return NULL;
    const DlpackExchange *exchange = PyCapsule_GetPointer(capsule, DLPACK_EXCHANGE_CAPSULE);
    return exchange->major == DLPACK_VERSION && exchange->describe ? exchange : NULL;
}

static PyObject *item_or_null(PyObject *tuple, int index) {
    PyObject *item = PyTuple_GetItem(tuple, index);
    return item == Py_None ? NULL : item;
}

static bool find_class(Launcher *launcher, PyObject *object, ArrayClass *class) {
    *class = launcher->last_array;
    if (class->type == Py_TYPE(object)) return true;
    *class = (ArrayClass){.type = Py_TYPE(object)};
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object)) return true;
    PyObject *row = PyObject_GetItem(launcher->frameworks, (PyObject *)class->type);
    if (!row) return false;
    Py_DECREF(row); // the table keeps it
    if (row == Py_None) return true;
    *class = launcher->last_array =
        (ArrayClass){class->type, PyTuple_GetItem(row, 0), exchange_in(PyTuple_GetItem(row, 1)), item_or_null(row, 2),
                     item_or_null(row, 3)};
    return true;
}

static const char *place_text(int device, char text[static 32]) {
    snprintf(text, 32, device == ON_HOST ? "the CPU" : "GPU %d", device);
    return text;
}

// `written` is false for an array that was allocated here, which may be written whatever its framework says.
static bool read_argument(Call *call, int index, bool written) {
    ArrayClass class;
    if (!find_class(call->launcher, call->objects[index], &class)) return false;
    TlArgument *argument = &call->arguments[index];
    if (!class.framework) {
        if (call->launcher->parameters[index].rank != TL_SCALAR_RANK)
            return REFUSE(call, "%s must be a PyTorch, CuPy, JAX or NumPy array, not %S", name_of(call, index),
                          Py_TYPE(call->objects[index]));
        return read_number(call->objects[index], argument) || blame(call, name_of(call, index));
    }
    call->call_traced = class.call_traced;
    if (class.call_traced) return REFUSE(call, "%s is being traced, so it has no memory yet", name_of(call, index));
    PyObject *framework = class.framework;
    const DlpackExchange *exchange = class.exchange;
    if (class.torch_hooks) {
        call->torch_hooks = class.torch_hooks;
        if (!call->torch_arguments && !torch_check_tracers(call)) return false;
        call->torch_arguments |= UINT64_C(1) << index;
        call->torch_written |= (uint64_t)written << index;
    }
    int device = ON_HOST;
    if (!(exchange && describe_through_dlpack(call, exchange, index, argument, &device)) &&
        !describe_through_python(call, framework, index, written, argument, &device))
        return blame(call, name_of(call, index));
    if (call->first < 0) {
        call->first = index;
        call->device = device;
        call->framework = framework;
        call->exchange = exchange;
    }
    char here[32], there[32];
    if (device != call->device)
        return REFUSE(call, "%s is on %s, but %s is on %s", name_of(call, index), place_text(device, here),
                      name_of(call, call->first), place_text(call->device, there));
    if (device != ON_HOST && framework != call->framework)
        return REFUSE(call, "%s and %s belong to different frameworks, whose streams are not ordered",
                      name_of(call, index), name_of(call, call->first));
    return true;
}

// ---- All of them

typedef struct NamedExtents {
    TlExtent items[TL_MAX_PARAMETERS];
    TlConstant constants[MAX_GIVEN_CONSTANTS];
    int count, constant_count;
} NamedExtents;

static void keep(Call *call, int index, PyObject *object) {
    if (object != Py_None) call->objects[index] = Py_NewRef(object);
}

static bool read_constant(Call *call, const char *name, PyObject *value, TlConstant *constant) {
    *constant = (TlConstant){.name = name};
    PyObject *spelling = PyUnicode_Check(value) || PyLong_Check(value)
                             ? Py_NewRef(value)
                             : PyObject_CallMethod(call->launcher->frameworks, "type_name", "(O)", value);
    const char *text = spelling && PyUnicode_Check(spelling) ? PyUnicode_AsUTF8AndSize(spelling, NULL) : NULL;
    if (text) constant->type = tl_type_named(text);
    Py_XDECREF(spelling);
    if (!constant->type && !PyErr_Occurred()) {
        if (!PyIndex_Check(value)) return REFUSE(call, "%s must be an integer or a type, not %R", name, value);
        constant->value = PyLong_AsLongLong(value);
    }
    return !PyErr_Occurred() || blame(call, name);
}

// A number in the place of an output is meant for the scalar after it, so the output is left out.
static bool passes_over_output(const Call *call, int index, PyObject *object) {
    const TlParameter *parameters = call->launcher->parameters;
    int next = index;
    while (next < call->count && parameters[next].role == TL_OUT) next++;
    if (next == index || next == call->count || parameters[next].rank != TL_SCALAR_RANK) return false;
    ArrayClass class;
    return find_class(call->launcher, object, &class) && !class.framework && PyNumber_Check(object);
}

// `taken` gets a bit for each parameter that has one of these arguments.
static bool read_positional(Call *call, PyObject *positional, uint64_t *taken) {
    Py_ssize_t given = PyTuple_Size(positional);
    if (given > call->count) return REFUSE(call, "takes %d arguments, not %zd", call->count, given);
    for (int i = 0, index = 0; i < given; i++, index++) {
        PyObject *object = PyTuple_GetItem(positional, i);
        while (given - i < call->count - index && passes_over_output(call, index, object)) index++;
        keep(call, index, object);
        *taken |= UINT64_C(1) << index;
    }
    return !PyErr_Occurred();
}

static bool read_keyword(Call *call, PyObject *key, PyObject *value, uint64_t taken, NamedExtents *extents) {
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name) return false;
    if (family_constant(call->launcher->kernel, name) != NO_CONSTANT)
        return read_constant(call, name, value, &extents->constants[extents->constant_count++]);
    for (int i = 0; i < call->launcher->count; i++) {
        if (strcmp(name, name_of(call, i)) != 0) continue;
        if (taken >> i & 1) return REFUSE(call, "%s is given twice", name);
        keep(call, i, value);
        return true;
    }
    if (extents->count == TL_MAX_PARAMETERS || !PyLong_Check(value))
        return REFUSE(call, "no parameter is named %s", name);
    extents->items[extents->count++] = (TlExtent){name, PyLong_AsLongLong(value)};
    return !PyErr_Occurred() || blame(call, name);
}

// Calls the framework's `allocate` or `copy`.
static PyObject *make_array(const Call *call, PyObject *framework, const char *method, int like,
                            const TlArgument *tensor) {
    return PyObject_CallMethod(framework, method, "OsNN", call->objects[like], tl_type_name(tensor->type),
                               tuple_of_integers(tensor->shape, tensor->rank),
                               tuple_of_integers(tensor->strides, tensor->rank));
}

// The input stays among the objects, since it is what autograd must know of.
static bool copy_input(Call *call, int index, TlArgument *wanted) {
    PyObject *input = call->objects[index];
    ArrayClass class;
    if (!find_class(call->launcher, input, &class) || (!call->copies && !(call->copies = PyList_New(0)))) return false;
    wanted->type = call->arguments[index].type;
    PyObject *copy = make_array(call, class.framework, "copy", index, wanted);
    call->objects[index] = copy;
    bool done = copy && !PyList_Append(call->copies, copy) && read_argument(call, index, false);
    call->objects[index] = input;
    call->copied |= UINT64_C(1) << index;
    Py_XDECREF(copy);
    return done;
}

// As call_copies_inputs. Kept out of line for the size of its frame.
__attribute__((noinline)) static bool copy_inputs(Call *call, const TlExtent *extents, int extent_count,
                                                  TlError **error) {
    if ((*error)->kind != TL_ERROR_ARGUMENT || PyErr_Occurred()) return false;
    TlArgument wanted[TL_MAX_PARAMETERS];
    uint64_t chosen;
    TlError *cause =
        bind_copies(call->kernel->header, call->arguments, call->count, extents, extent_count, &chosen, wanted);
    chosen &= ~call->copied;
    for (uint64_t rest = chosen; rest; rest &= rest - 1)
        if (!copy_input(call, __builtin_ctzll(rest), &wanted[__builtin_ctzll(rest)])) return false;
    if (!cause && !chosen) return false;
    tl_error_free(*error);
    *error = cause;
    return !cause;
}

bool call_copies_inputs(Call *call, TlError **error) {
    return *error && copy_inputs(call, NULL, 0, error);
}

static bool allocate_output(Call *call, int index) {
    if (call->first < 0)
        return REFUSE(call, "%s must be passed, since no other array says where to allocate it", name_of(call, index));
    TlArgument tensor = tl_packed(&call->arguments[index]);
    if (torch_allocate(call, &tensor, &call->objects[index])) {
        call->arguments[index] = tensor;
        return true;
    }
    if (!PyErr_Occurred()) call->objects[index] = make_array(call, call->framework, "allocate", call->first, &tensor);
    return call->objects[index] && read_argument(call, index, false);
}

static bool fill_gaps(Call *call, const NamedExtents *extents) {
    const Launcher *launcher = call->launcher;
    for (int i = 0; i < call->count; i++) {
        TlRole role = launcher->parameters[i].role;
        if (!call->objects[i] && role != TL_OUT && role != TL_EXTENT)
            return REFUSE(call, "%s is missing", name_of(call, i));
    }
    TlError *error;
    do error = tl_infer(call->kernel, call->arguments, call->count, extents->items, extents->count);
    while (error && copy_inputs(call, extents->items, extents->count, &error));
    if (error) return raise_error(error);
    for (int i = 0; i < call->count; i++)
        if (!call->objects[i] && launcher->parameters[i].role == TL_OUT && !allocate_output(call, i)) return false;
    return true;
}

static bool find_stream(Call *call) {
    call->launch.device = TL_GPU(call->device);
    if (call->exchange) return !call->exchange->current_stream(DLPACK_CUDA, call->device, &call->launch.stream);
    PyObject *stream = PyObject_CallMethod(call->framework, "stream", "i", call->device);
    call->launch.wait = stream == Py_None;
    if (stream && stream != Py_None) call->launch.stream = PyLong_AsVoidPtr(stream);
    Py_XDECREF(stream);
    return !PyErr_Occurred();
}

static bool warn_once(const Call *call) {
    Launcher *launcher = call->launcher;
    PyObject *key = PyLong_FromVoidPtr(call->kernel);
    if (key && PySet_Contains(launcher->warned, key) == 0 && PySet_Add(launcher->warned, key) == 0)
        Py_XDECREF(PyObject_CallMethod((PyObject *)launcher, "_warn", "(N)", warnings_of(tl_module_of(call->kernel))));
    Py_XDECREF(key);
    return !PyErr_Occurred();
}

static bool specialize(Call *call, const NamedExtents *named) {
    PyThreadState *thread = PyEval_SaveThread();
    TlError *error = tl_specialize(call->kernel, call->arguments, call->count, named->constants, named->constant_count,
                                   &call->kernel);
    PyEval_RestoreThread(thread);
    if (error) return raise_error(error);
    tl_parameters(call->kernel, &call->count);
    return !tl_warning_at(tl_module_of(call->kernel), 0) || warn_once(call);
}

static bool read_arguments(Call *call, Launcher *launcher, PyObject *positional, PyObject *keywords,
                           NamedExtents *extents) {
    call->launcher = launcher;
    call->kernel = launcher->kernel;
    call->count = launcher->count;
    call->first = -1;
    call->device = ON_HOST;
    call->launch = (TlLaunch){0};
    call->scratch = call->copies = call->call_traced = call->torch_hooks = NULL;
    call->copied = call->torch_arguments = call->torch_written = 0;
    call->torch_is_watching = false;
    call->torch_allocations = 0;
    memset(call->objects, 0, (size_t)launcher->count * sizeof *call->objects);
    uint64_t taken = 0;
    if (!read_positional(call, positional, &taken)) return false;
    Py_ssize_t position = 0;
    extents->count = extents->constant_count = 0;
    for (PyObject *key, *value; keywords && PyDict_Next(keywords, &position, &key, &value);)
        if (!read_keyword(call, key, value, taken, extents)) return false;
    for (int i = 0; i < launcher->count; i++) {
        TlRole role = launcher->parameters[i].role;
        call->arguments[i].type = TL_NO_TYPE;
        if (call->objects[i] && !read_argument(call, i, role == TL_OUT || role == TL_INOUT)) return false;
    }
    return !launcher->kernel->family || specialize(call, extents);
}

bool call_specialize(Call *call, Launcher *launcher, PyObject *positional, PyObject *keywords) {
    NamedExtents extents;
    return read_arguments(call, launcher, positional, keywords, &extents);
}

bool call_open(Call *call, Launcher *launcher, PyObject *positional, PyObject *keywords) {
    NamedExtents extents;
    if (!read_arguments(call, launcher, positional, keywords, &extents)) return false;
    bool complete = extents.count == 0;
    for (int i = 0; i < call->count; i++) complete &= call->objects[i] != NULL;
    return (complete || fill_gaps(call, &extents)) && (call->device == ON_HOST || find_stream(call));
}

void call_close(Call *call) {
    for (int i = 0; i < call->launcher->count; i++) Py_XDECREF(call->objects[i]);
    Py_XDECREF(call->scratch);
    Py_XDECREF(call->copies);
}

bool call_allocate_scratch(void *user, size_t bytes, void **memory) {
    Call *call = user;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear(); // a larger request failed
    Py_CLEAR(call->scratch);
    TlArgument block = tl_vector(NULL, TL_U8, (int64_t)bytes);
    if (!PyErr_Occurred() && torch_allocate(call, &block, &call->scratch)) {
        *memory = block.data;
    } else if (!PyErr_Occurred()) {
        call->scratch =
            PyObject_CallMethod(call->framework, "scratch", "On", call->objects[call->first], (Py_ssize_t)bytes);
        if (call->scratch) *memory = PyLong_AsVoidPtr(PyTuple_GetItem(call->scratch, 1));
    }
    bool done = !PyErr_Occurred();
    PyGILState_Release(state);
    return done;
}

PyObject *call_results(const Call *call) {
    PyObject *outputs[TL_MAX_PARAMETERS];
    int count = 0;
    for (int i = 0; i < call->launcher->count; i++)
        if (call->launcher->parameters[i].role == TL_OUT) outputs[count++] = call->objects[i];
    if (count <= 1) return Py_NewRef(count ? outputs[0] : Py_None);
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; i < count && tuple; i++) PyTuple_SetItem(tuple, i, Py_NewRef(outputs[i]));
    return tuple;
}
