// What the two files of the model for kernels with products share.
#ifndef TL_IR_SCHEDULE_TENSOR_MODEL_H
#define TL_IR_SCHEDULE_TENSOR_MODEL_H

#include "ir/schedule/options.h"

bool runs_on_wgmma(const Search *search, const Stmt *product);
int64_t shared_bytes_needed(const Search *search); // by a block
int64_t shared_bytes_allowed(const Search *search);
bool estimate_tensor_kernel(const Search *search, Estimate *estimate);

#endif
