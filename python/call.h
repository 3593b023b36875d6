// A Python call of a kernel, turned into what libtl takes. What differs between frameworks is in tlc/_frameworks.py.
#ifndef TL_PYTHON_CALL_H
#define TL_PYTHON_CALL_H

#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "runtime/tl.h"

// A row of the FrameworkTable in tlc/_frameworks.py, which keeps all of these alive.
typedef struct ArrayClass {
    PyTypeObject *type;
    PyObject *framework; // NULL if it is no array
    const struct DlpackExchange *exchange;
    PyObject *torch_hooks, *call_traced; // or NULL
} ArrayClass;

// What torch_allocate was asked for, and the arguments that it gave PyTorch for that, or NULL.
typedef struct Allocation {
    TlArgument tensor;
    PyObject *arguments;
} Allocation;

enum { REMEMBERED_ALLOCATIONS = 4 };

typedef struct Launcher {
    PyObject base;
    PyObject *code; // the capsule that owns the module
    TlKernel *kernel;
    const TlParameter *parameters;
    int count;
    PyObject *frameworks;             // the FrameworkTable of tlc/_frameworks.py
    PyObject *is_neg, *requires_grad; // names of attributes
    PyObject *warned;                 // the set of addresses of the specialized kernels whose warnings have been given
    ArrayClass last_array;            // the class of the last array that it was given
    Allocation allocations[REMEMBERED_ALLOCATIONS]; // those of the last call, in order
    bool is_kept_loaded;
} Launcher;

enum { ON_HOST = -1 };

typedef struct Call {
    Launcher *launcher;
    TlKernel *kernel;                     // the launcher's, specialized for these arguments
    int count;                            // of its parameters
    PyObject *objects[TL_MAX_PARAMETERS]; // owned
    TlArgument arguments[TL_MAX_PARAMETERS];
    // The first array settles where the kernel runs.
    int first; // negative if there is none
    int device;
    PyObject *framework; // borrowed from the launcher's table
    const struct DlpackExchange *exchange;
    TlLaunch launch;
    PyObject *scratch;                       // owned; what keeps the scratch memory
    PyObject *copies;                        // owned; a list of the arrays that stand in for inputs, or NULL
    uint64_t copied;                         // a bit for each of those inputs
    PyObject *call_traced;                   // borrowed; if call_open met a traced array, what takes the call instead
    PyObject *torch_hooks;                   // borrowed; NULL if no argument is PyTorch's
    uint64_t torch_arguments, torch_written; // a bit for each parameter; `written` leaves out those allocated here
    bool torch_is_watching;                  // a dispatch mode or forward differentiation is on
    int torch_allocations;                   // so far
} Call;

// Reads the arguments, and allocates the `out` tensors that were left out. Call call_close either way.
bool call_open(Call *call, Launcher *launcher, PyObject *positional, PyObject *keywords);
// Goes only as far as `call->kernel`, so any argument may be left out.
bool call_specialize(Call *call, Launcher *launcher, PyObject *positional, PyObject *keywords);
void call_close(Call *call);

// If `*error` may be due to some inputs' strides, this puts copies in their place, frees the error, and returns true,
// so that the caller tries again. Otherwise it may leave a better error, or an exception. Strides are looked at only
// after a refusal, so that the usual call pays nothing for them.
bool call_copies_inputs(Call *call, TlError **error);

// A TlLaunch's allocate_scratch, whose `user` is the Call. It takes the interpreter's lock, and leaves the framework's
// exception set if it fails.
bool call_allocate_scratch(void *user, size_t bytes, void **memory);

PyObject *call_results(const Call *call); // None, the only `out` tensor, or a tuple of them

// Sets the exception that matches the error unless one is set, frees the error, and returns NULL.
PyObject *raise_error(TlError *error);
PyObject *tuple_of_integers(const int64_t *numbers, int count);
PyObject *tuple_of_arguments(const Call *call);
PyObject *warnings_of(const TlModule *module);
PyObject *lenient_text(const char *text); // messages quote the user's files, which need not be UTF-8

#endif
