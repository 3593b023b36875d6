// A hash map from strings to pointers, in the arena. A zeroed Map is empty. Keys are not copied.
#ifndef TL_LANG_MAP_H
#define TL_LANG_MAP_H

#include "lang/context.h"

typedef struct MapEntry {
    const char *key; // NULL in an unused slot
    void *value;
} MapEntry;

typedef struct Map {
    MapEntry *slots;
    int count, capacity;
} Map;

void *map_get(const Map *map, const char *key); // NULL if absent
void map_put(Context *ctx, Map *map, const char *key, void *value);

#endif
