// The thread IR as text, for people who work on the compiler.
#ifndef TL_IR_DUMP_THREAD_H
#define TL_IR_DUMP_THREAD_H

#include "ir/thread.h"

void dump_entry(Text *text, const Entry *entry);

#endif
