// Placement: puts nodes in order as lines of PTX. A node is computed at its first use, or before the loops in which it
// does not change, and is reused for as long as that scope is open.
#ifndef TL_BACKEND_PLACE_H
#define TL_BACKEND_PLACE_H

#include "backend/node.h"

typedef struct Line {
    const Node *node, *guard; // `guard` may be NULL
    const Span *span;         // NULL for what was moved away from its statement
    struct Line *next;
} Line;

typedef enum ScopeKind { SCOPE_BRANCH, SCOPE_INNER_LOOP, SCOPE_OUTER_LOOP } ScopeKind;

typedef struct Scope {
    struct Scope *outer;
    ScopeKind kind;
    bool closed, is_whole;
    int depth, start; // `start` is the time when it opened
    // The registers that indices and predicates may still hold through this loop.
    int uniform_room, thread_room;
    Line *last; // while an inner scope is open, the line before that
} Scope;

typedef struct Placement {
    Graph *graph;
    Scope *root, *scope; // the root holds the reads of parameters and special registers
    const Span *span;    // of the statement at hand
    int register_limit;
    Line start;      // a line with no node is only a place in the list
    size_t estimate; // of the bytes of text
} Placement;

void schedule_start(Placement *schedule, Graph *graph, int register_limit);
void schedule_value(Placement *schedule, Node *node);
// Adds a statement, after what it and its guard need.
void schedule_statement(Placement *schedule, Node *statement, Node *guard);
// A loop must open directly inside a branch, which gets what leaves the loop, and must start with its label.
void schedule_open(Placement *schedule, ScopeKind kind);
void schedule_open_whole(Placement *schedule); // round an `if` or a loop with all its jumps
void schedule_close(Placement *schedule);
int schedule_loop_level(const Placement *schedule, const Node *node); // the open loops in which it may change

bool schedule_changes(const Placement *schedule, const Node *node); // in the innermost one

#endif
