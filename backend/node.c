// Makes the nodes of the machine graph, and finds those that exist already.
#include "backend/node.h"

static Node *add_node(Graph *g, const Node *head, Node *const *operands) {
    Node *node = allocate(g->ctx, 1, sizeof *node + (size_t)head->operand_count * sizeof(Node *));
    *node = *head;
    for (int i = 0; i < head->operand_count; i++) {
        node->operands[i] = operands[i];
        node->origin |= operands[i]->origin;
        if (operands[i]->ready > node->ready) node->ready = operands[i]->ready;
    }
    return node;
}

static void grow_slots(Graph *g) {
    unsigned count = g->slot_count ? 4 * g->slot_count : 512;
    Node **slots = NEW_ARRAY(g->ctx, Node *, count);
    for (unsigned i = 0; i < g->slot_count; i++) {
        if (!g->slots[i]) continue;
        unsigned at = g->slots[i]->hash;
        while (slots[at & (count - 1)]) at++;
        slots[at & (count - 1)] = g->slots[i];
    }
    g->slots = slots;
    g->slot_count = count;
}

static unsigned mix(unsigned hash, uint64_t value) {
    return (unsigned)((value ^ value >> 32 ^ (uint64_t)hash << 20) * 0x9e3779b97f4a7c15U >> 32);
}

static bool is_same(const Node *node, const Node *head, Node *const *operands) {
    if (node->hash != head->hash || node->kind != head->kind || node->class != head->class ||
        (node_is_immediate(node) && node->value != head->value) || node->operand_count != head->operand_count)
        return false;
    for (int i = 0; i < head->operand_count; i++)
        if (node->operands[i] != operands[i]) return false;
    return node->text == head->text || strcmp(node->text, head->text) == 0;
}

static Node *intern(Graph *g, Node *head, Node *const *operands) {
    unsigned hash = head->class;
    for (const char *at = head->text; *at; at++) hash = hash * 33 + (unsigned char)*at;
    hash = mix(hash, (uint64_t)head->value);
    for (int i = 0; i < head->operand_count; i++) hash = mix(hash, operands[i]->hash);
    head->hash = hash;
    if (2 * g->node_count == g->slot_count) grow_slots(g);
    Node **slot;
    for (; *(slot = &g->slots[hash & (g->slot_count - 1)]); hash++)
        if (is_same(*slot, head, operands)) return *slot;
    for (int i = 0; i < head->operand_count; i++) operands[i]->is_shared_operand = true;
    g->node_count++;
    return *slot = add_node(g, head, operands);
}

static Node *immediate(Graph *g, NodeKind kind, RegisterClass class, int64_t bits) {
    int64_t value = class == REG_B64   ? bits
                    : class == REG_B32 ? (int32_t)bits
                    : class == REG_B16 ? (int16_t)bits
                                       : bits;
    return intern(g, &(Node){.kind = kind, .class = class, .text = "", .value = value}, NULL);
}

Node *node_integer(Graph *g, RegisterClass class, int64_t value) {
    return immediate(g, NODE_INTEGER, class, value);
}

Node *node_real(Graph *g, RegisterClass class, double value) {
    union {
        double f64;
        float f32;
        int64_t s64;
        int32_t s32;
    } number = {.f64 = value};
    if (class == REG_B32) number.f32 = (float)value;
    return immediate(g, NODE_FLOAT, class, class == REG_B32 ? number.s32 : number.s64);
}

Node *node_name(Graph *g, const char *text, unsigned origin) {
    return intern(g, &(Node){.kind = NODE_NAME, .text = text, .origin = origin | FROM_LAUNCH}, NULL);
}

static Node *add_variable(Graph *g, RegisterClass class, unsigned origin, int number) {
    Node head = {NODE_VARIABLE, class, origin | FROM_LAUNCH, .number = number, .ready = ++g->clock};
    head.hash = (unsigned)head.ready;
    return add_node(g, &head, NULL);
}

Node *node_variable(Graph *g, RegisterClass class, unsigned origin) {
    return add_variable(g, class, origin, ++g->register_counts[class]);
}

// A new node is needed only to keep what was computed from the old value from being found again.
Node *node_rewritten(Graph *g, Node *variable) {
    if (variable->is_shared_operand) return add_variable(g, variable->class, variable->origin, variable->number);
    variable->ready = ++g->clock;
    return variable;
}

Node *node_address(Graph *g, Node *base, int64_t offset) {
    return add_node(g, &(Node){.kind = NODE_ADDRESS, .value = offset, .operand_count = 1}, &base);
}

Node *node_negation(Graph *g, Node *guard) {
    if (guard->kind == NODE_NEGATION) return guard->operands[0];
    return add_node(g, &(Node){.kind = NODE_NEGATION, .operand_count = 1}, &guard);
}

Node *node_in_register(Graph *g, Node *node) {
    if (!node_is_immediate(node)) return node;
    Node head = {NODE_OPERATION, node->class, .text = node->class == REG_PRED ? "mov.pred" : "mov.b#",
                 .operand_count = 1};
    return intern(g, &head, (Node *[]){node_integer(g, node->class, node->value)});
}

// The type of the sources ends a mnemonic. Floats below 32 bits have no immediates.
static Node *immediate_for(Graph *g, const char *mnemonic, Node *node) {
    const char *type = strrchr(mnemonic, '.') + 1;
    if (node->class <= REG_B16 || strchr(type, 'x')) return node_in_register(g, node);
    NodeKind kind = type[0] == 'f' ? NODE_FLOAT : NODE_INTEGER;
    return node->kind == kind ? node : immediate(g, kind, node->class, node->value);
}

Node *node_make(Graph *g, NodeKind kind, RegisterClass class, const char *text, int count, Node **operands) {
    Node head = {kind, class, .text = text, .operand_count = count};
    if (kind == NODE_STATEMENT) return add_node(g, &head, operands);
    if (class == REG_CLASS_COUNT) head.class = operands[0]->class;
    for (int i = 0; kind == NODE_OPERATION && i < count; i++)
        if (node_is_immediate(operands[i])) operands[i] = immediate_for(g, text, operands[i]);
    return intern(g, &head, operands);
}

Node *node_with_integer(Graph *g, const char *text, Node *a, int64_t value) {
    return APPLY_AS(g, strncmp(text, "setp", 4) ? a->class : REG_PRED, text, a, node_integer(g, a->class, value));
}

Node *node_with_real(Graph *g, const char *text, Node *a, double value) {
    return node_with_integer(g, text, a, node_real(g, a->class, value)->value);
}

Node *node_shift(Graph *g, const char *text, Node *a, int count) {
    return count ? APPLY(g, text, a, node_integer(g, REG_B32, count)) : a;
}

Node *node_choose(Graph *g, Node *condition, Node *a, Node *b) {
    if (a->class != REG_PRED) return APPLY(g, "selp.b#", a, b, condition);
    Node *otherwise = APPLY(g, "and.pred", APPLY(g, "not.pred", condition), b);
    return APPLY(g, "or.pred", APPLY(g, "and.pred", condition, a), otherwise);
}

Node *node_resize(Graph *g, RegisterClass class, Node *a, bool is_signed) {
    static const char *const conversions[REG_CLASS_COUNT][2] = {[REG_B16] = {"cvt.u16.u#", "cvt.u16.u#"},
                                                                [REG_B32] = {"cvt.u32.u#", "cvt.s32.s#"},
                                                                [REG_B64] = {"cvt.u64.u#", "cvt.s64.s#"}};
    if (a->class == class) return a;
    if (!node_is_immediate(a)) return APPLY_AS(g, class, conversions[class][is_signed && class > a->class], a);
    uint64_t kept = is_signed ? UINT64_MAX : UINT64_MAX >> (64 - register_bits(a->class));
    return node_integer(g, class, (int64_t)((uint64_t)a->value & kept));
}
