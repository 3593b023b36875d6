// Open addressing with linear probing, never more than half full.
#include "lang/map.h"

#include <string.h>

static MapEntry *slot_for(const Map *map, const char *key) {
    uint32_t hash = 2166136261U; // FNV-1a
    for (const char *byte = key; *byte; byte++) hash = (hash ^ (unsigned char)*byte) * 16777619U;
    for (;; hash++) {
        MapEntry *slot = &map->slots[hash & (uint32_t)(map->capacity - 1)];
        if (!slot->key || strcmp(slot->key, key) == 0) return slot;
    }
}

void *map_get(const Map *map, const char *key) {
    return map->capacity ? slot_for(map, key)->value : NULL;
}

static void grow(Context *ctx, Map *map) {
    Map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    grown.slots = NEW_ARRAY(ctx, MapEntry, grown.capacity);
    for (int i = 0; i < map->capacity; i++)
        if (map->slots[i].key) *slot_for(&grown, map->slots[i].key) = map->slots[i];
    *map = grown;
}

void map_put(Context *ctx, Map *map, const char *key, void *value) {
    if (2 * map->count >= map->capacity) grow(ctx, map);
    MapEntry *slot = slot_for(map, key);
    map->count += !slot->key;
    *slot = (MapEntry){key, value};
}
