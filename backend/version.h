// The versions of the PTX ISA that a file needs; a lower one loads on older drivers. A file takes the highest that its
// target and its instructions state. They are written without the dot: 78 for 7.8.
#ifndef TL_BACKEND_VERSION_H
#define TL_BACKEND_VERSION_H

#include "ir/machine/machine.h"
#include "ir/machine/target.h"

int least_ptx_version(const Target *target);
int fp8_conversion_ptx_version(const Target *target);
int asm_ptx_version(const Target *target, const char *text); // which states nothing, so its spellings are looked up

#endif
