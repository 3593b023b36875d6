// Decides where each node is computed. Arithmetic on loaded data always leaves a loop that it does not depend on.
// Indices and predicates are cheap to compute again and there can be hundreds, so they leave only while the loop has
// registers to spare; a loop around another has room only for what uniform registers can hold. A division
// leaves branches too, so that it is done once.
#include "backend/place.h"

#include <string.h>

enum { UNIFORM_ROOM = 32, THREAD_ROOM_SHARE = 6, LINE_BYTES = 48, OPERAND_BYTES = 10 };

void schedule_start(Placement *schedule, Graph *graph, int register_limit) {
    Scope *root = NEW(graph->ctx, Scope);
    *schedule = (Placement){graph, root, root, .register_limit = register_limit, .start.next = NEW(graph->ctx, Line)};
    root->last = &schedule->start;
    schedule_open(schedule, SCOPE_BRANCH);
    schedule->scope->last = schedule->start.next;
}

static Line *add_line(Placement *schedule, Scope *scope, const Node *node) {
    Line *line = NEW(schedule->graph->ctx, Line);
    *line = (Line){node, .span = scope == schedule->scope ? schedule->span : NULL, .next = scope->last->next};
    scope->last->next = line;
    scope->last = line;
    schedule->estimate += LINE_BYTES + OPERAND_BYTES * (size_t)node->operand_count;
    return line;
}

static bool claim_room(Scope *loop, const Node *node) {
    if (node->origin & FROM_DATA) return true;
    int *room = node->origin & FROM_THREAD ? &loop->thread_room : &loop->uniform_room;
    int registers = node->class == REG_B64 ? 2 : 1;
    if (*room < registers) return false;
    *room -= registers;
    return true;
}

static Scope *home_of(const Placement *schedule, const Node *node, Scope *user) {
    if (!node->origin) return user; // ptxas folds constants
    if (node->operands[0]->kind == NODE_NAME) return schedule->root;
    Scope *home = user;
    bool is_costly = !(node->origin & (FROM_DATA | FROM_THREAD)) && strstr(node->text, "div.");
    for (Scope *scope = user; node->ready < scope->start; scope = scope->outer) {
        if (is_costly && scope->is_whole) home = scope->outer;
        if (is_costly || scope->kind == SCOPE_BRANCH) continue;
        if (!claim_room(scope, node)) break;
        home = scope->outer;
    }
    return home;
}

// A node that is computed again keeps its register, which gets the same value.
static void place(Placement *schedule, Node *node, Scope *user) {
    if (node->kind == NODE_ADDRESS || node->kind == NODE_NEGATION) node = node->operands[0];
    if (node->kind < NODE_OPERATION) return;
    if (node->scope && !node->scope->closed && node->scope->depth <= user->depth) return;
    Scope *home = home_of(schedule, node, user);
    for (int i = 0; i < node->operand_count; i++) place(schedule, node->operands[i], home);
    if (!node->number) node->number = ++schedule->graph->register_counts[node->class];
    node->scope = home;
    add_line(schedule, home, node);
}

void schedule_value(Placement *schedule, Node *node) {
    place(schedule, node, schedule->scope);
}

void schedule_statement(Placement *schedule, Node *statement, Node *guard) {
    for (int i = 0; i < statement->operand_count; i++) schedule_value(schedule, statement->operands[i]);
    if (guard) schedule_value(schedule, guard);
    add_line(schedule, schedule->scope, statement)->guard = guard;
}

void schedule_open(Placement *schedule, ScopeKind kind) {
    Scope *outer = schedule->scope;
    schedule->scope = NEW(schedule->graph->ctx, Scope);
    *schedule->scope = (Scope){
        .outer = outer,
        .kind = kind,
        .depth = outer->depth + 1,
        .start = ++schedule->graph->clock,
        .uniform_room = kind == SCOPE_INNER_LOOP ? UNIFORM_ROOM : UNIFORM_ROOM / 2,
        .thread_room = kind == SCOPE_INNER_LOOP ? schedule->register_limit / THREAD_ROOM_SHARE : 0,
        .last = outer->last,
    };
}

void schedule_open_whole(Placement *schedule) {
    schedule_open(schedule, SCOPE_BRANCH);
    Scope *scope = schedule->scope;
    scope->is_whole = true;
    // It starts with a place of its own, so that what leaves it stays ahead of all its lines.
    Line *start = NEW(schedule->graph->ctx, Line);
    start->next = scope->last->next;
    scope->last->next = start;
    scope->last = start;
}

void schedule_close(Placement *schedule) {
    Scope *scope = schedule->scope;
    scope->closed = true;
    scope->outer->last = scope->last;
    schedule->scope = scope->outer;
}

int schedule_loop_level(const Placement *schedule, const Node *node) {
    int level = 0;
    for (const Scope *scope = schedule->scope; scope; scope = scope->outer)
        level += scope->kind != SCOPE_BRANCH && node->ready >= scope->start;
    return level;
}

bool schedule_changes(const Placement *schedule, const Node *node) {
    const Scope *loop = schedule->scope;
    while (loop && loop->kind == SCOPE_BRANCH) loop = loop->outer;
    return loop && node->ready >= loop->start;
}
