// What every target has in common: the sizes of its parts and its asynchronous operations.
#ifndef TL_IR_MACHINE_MACHINE_H
#define TL_IR_MACHINE_MACHINE_H

enum { WARP_THREADS = 32, WARPGROUP_WARPS = 4, WARPGROUP_THREADS = 128, HARDWARE_BARRIERS = 16 };
enum { WORD_BITS = 32, VECTOR_BITS = 128 };
enum { MBARRIER_BYTES = 8, SECTOR_BYTES = 32, LINE_BYTES = 128, BANK_ROW_BYTES = 128 };
enum { MAX_REGISTERS = 248, REGISTER_STEP = 8 }; // for each thread

// The kinds of asynchronous operation: cp.async, wgmma and TMA stores. Each kind completes in groups, in order.
typedef enum Channel { CHANNEL_COPY, CHANNEL_MMA, CHANNEL_STORE, CHANNEL_COUNT, CHANNEL_NONE = CHANNEL_COUNT } Channel;

#endif
