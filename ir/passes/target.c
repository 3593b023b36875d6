#include "ir/passes/target.h"

#include <string.h>

static const Target targets[] = {{75, false}, {80, false}, {86, false},  {87, false}, {89, false},
                                 {90, false}, {90, true},  {100, false}, {120, false}};

const char *target_name(Context *ctx, Target target) {
    return format(ctx, "sm_%d%s", target.sm, target.hopper_only ? "a" : "");
}

Target target_named(Context *ctx, const char *name) {
    Text known = {.ctx = ctx};
    for (int i = 0; i < COUNT_OF(targets); i++) {
        if (!strcmp(name, target_name(ctx, targets[i]))) return targets[i];
        text_printf(&known, "%s%s", i ? ", " : "", target_name(ctx, targets[i]));
    }
    fail_at(ctx, (Span){0}, "unknown target '%s'; the targets are %s", name, text_string(&known));
}

typedef struct Needs {
    Context *ctx;
    Target *target;
    bool is_given;
} Needs;

static void need(const Needs *needs, Target least, const char *what, Span span) {
    Target *target = needs->target;
    if (target->sm >= least.sm && target->hopper_only >= least.hopper_only) return;
    if (needs->is_given)
        fail_at(needs->ctx, span, "%s needs %s%s, and the target is %s", what, target_name(needs->ctx, least),
                least.hopper_only ? "" : " or later", target_name(needs->ctx, *target));
    *target = (Target){(int)larger(target->sm, least.sm), target->hopper_only || least.hopper_only};
}

static void need_atom(const Needs *needs, const MmaAtom *atom, Span span) {
    if (atom) need(needs, (Target){atom->target, atom->arch_specific}, atom->name, span);
}

static void meet_block(const Needs *needs, const Block *block) {
    FOR_EACH (each, *block) {
        const Stmt *stmt = *each;
        need_atom(needs, stmt->mma ? stmt->mma->atom : stmt->mma_atom, stmt->pin_span);
        if (stmt->kind == STMT_MMA && !stmt->mma && !stmt->mma_atom && stmt->tile->accumulates_for)
            need_atom(needs, stmt->tile->accumulates_for->atom, stmt->tile->pin_span);
        if (stmt->copy_atom)
            need(needs, (Target){stmt->copy_atom->target, false}, stmt->copy_atom->name, stmt->pin_span);
        if (stmt->registers) need(needs, (Target){90, true}, "regs", stmt->span);
        meet_block(needs, &stmt->body);
        meet_block(needs, &stmt->otherwise);
    }
}

void meet_needs(const Kernel *kernel, Target *target, bool is_given) {
    Needs needs = {kernel->ctx, target, is_given};
    if (cluster_size(kernel) > 1) need(&needs, (Target){90, false}, "a cluster", kernel->span);
    meet_block(&needs, &kernel->body);
}
