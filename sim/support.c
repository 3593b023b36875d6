// The simulator's pools, hash table and failure messages.
#include "sim/support.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 * 1024, ALIGNMENT = 16, FIRST_CAPACITY = 8 };

typedef struct PoolBlock {
    struct PoolBlock *next;
    _Alignas(ALIGNMENT) char bytes[];
} PoolBlock;

typedef struct TableItem {
    Key key;
    void *value;
} TableItem;

void sim_say_list(Failure *failure, const char *format, va_list arguments) {
    if (failure->length >= failure->size) return;
    int length = vsnprintf(failure->message + failure->length, failure->size - failure->length, format, arguments);
    if (length > 0) failure->length += (size_t)length;
}

void sim_say(Failure *failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    sim_say_list(failure, format, arguments);
    va_end(arguments);
}

void sim_escape(Failure *failure) {
    longjmp(failure->escape, 1);
}

static char *add_block(Pool *pool, size_t bytes) {
    PoolBlock *block = calloc(1, sizeof *block + bytes);
    if (!block) {
        sim_say(pool->failure, "error: the simulator is out of memory");
        sim_escape(pool->failure);
    }
    block->next = pool->blocks;
    pool->blocks = block;
    return block->bytes;
}

void *sim_allocate(Pool *pool, size_t count, size_t size) {
    size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > BLOCK_BYTES / 4) return add_block(pool, bytes);
    if (bytes >= pool->left) {
        pool->next = add_block(pool, BLOCK_BYTES);
        pool->left = BLOCK_BYTES;
    }
    pool->next += bytes;
    pool->left -= bytes;
    return pool->next - bytes;
}

char *sim_copy_text(Pool *pool, const char *text, size_t length) {
    return memcpy(sim_allocate(pool, length + 1, 1), text, length);
}

void sim_empty_pool(Pool *pool) {
    while (pool->blocks) {
        PoolBlock *block = pool->blocks;
        pool->blocks = block->next;
        free(block);
    }
    pool->left = 0;
}

void *sim_make_room(Pool *pool, void *items, size_t count, size_t size) {
    if (count == 0) return sim_allocate(pool, FIRST_CAPACITY, size);
    if (count < FIRST_CAPACITY || (count & (count - 1))) return items;
    return memcpy(sim_allocate(pool, 2 * count, size), items, count * size);
}

static bool same_key(Key a, Key b) {
    return a.number == b.number && a.length == b.length && (!a.length || !memcmp(a.text, b.text, a.length));
}

static TableItem *item_for(const Table *table, Key key) {
    uint64_t hash = key.number;
    for (size_t i = 0; i < key.length; i++) hash = hash * 131 + (unsigned char)key.text[i];
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    for (size_t i = hash >> 32;; i++) {
        TableItem *item = &table->items[i & (table->capacity - 1)];
        if (!item->value || same_key(item->key, key)) return item;
    }
}

void *sim_find(const Table *table, Key key) {
    return table->capacity ? item_for(table, key)->value : NULL;
}

void sim_insert(Pool *pool, Table *table, Key key, void *value) {
    if (2 * table->count >= table->capacity) {
        Table old = *table;
        table->capacity = old.capacity ? 4 * old.capacity : FIRST_CAPACITY;
        table->items = sim_allocate(pool, table->capacity, sizeof *table->items);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.items[i].value) *item_for(table, old.items[i].key) = old.items[i];
    }
    TableItem *item = item_for(table, key);
    table->count += !item->value;
    *item = (TableItem){key, value};
}
