// The thread IR as text, for people who work on the compiler.
#ifndef TL_IR_THREAD_DUMP_H
#define TL_IR_THREAD_DUMP_H

#include "ir/thread/thread.h"

void dump_variant(Text *text, const Variant *variant);

#endif
