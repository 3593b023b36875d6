// What the two files of the model for kernels without products share.
#ifndef TL_IR_SCHEDULE_STREAMING_MODEL_H
#define TL_IR_SCHEDULE_STREAMING_MODEL_H

#include "ir/schedule/options.h"

// How the view of a transfer lies in memory.
typedef struct Rows {
    int mode;              // of the view, along which memory is contiguous; -1 if there is none
    int64_t length, count; // a view with no such mode has rows of one element
    int64_t element_bytes; // at least 1
    int64_t vector;        // the elements that an access can take, if the tensor is dense and its run-time extents suit
    Expr *whole_length;    // of the tensor's rows
} Rows;
Rows rows_of(const Survey *survey, const Transfer *transfer);

const Transfer *largest_transfer(const Survey *survey, bool is_load); // NULL if there is none
int64_t largest_tile_size(const Survey *survey);                      // in registers, or in a transfer
bool transposes(const Survey *survey); // its largest load and store are alike in size, but run along different modes

// Whether ptxas would take the registers that a second block needs, though the kernel can do without them.
bool holds_two_blocks_only_if_told(const Search *search);
bool estimate_streaming_kernel(const Search *search, Estimate *estimate);

#endif
