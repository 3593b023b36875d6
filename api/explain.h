// The work behind `tlc explain`.
#ifndef TL_API_EXPLAIN_H
#define TL_API_EXPLAIN_H

#include "api/compile.h"

typedef struct ExplainRequest {
    const char **sizes; // each like "M=4096", or a const's value; a kernel is explained as it would run at those it has
    int size_count;
    bool with_pins; // the main file with its choices pinned, in place of the report
} ExplainRequest;

// As compile_source. The caller also frees `*text`.
TlError *compile_explained(const TlSource *source, const ExplainRequest *request, Compilation *result, char **text);

#endif
