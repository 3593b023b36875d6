// tl_compile, with the compiler's options. After an error the caller still frees `*module`, which starts as NULL.
#ifndef TL_API_LOAD_H
#define TL_API_LOAD_H

#include "api/compile.h"

// For one GPU. Where its driver is too old for that code, the source is compiled again for the portable target.
TlError *compile_for_driver(const TlSource *source, const TlGpu *gpu, CompileOptions options, TlModule **module);
TlError *compile_for_machine(const TlSource *source, CompileOptions options, TlModule **module); // for all its GPUs

#endif
