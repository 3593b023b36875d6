// tlc._core: libtl for Python, within the limited API. tlc/_core.pyi lists what it offers. The interpreter's lock is
// let go around every call that can take long. It must also be let go around every call that takes a kernel's lock,
// since a launch holds that one while it waits for the interpreter's, to allocate scratch memory.
#include "python/call.h"

#include "api/editor.h"
#include "api/show.h"
#include "api/tune/tuner.h"
#include "python/torch.h"
#include "python/xla.h"
#include "runtime/error.h"
#include "runtime/family.h"

static const char code_name[] = "tlc code", kernel_name[] = "tlc kernel";

// ---- Sources and modules

// The caller frees the array, whether or not this succeeds.
static bool read_texts(PyObject *tuple, const char *const **array, int *count) {
    *count = (int)PyTuple_Size(tuple);
    const char **texts = calloc((size_t)*count + 1, sizeof *texts);
    *array = texts;
    if (!texts) return PyErr_NoMemory();
    for (int i = 0; i < *count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "s", &texts[i])) return false;
    return true;
}

// `object` is (path as bytes, text or None, defines, arch or None). The caller frees the source's `defines`.
static bool read_source(PyObject *object, TlSource *source) {
    PyObject *defines;
    *source = (TlSource){0};
    return PyArg_ParseTuple(object, "yzO!z", &source->path, &source->text, &PyTuple_Type, &defines, &source->arch) &&
           read_texts(defines, &source->defines, &source->define_count);
}

static void free_code(PyObject *code) {
    tl_free(PyCapsule_GetPointer(code, code_name));
}

static PyObject *texts_of(const TlModule *module) {
    int count = 0;
    for (const TlModule *it = module; it; it = it->next_sibling) count++;
    PyObject *texts = PyTuple_New(count);
    const TlModule *sibling = module;
    for (int i = 0; i < count && texts; i++, sibling = sibling->next_sibling)
        PyTuple_SetItem(texts, i, lenient_text(tl_ptx(sibling)));
    return texts;
}

// Takes over the module.
static PyObject *code_of(TlModule *module) {
    return Py_BuildValue("NiN", PyCapsule_New(module, code_name, free_code), tl_kernel_count(module), texts_of(module));
}

static PyObject *core_compile(PyObject *self, PyObject *object) {
    (void)self;
    TlSource source;
    PyObject *result = NULL;
    if (read_source(object, &source)) {
        TlModule *module;
        PyThreadState *thread = PyEval_SaveThread();
        TlError *error = tl_compile(&source, &module);
        PyEval_RestoreThread(thread);
        result = error ? raise_error(error) : Py_BuildValue("NN", code_of(module), warnings_of(module));
    }
    free((void *)source.defines);
    return result;
}

static PyObject *core_load(PyObject *self, PyObject *text) {
    (void)self;
    const char *ptx;
    if (!PyArg_Parse(text, "s", &ptx)) return NULL;
    TlModule *module;
    TlError *error = tl_load(ptx, &module);
    if (error) return raise_error(error);
    return code_of(module);
}

static PyObject *core_draw(PyObject *self, PyObject *arguments) {
    (void)self;
    PyObject *file, *expressions, *result = NULL;
    TlSource source = {0};
    TlDrawing drawing = {0};
    int by_bank, format;
    if (PyArg_ParseTuple(arguments, "OO!pzzi", &file, &PyTuple_Type, &expressions, &by_bank, &drawing.type,
                         &drawing.memory, &format) &&
        read_texts(expressions, &drawing.expressions, &drawing.expression_count) &&
        (file == Py_None || read_source(file, &source))) {
        drawing.source = source.path ? &source : NULL;
        drawing.by_bank = by_bank;
        drawing.format = format;
        char *text;
        TlError *error = tl_show(&drawing, &text);
        result = error ? raise_error(error) : lenient_text(text);
        free(text);
    }
    free((void *)source.defines);
    free((void *)drawing.expressions);
    return result;
}

static PyObject *core_ask(PyObject *self, PyObject *arguments) {
    (void)self;
    static TlError *(*const questions[])(const EditorRequest *, char **) = {editor_survey, editor_explain,
                                                                            editor_look_up, editor_dotted_names};
    PyObject *source, *unsaved, *result = NULL;
    EditorRequest request = {0};
    unsigned question;
    if (PyArg_ParseTuple(arguments, "IOO!zii", &question, &source, &PyTuple_Type, &unsaved, &request.kernel,
                         &request.line, &request.column) &&
        read_source(source, &request.source) && read_texts(unsaved, &request.unsaved, &request.unsaved_count)) {
        char *json;
        PyThreadState *thread = PyEval_SaveThread();
        TlError *error = questions[question % (sizeof questions / sizeof *questions)](&request, &json);
        PyEval_RestoreThread(thread);
        result = error ? raise_error(error) : lenient_text(json);
        free(json);
    }
    free((void *)request.source.defines);
    free((void *)request.unsaved);
    return result;
}

// ---- Launchers

static PyObject *core_kernel_at(PyObject *self, PyObject *arguments) {
    (void)self;
    PyObject *code;
    int index;
    if (!PyArg_ParseTuple(arguments, "Oi", &code, &index)) return NULL;
    const TlModule *module = PyCapsule_GetPointer(code, code_name);
    if (!module) return NULL;
    TlKernel *kernel = tl_kernel_at(module, index);
    if (!kernel) return PyErr_Format(PyExc_IndexError, "there is no kernel %d", index);
    return PyCapsule_New(kernel, kernel_name, NULL);
}

// The kernel's capsule owns nothing, so it must come from this code.
static PyObject *launcher_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    PyObject *code, *capsule, *frameworks;
    if (!PyArg_ParseTuple(arguments, "OOO", &code, &capsule, &frameworks)) return NULL;
    TlKernel *kernel = PyCapsule_GetPointer(capsule, kernel_name);
    if (!kernel) return NULL;
    Launcher *launcher = (Launcher *)PyType_GenericAlloc(type, 0);
    if (!launcher) return NULL;
    launcher->code = Py_NewRef(code);
    launcher->kernel = kernel;
    launcher->parameters = tl_parameters(kernel, &launcher->count);
    launcher->frameworks = Py_NewRef(frameworks);
    launcher->is_neg = PyUnicode_InternFromString("is_neg");
    launcher->requires_grad = PyUnicode_InternFromString("requires_grad");
    launcher->warned = PySet_New(NULL);
    if (!launcher->warned || !launcher->is_neg || !launcher->requires_grad) Py_CLEAR(launcher);
    return (PyObject *)launcher;
}

static void launcher_free(PyObject *self) {
    Launcher *launcher = (Launcher *)self;
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(launcher->code);
    Py_DECREF(launcher->frameworks);
    Py_XDECREF(launcher->warned);
    for (int i = 0; i < REMEMBERED_ALLOCATIONS; i++) Py_XDECREF(launcher->allocations[i].arguments);
    Py_XDECREF(launcher->is_neg);
    Py_XDECREF(launcher->requires_grad);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *launcher_signature(PyObject *self, PyObject *unused) {
    (void)unused;
    static const char *const roles[] = {"in", "out", "inout", "scalar", "extent"};
    const Launcher *launcher = (Launcher *)self;
    PyObject *rows = PyTuple_New(launcher->count);
    for (int i = 0; i < launcher->count && rows; i++) {
        const TlParameter *it = &launcher->parameters[i];
        const char *type = it->type ? tl_type_name(it->type) : launcher->kernel->family->signature.type_texts[i];
        PyTuple_SetItem(rows, i,
                        Py_BuildValue("ssNNs", it->name, roles[it->role], lenient_text(type), lenient_text(it->shape),
                                      it->strides));
    }
    return Py_BuildValue("sN", tl_kernel_name(launcher->kernel), rows);
}

// A CUDA graph or a program of XLA's may go on using the code, and unloading it in the middle of a capture would end
// that capture. So Python is told, once, to keep it for good.
static bool keep_loaded(Launcher *launcher) {
    if (launcher->is_kept_loaded) return true;
    PyObject *result = PyObject_CallMethod((PyObject *)launcher, "_keep_loaded", NULL);
    launcher->is_kept_loaded = result != NULL;
    Py_XDECREF(result);
    return launcher->is_kept_loaded;
}

static void print_text(void *user, const char *text) {
    (void)user;
    PyGILState_STATE state = PyGILState_Ensure();
    PySys_FormatStdout("%s", text);
    PyGILState_Release(state);
}

static TlError *launch(Call *call) {
    PyThreadState *thread = PyEval_SaveThread();
    TlError *error = call->device == ON_HOST ? tl_simulate(call->kernel, call->arguments, call->count,
                                                           &(TlSimulation){.on_print = print_text})
                                             : tl_launch(call->kernel, call->arguments, call->count, &call->launch);
    PyEval_RestoreThread(thread);
    return error;
}

static PyObject *run(Call *call) {
    Launcher *launcher = call->launcher;
    if (call->device != ON_HOST && !keep_loaded(launcher)) return NULL;
    // PyTorch may refuse a write, so it is told before anything is written.
    if (call->torch_hooks && !torch_announce_writes(call)) return NULL;
    call->launch.allocate_scratch = call_allocate_scratch;
    call->launch.user = call;
    TlError *error;
    do error = launch(call);
    while (call_copies_inputs(call, &error));
    // The framework's own exception says best that it has no memory, unless the launch did without.
    if (PyErr_Occurred()) {
        tl_error_free(error);
        if (error || !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
        PyErr_Clear();
    }
    return error ? raise_error(error) : call_results(call);
}

static PyObject *launcher_call(PyObject *self, PyObject *positional, PyObject *keywords) {
    Call call;
    PyObject *result = call_open(&call, (Launcher *)self, positional, keywords) ? run(&call) : NULL;
    call_close(&call);
    if (!call.call_traced) return result;
    PyErr_Clear();
    return PyObject_CallFunctionObjArgs(call.call_traced, self, positional, keywords, NULL);
}

static PyObject *launcher_outputs(PyObject *self, PyObject *positional, PyObject *keywords) {
    Call call;
    PyObject *result = call_open(&call, (Launcher *)self, positional, keywords) ? call_results(&call) : NULL;
    call_close(&call);
    return result;
}

static PyObject *launcher_time(PyObject *self, PyObject *positional, PyObject *keywords) {
    Launcher *launcher = (Launcher *)self;
    Call call;
    PyObject *result = NULL;
    if (call_open(&call, launcher, positional, keywords) && keep_loaded(launcher)) {
        TlTiming timing = {0};
        call.launch.wait = false;
        TlError *error;
        do {
            PyThreadState *thread = PyEval_SaveThread();
            error = tl_time(call.kernel, call.arguments, call.count, &call.launch, &timing);
            PyEval_RestoreThread(thread);
        } while (call_copies_inputs(&call, &error));
        result = error ? raise_error(error) : PyFloat_FromDouble(timing.median_seconds);
    }
    call_close(&call);
    return result;
}

// ---- Given constants

static PyObject *launcher_specialize(PyObject *self, PyObject *positional, PyObject *keywords) {
    Call call;
    bool is_known = call_specialize(&call, (Launcher *)self, positional, keywords);
    call_close(&call);
    return is_known ? PyCapsule_New(call.kernel, kernel_name, NULL) : NULL;
}

static PyObject *launcher_module(PyObject *self, PyObject *unused) {
    (void)unused;
    const TlModule *module = tl_module_of(((Launcher *)self)->kernel);
    PyObject *given = PyTuple_New(module->given_count);
    for (int i = 0; i < module->given_count && given; i++) PyTuple_SetItem(given, i, lenient_text(module->given[i]));
    return Py_BuildValue("NN", texts_of(module), given);
}

// ---- Entries

static PyObject *launcher_entries(PyObject *self, PyObject *unused) {
    (void)unused;
    const TlKernel *kernel = ((Launcher *)self)->kernel;
    PyObject *rows = PyTuple_New(tl_entry_count(kernel));
    for (int i = 0; i < tl_entry_count(kernel) && rows; i++) {
        TlEntry entry = tl_entry_at(kernel, i);
        PyTuple_SetItem(rows, i, Py_BuildValue("sN", entry.name, lenient_text(entry.schedule)));
    }
    return rows;
}

static PyObject *launcher_pin(PyObject *self, PyObject *number) {
    int index;
    if (!PyArg_Parse(number, "i", &index)) return NULL;
    TlKernel *pinned;
    PyThreadState *thread = PyEval_SaveThread();
    TlError *error = tl_pin_entry(((Launcher *)self)->kernel, index, &pinned);
    PyEval_RestoreThread(thread);
    return error ? raise_error(error) : PyCapsule_New(pinned, kernel_name, NULL);
}

static TlError *estimate_entries(Call *call, TlEstimate *estimates) {
    TlGpu gpu;
    bool on_gpu = call->device != ON_HOST;
    if (on_gpu) TRY(tl_describe_gpu(call->launch.device, &gpu));
    TlError *error;
    do error = tl_estimate(call->kernel, call->arguments, call->count, on_gpu ? &gpu : NULL, estimates);
    while (call_copies_inputs(call, &error));
    return error;
}

static PyObject *estimate(Call *call) {
    TlKernel *kernel = call->kernel;
    TlEstimate estimates[TL_MAX_ENTRIES];
    TlError *error = estimate_entries(call, estimates);
    if (error) return raise_error(error);
    PyObject *rows = PyTuple_New(tl_entry_count(kernel));
    for (int i = 0; i < tl_entry_count(kernel) && rows; i++) {
        TlEntry entry = tl_entry_at(kernel, i);
        PyTuple_SetItem(rows, i,
                        Py_BuildValue("sNiid", entry.name, lenient_text(entry.schedule), estimates[i].applies,
                                      estimates[i].chosen, estimates[i].seconds));
    }
    return rows;
}

static PyObject *launcher_estimate(PyObject *self, PyObject *positional, PyObject *keywords) {
    Call call;
    PyObject *result = call_open(&call, (Launcher *)self, positional, keywords) ? estimate(&call) : NULL;
    call_close(&call);
    return result;
}

// ---- Tracing

// An estimate makes every check that needs no memory, so that mistakes are raised where the kernel is called.
static PyObject *trace(Call *call) {
    uint64_t number;
    TlError *error = estimate_entries(call, (TlEstimate[TL_MAX_ENTRIES]){0});
    if (!error) error = xla_remember(call->kernel, call->arguments, call->count, &number);
    return error ? raise_error(error) : Py_BuildValue("KN", (unsigned long long)number, tuple_of_arguments(call));
}

static PyObject *launcher_trace(PyObject *self, PyObject *positional, PyObject *keywords) {
    Call call;
    bool is_open = call_open(&call, (Launcher *)self, positional, keywords) && keep_loaded((Launcher *)self);
    PyObject *result = is_open ? trace(&call) : NULL;
    call_close(&call);
    return result;
}

// ---- Tuning

typedef struct Listener {
    PyObject *object;
    PyThreadState *thread;
} Listener;

// The tuner cannot be stopped, so an exception that the listener raises stays set until it has ended.
static void tell(Listener *listener, const char *method, const char *format, ...) {
    PyEval_RestoreThread(listener->thread);
    if (!PyErr_Occurred()) {
        va_list values;
        va_start(values, format);
        PyObject *arguments = Py_VaBuildValue(format, values);
        va_end(values);
        if (arguments) Py_XDECREF(PyObject_CallMethod(listener->object, method, "N", arguments));
    }
    listener->thread = PyEval_SaveThread();
}

static void tell_progress(void *user, const char *stage, int done, int total) {
    tell(user, "progress", "sii", stage, done, total);
}

static void tell_candidate(void *user, const char *defines, double seconds, const char *why_dropped) {
    tell(user, "candidate", "ydy", defines, seconds, why_dropped);
}

static PyObject *tune(Call *call, TuneRequest *request, Listener *listener) {
    // This copies the inputs that need it. Another candidate may take what this kernel refuses.
    tl_error_free(estimate_entries(call, (TlEstimate[TL_MAX_ENTRIES]){0}));
    if (PyErr_Occurred()) return NULL;
    request->kernel = tl_kernel_name(call->launcher->kernel);
    request->arguments = call->arguments;
    request->count = call->count;
    request->launch = (TlLaunch){call->launch.stream, .device = call->launch.device};
    Tuned tuned;
    listener->thread = PyEval_SaveThread();
    TlError *error = tune_kernel(request, &tuned);
    PyEval_RestoreThread(listener->thread);
    PyObject *defines = NULL;
    if (PyErr_Occurred())
        tl_error_free(error);
    else
        defines = error ? raise_error(error) : PyTuple_New(tuned.settings.count);
    for (int i = 0; i < tuned.settings.count && defines; i++)
        PyTuple_SetItem(defines, i, lenient_text(tuned.settings.defines[i]));
    PyObject *result = defines ? Py_BuildValue("Nd", defines, tuned.seconds) : NULL;
    tuned_free(&tuned);
    return result;
}

static PyObject *launcher_tune(PyObject *self, PyObject *arguments) {
    PyObject *source, *positional, *keywords, *result = NULL;
    Listener listener;
    int again;
    if (!PyArg_ParseTuple(arguments, "OO!O!pO", &source, &PyTuple_Type, &positional, &PyDict_Type, &keywords, &again,
                          &listener.object))
        return NULL;
    TuneRequest request = {
        .ignore_cache = again, .on_progress = tell_progress, .on_candidate = tell_candidate, .user = &listener};
    Call call;
    if (call_open(&call, (Launcher *)self, positional, keywords) && read_source(source, &request.source))
        result = tune(&call, &request, &listener);
    free((void *)request.source.defines);
    call_close(&call);
    return result;
}

// ---- The module

static int add_members(PyObject *module) {
    static PyMethodDef methods[] = {
        {"_signature", launcher_signature, METH_NOARGS, NULL},
        {"_outputs", (PyCFunction)(void (*)(void))launcher_outputs, METH_VARARGS | METH_KEYWORDS, NULL},
        {"time", (PyCFunction)(void (*)(void))launcher_time, METH_VARARGS | METH_KEYWORDS,
         "The median seconds of one launch on the GPU, measured on copies of these arguments."},
        {"_specialize", (PyCFunction)(void (*)(void))launcher_specialize, METH_VARARGS | METH_KEYWORDS, NULL},
        {"_module", launcher_module, METH_NOARGS, NULL},
        {"_entries", launcher_entries, METH_NOARGS, NULL},
        {"_pin", launcher_pin, METH_O, NULL},
        {"_estimate", (PyCFunction)(void (*)(void))launcher_estimate, METH_VARARGS | METH_KEYWORDS, NULL},
        {"_trace", (PyCFunction)(void (*)(void))launcher_trace, METH_VARARGS | METH_KEYWORDS, NULL},
        {"_tune", launcher_tune, METH_VARARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_new, launcher_new},
                                  {Py_tp_dealloc, launcher_free},
                                  {Py_tp_call, launcher_call},
                                  {Py_tp_methods, methods},
                                  {0}};
    static PyType_Spec spec = {"tlc._core.Launcher", sizeof(Launcher), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                               slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = PyModule_AddObjectRef(module, "Launcher", type);
    Py_XDECREF(type);
    PyObject *handlers = status ? NULL
                                : Py_BuildValue("NN", PyCapsule_New(xla_handle_on_host, NULL, NULL),
                                                PyCapsule_New(xla_handle_on_gpu, NULL, NULL));
    status = PyModule_AddObjectRef(module, "XLA_HANDLERS", handlers);
    Py_XDECREF(handlers);
    return status ? status : PyModule_AddStringConstant(module, "VERSION", TL_VERSION);
}

__attribute__((visibility("default"))) PyObject *PyInit__core(void) {
    static PyMethodDef functions[] = {{"compile", core_compile, METH_O, NULL},
                                      {"load", core_load, METH_O, NULL},
                                      {"kernel_at", core_kernel_at, METH_VARARGS, NULL},
                                      {"draw", core_draw, METH_VARARGS, NULL},
                                      {"ask", core_ask, METH_VARARGS, NULL},
                                      {0}};
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, add_members}, {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tlc._core", .m_methods = functions, .m_slots = slots};
    return PyModuleDef_Init(&definition);
}
