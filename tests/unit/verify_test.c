// The verifier accepts a folded kernel, and names the rule that each break of it offends.
#include "ir/tile/verify.h"
#include "tests/unit/folded.h"
#include "tests/unit/unit.h"

#include <string.h>

static const char source[] = "kernel k(A: f16[16,16], X: f32[4,32], out Y: f32[4,32], n: s32) grid(1) {\n"
                             "    pipe p[2] { field: f32[32]; }\n"
                             "    role maker warps(1) {\n"
                             "        for i in 0..4 { put p { copy(X[i,_], field); } }\n"
                             "    }\n"
                             "    role user warps(1) {\n"
                             "        shared a: f16[16,16] = A;\n"
                             "        reg sums: f32[16,16] = 0;\n"
                             "        mma(sums, a, a);\n"
                             "        print(reduce_sum(sums, 1));\n"
                             "        for i in 0..4 {\n"
                             "            reg row: f32[32];\n"
                             "            take p { copy(field, row); }\n"
                             "            if i < n { copy(row, Y[i,_]); }\n"
                             "        }\n"
                             "    }\n"
                             "}\n";

static Stmt *first(Kernel *kernel, StmtKind kind) {
    return nth_statement(kernel, kind, 0);
}

// Takes the last statement out of one's body, and puts it at the end of another's.
static void move_last(Kernel *kernel, Stmt *from, Stmt *to) {
    PUSH(kernel->ctx, to->body, from->body.items[--from->body.count]);
    link_kernel(kernel);
}

static void use_tile_past_its_block(Kernel *kernel) {
    move_last(kernel, first(kernel, STMT_IF), nth_statement(kernel, STMT_ROLE, 1));
}

static void use_field_outside_take(Kernel *kernel) {
    Stmt *take = first(kernel, STMT_TAKE);
    move_last(kernel, take, take->parent);
}

static void use_index_past_its_loop(Kernel *kernel) {
    move_last(kernel, first(kernel, STMT_FOR), first(kernel, STMT_ROLE));
}

static void list_statement_twice(Kernel *kernel) {
    PUSH(kernel->ctx, first(kernel, STMT_IF)->body, first(kernel, STMT_MMA));
    link_kernel(kernel);
}

static void put_statement_after_roles(Kernel *kernel) {
    PUSH(kernel->ctx, kernel->body, stmt_new(kernel->ctx, STMT_SYNC, kernel->span));
    link_kernel(kernel);
}

static void give_copy_a_body(Kernel *kernel) {
    PUSH(kernel->ctx, first(kernel, STMT_COPY)->body, stmt_new(kernel->ctx, STMT_SYNC, kernel->span));
    link_kernel(kernel);
}

static void use_foreign_tensor(Kernel *kernel) {
    first(kernel, STMT_MMA)->mma.accumulator = tensor_named(folded_kernel(kernel->ctx, source), "sums");
}

static void write_input(Kernel *kernel) {
    Copy *copy = &first(kernel, STMT_COPY)->copy;
    copy->target = copy->source;
}

static void copy_other_shape(Kernel *kernel) {
    first(kernel, STMT_COPY)->copy.source = view_whole(kernel->exprs, tensor_named(kernel, "X"));
}

static void empty_a_tile(Kernel *kernel) {
    tensor_named(kernel, "row")->extents[0] = expr_int(kernel->exprs, 0);
}

static void map_other_type(Kernel *kernel) {
    first(kernel, STMT_MAP)->map.value = expr_int(kernel->exprs, 0);
}

static void drop_operand(Kernel *kernel) {
    first(kernel, STMT_MMA)->mma.input_count = 1;
}

static void reduce_missing_mode(Kernel *kernel) {
    first(kernel, STMT_REDUCE)->reduction.mode = 2;
}

static void stall_loop(Kernel *kernel) {
    first(kernel, STMT_FOR)->header.step = expr_int(kernel->exprs, 0);
}

static void branch_on_number(Kernel *kernel) {
    first(kernel, STMT_IF)->condition = expr_int(kernel->exprs, 1);
}

static void size_grid_by_variable(Kernel *kernel) {
    kernel->grid[0] = first(kernel, STMT_FOR)->header.var;
}

static const struct {
    void (*apply)(Kernel *kernel);
    const char *rule;
} breaks[] = {
    {use_tile_past_its_block, "used only where they are declared"},
    {use_field_outside_take, "a put or a take round each use of a field"},
    {use_index_past_its_loop, "sets each variable before it is read"},
    {list_statement_twice, "one place in the tree"},
    {put_statement_after_roles, "roles that come last"},
    {give_copy_a_body, "bodies only for"},
    {use_foreign_tensor, "tensors that are all the kernel's own"},
    {write_input, "inputs that are only read"},
    {copy_other_shape, "equal types and shapes"},
    {empty_a_tile, "positive extents"},
    {map_other_type, "the value's type"},
    {drop_operand, "two operands"},
    {reduce_missing_mode, "a mode of a register tile"},
    {stall_loop, "a positive step"},
    {branch_on_number, "a bool for each condition"},
    {size_grid_by_variable, "a grid that is known at launch"},
};

typedef struct Claim {
    const Kernel *kernel;
    unsigned properties;
} Claim;

static void verify_claim(void *argument) {
    const Claim *claim = argument;
    verify_kernel(claim->kernel, claim->properties, "the test");
}

static void expect_refusal(const Kernel *kernel, unsigned properties, const char *rule) {
    Context *ctx = kernel->ctx;
    ck_assert_msg(!attempt(ctx, verify_claim, &(Claim){kernel, properties}), "accepted without %s", rule);
    const char *message = ctx->last_diagnostic->message;
    ck_assert_msg(strstr(message, "internal error: after the test") && strstr(message, rule), "%s", message);
}

START_TEST(catches_each_break) {
    Context ctx = {0};
    Kernel *kernel = folded_kernel(&ctx, source);
    ck_assert(attempt(&ctx, verify_claim, &(Claim){kernel, HAS_SCOPES}));
    breaks[_i].apply(kernel);
    expect_refusal(kernel, HAS_SCOPES, breaks[_i].rule);
    context_free(&ctx);
}
END_TEST

// This is what happens when a pass does not give what its row of the table says.
START_TEST(catches_each_missing_property) {
    Context ctx = {0};
    const Kernel *kernel = folded_kernel(&ctx, "kernel k(A: f16[16,16], out C: f32[16,8]) grid(1) {\n"
                                               "    pipe p[2] { a: f16[16,16]; }\n"
                                               "    role maker warps(1) { put p { copy(A, a); } }\n"
                                               "    role user warps(1) {\n"
                                               "        reg sums: f32[16,16] = 0;\n"
                                               "        take p { mma(sums, a, a); }\n"
                                               "        reg flipped: f32[16,16] = transpose(sums);\n"
                                               "        copy(flipped[_,0..8], C);\n"
                                               "    }\n"
                                               "}\n");
    for (unsigned property = 1; property < 1U << PROPERTY_COUNT; property *= 2)
        if (property != HAS_SCOPES) expect_refusal(kernel, property, property_words(property));
    context_free(&ctx);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("verify");
    tcase_add_loop_test(cases, catches_each_break, 0, COUNT_OF(breaks));
    tcase_add_test(cases, catches_each_missing_property);
    return run_cases("verify", cases);
}
