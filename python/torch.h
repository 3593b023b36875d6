// What PyTorch must be asked and told at each launch. The rare cases are in tlc/_torch.py.
#ifndef TL_PYTHON_TORCH_H
#define TL_PYTHON_TORCH_H

#include "python/call.h"

// The first two need the call's `torch_hooks`. All return false with a Python exception set.

// Refuses a call that a tracer would miss.
bool torch_check_tracers(Call *call);

// Raises the version counters of the tensors that the caller gave to be written, and lets autograd know of the results.
bool torch_announce_writes(const Call *call);

// Allocates a tensor beside the call's first, and fills in its address. It also returns false, with no exception, for
// other frameworks, and for the rare calls that must go through PyTorch's dispatcher.
bool torch_allocate(Call *call, TlArgument *tensor, PyObject **object);

#endif
