// A kernel that has given constants (`const N;`) stands for a family of kernels, one for each set of their values.
// Its header has only a name and parameters. Each member is compiled when arguments first ask for it.
#ifndef TL_RUNTIME_FAMILY_H
#define TL_RUNTIME_FAMILY_H

#include "runtime/module.h"
#include "runtime/signature.h"

enum { MEMBER_HASH_BITS = 8 };

// Makes a module with only this kernel. Each define is "NAME=VALUE", for the constant of that index.
typedef TlError *MemberCompiler(const TlKernel *kernel, const char *const *defines, TlModule **module);

typedef struct Family {
    Signature signature;
    KernelHeader header;
    MemberCompiler *compile;
    TlKernel *only_member; // if it has no constants, although others of its file do
    _Atomic(struct Member *) members[1 << MEMBER_HASH_BITS];
} Family;

// Makes a family of the kernel, whose module has no text. What the signature points to must outlive the module.
TlError *family_start(TlKernel *kernel, const Signature *signature, MemberCompiler *compile);
int family_constant(const TlKernel *kernel, const char *name); // its index, or NO_CONSTANT
void family_free(Family *family);

// Replaces a family by the member that takes these arguments, and `count` by the number that the member takes.
static inline TlError *use_member(TlKernel **kernel, const TlArgument *arguments, int *count) {
    if (!(*kernel)->family) return NULL;
    TlError *error = tl_specialize(*kernel, arguments, *count, NULL, 0, kernel);
    if (!error) *count = (*kernel)->header->parameter_count;
    return error;
}

TlError *family_infer(TlKernel *kernel, TlArgument *arguments, int count, const TlExtent *extents, int extent_count);

#endif
