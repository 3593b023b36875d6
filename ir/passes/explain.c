#include "ir/passes/build.h"
void explain_entry(Build *build, Text *text) {
    text_put(text, build->kernel->name);
}
