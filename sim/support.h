// Memory that is freed all at once, a hash table, and the jump out of a load or launch that has failed.
#ifndef TL_SIM_SUPPORT_H
#define TL_SIM_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define FORMATS(position) __attribute__((format(printf, position, (position) + 1)))

typedef struct Failure {
    jmp_buf escape;
    char *message;
    size_t size, length;
} Failure;

// These add to the message, and cut off what does not fit.
void sim_say(Failure *failure, const char *format, ...) FORMATS(2);
void sim_say_list(Failure *failure, const char *format, va_list arguments);
_Noreturn void sim_escape(Failure *failure);

typedef struct Pool {
    Failure *failure; // where running out of memory goes
    struct PoolBlock *blocks;
    char *next;
    size_t left;
} Pool;

void *sim_allocate(Pool *pool, size_t count, size_t size); // zeroed
char *sim_copy_text(Pool *pool, const char *text, size_t length);
void sim_empty_pool(Pool *pool);

// Gives a pointer to a new, zeroed last item of an array that only ever grows. The array may move.
#define APPEND(pool, array, count) ((array) = sim_make_room(pool, array, count, sizeof *(array)), &(array)[(count)++])
void *sim_make_room(Pool *pool, void *items, size_t count, size_t size);

// A number, a text, or both. The table keeps the text's address, not a copy.
typedef struct Key {
    uint64_t number;
    const char *text;
    size_t length;
} Key;

typedef struct Table {
    struct TableItem *items;
    size_t count, capacity;
} Table;

void *sim_find(const Table *table, Key key);
void sim_insert(Pool *pool, Table *table, Key key, void *value);

#endif
