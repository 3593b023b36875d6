// A clone says what its original says, and shares nothing with it that a rewrite may change.
#include "ir/tile/clone.h"
#include "ir/tile/verify.h"
#include "tests/unit/folded.h"
#include "tests/unit/unit.h"

#include <string.h>

// Between them these have every kind of statement that the folder makes.
static const char *const sources[] = {
    "kernel k(X: f32[M,32], I: s32[32], inout H: f32[N], inout count: s32[1], a: f32) grid(M) threads(32) {\n"
    "    reg total: f32[32] = 0;\n"
    "    for i in 0..M step(2) { if i < I[0] { total += X[i,I] * a; } else { total = scan_sum(total, 0); } }\n"
    "    H[I] += total;\n"
    "    if last_arrival(count[0], M) { print(\"sum\", reduce_sum(total), total); }\n"
    "}\n",
    "kernel k(A: f16[16,K], out C: f32[2,16,16]) grid(2) cluster(2) blocks_per_sm(2) {\n"
    "    pipe p[2] { a: f16[16,16] @ (16,16):(16,1); }\n"
    "    role maker warps(1) { for i in 0..K / 16 { put p { copy(tile(A, (16,16), (0,i)), a); } } }\n"
    "    role user warps(1) {\n"
    "        reg sums: f32[16,16] = 0;\n"
    "        skip p;\n"
    "        for i in 1..K / 16 { take p { mma(sums, a, a); } }\n"
    "        C[block.x,_,_] = sums;\n"
    "    }\n"
    "}\n",
};

static void verify(void *kernel) {
    link_kernel(kernel);
    verify_kernel(kernel, HAS_SCOPES, "cloning");
}

static void expect_well_formed(Kernel *kernel) {
    if (!attempt(kernel->ctx, verify, kernel)) ck_abort_msg("%s", kernel->ctx->last_diagnostic->message);
}

START_TEST(a_kernels_clone_is_equal) {
    Context ctx = {0};
    const Kernel *original = folded_kernel(&ctx, sources[_i]);
    Kernel *clone = clone_kernel(clone_kernel(original));
    expect_well_formed(clone);
    ck_assert_str_eq(kernel_text(clone), kernel_text(original));
    ck_assert_int_eq(clone->blocks_per_sm, original->blocks_per_sm);
    FOR_EACH (tensor, clone->tensors) ck_assert_ptr_eq((*tensor)->origin, original->tensors.items[(*tensor)->id]);
    context_free(&ctx);
}
END_TEST

static void wreck(Kernel *kernel) {
    Block all = statements_within(kernel->exprs, &kernel->body);
    FOR_EACH (each, all) {
        Stmt *stmt = *each;
        Uses uses = uses_of(kernel->exprs, stmt);
        FOR_EACH (use, uses) use->tensor->name = "wrecked";
        if (pipe_of(stmt)) pipe_of(stmt)->stages = 0;
        if (stmt->kind == STMT_MMA) stmt->mma.inputs[OPERAND_A] = NULL;
        if (stmt->kind == STMT_PRINT) stmt->items.items[0].text = "wrecked";
        if (stmt->body.count) stmt->body.items[0] = NULL;
        stmt->kind = STMT_SYNC;
    }
    FOR_EACH (parameter, kernel->parameters)
        if (parameter->tensor) parameter->tensor->rank = 0;
    FOR_EACH (requirement, kernel->requirements) requirement->message = "wrecked";
}

START_TEST(changing_a_clone_spares_its_original) {
    Context ctx = {0};
    Kernel *original = folded_kernel(&ctx, sources[_i]);
    const char *before = kernel_text(original);
    int expression_count = original->exprs->count;
    Kernel *clone = clone_kernel(original);
    expr_var(clone->exprs, TYPE_F32, 0);
    wreck(clone);
    ck_assert_int_eq(original->exprs->count, expression_count);
    ck_assert_str_eq(kernel_text(original), before);
    expect_well_formed(original);
    context_free(&ctx);
}
END_TEST

static const char loop_source[] = "kernel k(X: f32[4,32], Z: f32[4,32], out Y: f32[32]) grid(1) threads(32) {\n"
                                  "    reg total: f32[32] = 0;\n"
                                  "    for i in 0..4 { reg row: f32[32] = X[i,_]; total += row; }\n"
                                  "    Y = total;\n"
                                  "}\n";

static void expect_text(const Kernel *kernel, const char *part) {
    ck_assert_msg(strstr(kernel_text(kernel), part), "'%s' is not in\n%s", part, kernel_text(kernel));
}

START_TEST(a_copied_loop_has_its_own_index_and_tiles) {
    Context ctx = {0};
    Kernel *kernel = folded_kernel(&ctx, loop_source);
    const Stmt *loop = nth_statement(kernel, STMT_FOR, 0);
    PUSH(&ctx, kernel->body, clone_stmt(cloner_new(kernel), loop));
    expect_well_formed(kernel);
    expect_text(kernel, "    for v0 in 0..4 step 1\n"
                        "        reg row#4: f32[32]\n"
                        "        copy X#0[v0, c0] as f32[32] to row#4\n"
                        "        map total#3 = (total#3 + row#4)\n"
                        "    copy total#3 to Y#2\n"
                        "    for v1 in 0..4 step 1\n"
                        "        reg row#5: f32[32]\n"
                        "        copy X#0[v1, c0] as f32[32] to row#5\n"
                        "        map total#3 = (total#3 + row#5)\n");
    context_free(&ctx);
}
END_TEST

START_TEST(replacements_reach_every_operand) {
    Context ctx = {0};
    Kernel *kernel = folded_kernel(&ctx, loop_source);
    const Stmt *loop = nth_statement(kernel, STMT_FOR, 0);
    Cloner *cloner = cloner_new(kernel);
    replace_variable(cloner, loop->header.var, expr_int(kernel->exprs, 3));
    replace_tensor(cloner, tensor_named(kernel, "X"), tensor_named(kernel, "Z"));
    clone_block(cloner, &loop->body, &kernel->body);
    expect_well_formed(kernel);
    expect_text(kernel, "    reg row#5: f32[32]\n"
                        "    copy Z#1[3, c0] as f32[32] to row#5\n"
                        "    map total#3 = (total#3 + row#5)\n");
    context_free(&ctx);
}
END_TEST

START_TEST(a_copied_head_binds_what_is_copied_later) {
    Context ctx = {0};
    Kernel *kernel = folded_kernel(&ctx, loop_source);
    const Stmt *loop = nth_statement(kernel, STMT_FOR, 0);
    Cloner *cloner = cloner_new(kernel);
    const Stmt *head = clone_head(cloner, loop);
    ck_assert_int_eq(head->body.count, 0);
    ck_assert_ptr_ne(head->header.var, loop->header.var);
    const View *row = clone_view(cloner, nth_statement(kernel, STMT_COPY, 0)->copy.source);
    ck_assert_ptr_eq(row->index[0], head->header.var);
    ck_assert_ptr_eq(clone_expr(cloner_new(kernel), loop->header.var), loop->header.var);
    context_free(&ctx);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("clone");
    tcase_add_loop_test(cases, a_kernels_clone_is_equal, 0, COUNT_OF(sources));
    tcase_add_loop_test(cases, changing_a_clone_spares_its_original, 0, COUNT_OF(sources));
    tcase_add_test(cases, a_copied_loop_has_its_own_index_and_tiles);
    tcase_add_test(cases, replacements_reach_every_operand);
    tcase_add_test(cases, a_copied_head_binds_what_is_copied_later);
    return run_cases("clone", cases);
}
