// The table of element types.
#include "lang/type.h"

#include <string.h>

const TypeInfo type_table[TYPE_COUNT] = {
#define X(name, ...) {__VA_ARGS__},
    TYPES(X)
#undef X
};

Type type_named(const char *name) {
    for (int type = 0; type < TYPE_COUNT; type++)
        if (strcmp(type_table[type].name, name) == 0) return (Type)type;
    return TYPE_NONE;
}
