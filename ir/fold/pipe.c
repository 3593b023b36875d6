// Pipes and roles.
#include "ir/fold/folder.h"
#include "lang/suggest.h"

#include <string.h>

enum { LEAST_REGISTERS = 24, MOST_REGISTERS = 256 };

static void need_top_level(Folder *f, const char *what) {
    need_kernel(f, what);
    if (f->at.nesting)
        fail(f->ctx, "%s must stand at the kernel's top level, outside run-time loops, conditions and roles", what);
}

void fold_pipe(Folder *f, const AstStmt *stmt) {
    need_top_level(f, "a pipe");
    int stages = (int)fold_count(f, stmt->pipe.stages, "the number of stages", 1, STAGE_LIMIT);
    Pipe *pipe = pipe_new(f->kernel, stmt->pipe.name.text, stmt->span, stages);
    PUSH(f->ctx, f->pipes, (PipeFacts){0});
    FOR_EACH (variable, stmt->pipe.tiles) {
        take_steps(f, pipe->fields.count);
        FOR_EACH (earlier, pipe->fields)
            if (!strcmp((*earlier)->name, variable->name.text))
                fail_at(f->ctx, variable->name.span, "the pipe '%s' already has a field '%s'", pipe->name,
                        variable->name.text);
        add_field(f->kernel, pipe, fold_tensor(f, variable, SPACE_SHARED));
    }
    define(f, stmt->pipe.name, (Value){VALUE_PIPE, .pipe = pipe}, false);

    // So that a use outside put and take gets a better message than "unknown name".
    FOR_EACH (field, pipe->fields)
        if (!find_binding(f, (*field)->name))
            define(f, (Name){(*field)->name, (*field)->span}, variable_value(f, *field), true);
}

Value pipe_field(Folder *f, const Pipe *pipe, const char *name) {
    FOR_EACH (field, pipe->fields)
        if (!strcmp((*field)->name, name)) return variable_value(f, *field);
    Suggestion suggestion = {.wanted = name};
    FOR_EACH (field, pipe->fields) suggest_consider(&suggestion, (*field)->name);
    fail(f->ctx, "the pipe '%s' has no field '%s'%s", pipe->name, name, suggest_hint(f->ctx, &suggestion));
}

static Pipe *idle_pipe(Folder *f, Name name) {
    Value value = fold_expr(f, &(AstExpr){.kind = AST_NAME, .span = name.span, .name = name.text});
    if (value.kind != VALUE_PIPE) fail_at(f->ctx, name.span, "expected a pipe, not %s", value_described(f->ctx, value));
    for (const OpenStage *stage = f->at.stage; stage; stage = stage->outer) {
        if (stage->stmt->stage.pipe != value.pipe) continue;
        report(f->ctx, f->ctx->at, "a stage of the pipe '%s' is already open here", value.pipe->name);
        note(f->ctx, stage->stmt->span, "it was opened here");
        unwind(f->ctx);
    }
    return value.pipe;
}

void fold_stage(Folder *f, const AstStmt *stmt) {
    Pipe *pipe = idle_pipe(f, stmt->stage.pipe);
    Stmt *stage = emit(f, stmt->kind == AST_PUT ? STMT_PUT : STMT_TAKE);
    stage->stage.pipe = pipe;
    PipeFacts *facts = &f->pipes.items[pipe->id];
    *(stmt->kind == AST_PUT ? &facts->is_put : &facts->is_taken) = true;
    Site outer = f->at;
    f->at.scope = scope_new(f, outer.scope);
    f->at.stage = &(OpenStage){stage, outer.stage};
    take_steps(f, pipe->fields.count);
    FOR_EACH (field, pipe->fields) define(f, (Name){(*field)->name, (*field)->span}, variable_value(f, *field), true);
    fold_body(f, stmt->stage.body, &stage->body);
    f->at = outer;
}

void fold_skip(Folder *f, const AstStmt *stmt) {
    Pipe *pipe = idle_pipe(f, stmt->skip.pipe);
    Expr *count = stmt->skip.count ? fold_index(f, stmt->skip.count, "the number of stages") : expr_int(f->x, 1);
    if (count->high < 0) fail(f->ctx, "cannot skip a negative number of stages");
    if (expr_is(count, 0)) return;
    Stmt *skip = emit(f, STMT_SKIP);
    skip->stage.pipe = pipe;
    skip->stage.count = expr_binary(f->x, EXPR_MAX, count, expr_int(f->x, 0));
}

static int fold_registers(Folder *f, const Attribute *attribute) {
    int registers = (int)fold_count(f, attribute_argument(attribute, 0), "regs", LEAST_REGISTERS, MOST_REGISTERS);
    if (registers % REGISTER_STEP)
        fail_at(f->ctx, attribute->span, "regs must be a multiple of %d, not %d", REGISTER_STEP, registers);
    return registers;
}

static void check_shared_warpgroup(Folder *f, const Stmt *before, const Stmt *role) {
    if (!before || before->warps.first + before->warps.count != role->warps.first) return;
    if (role->warps.first % WARPGROUP_WARPS == 0 || before->warps.registers == role->warps.registers) return;
    int first = role->warps.first / WARPGROUP_WARPS * WARPGROUP_WARPS;
    fail_at(f->ctx, role->span,
            "the roles '%s' and '%s' share the warpgroup of warps %d to %d, so they need the same regs",
            before->warps.name, role->warps.name, first, first + WARPGROUP_WARPS - 1);
}

void fold_role(Folder *f, const AstStmt *stmt) {
    enum { WARPS, REGS, MOST_WARPS = TILED_MAX_THREADS / WARP_THREADS };
    static const AttributeRule rules[] = {[WARPS] = {"warps", 1, 1, false}, [REGS] = {"regs", 1, 1, false}};
    need_top_level(f, "a role");
    const Attribute *found[COUNT_OF(rules)];
    match_attributes(f, stmt->role.attributes, COUNT_OF(rules), rules, found);
    if (!found[WARPS]) fail(f->ctx, "the role '%s' needs warps(n)", stmt->role.name.text);
    Stmt *role = stmt_new(f->ctx, STMT_ROLE, stmt->span);
    role->warps.name = stmt->role.name.text;
    role->warps.first = f->role_warps;
    role->warps.count = (int)fold_count(f, attribute_argument(found[WARPS], 0), "warps", 1, MOST_WARPS);
    f->role_warps += role->warps.count;
    if (f->role_warps > MOST_WARPS)
        fail_at(f->ctx, found[WARPS]->span, "the roles have %d warps so far, and a block has at most %d", f->role_warps,
                MOST_WARPS);
    if (found[REGS]) role->warps.registers = fold_registers(f, found[REGS]);
    check_shared_warpgroup(f, f->last_role, role);
    append(f, f->at.block, role);
    f->role_count++;
    f->at.role = f->last_role = role;
    fold_body(f, stmt->role.body, &role->body);
    f->at.role = NULL;
}

void check_pipes(Folder *f) {
    FOR_EACH (pipe, f->kernel->pipes) {
        PipeFacts facts = f->pipes.items[(*pipe)->id];
        if (!facts.is_put || !facts.is_taken)
            report(f->ctx, (*pipe)->span, "the pipe '%s' has no `%s` anywhere%s", (*pipe)->name,
                   facts.is_put ? "take" : "put", facts.is_taken ? ", so its `take` would wait for ever" : "");
    }
}
