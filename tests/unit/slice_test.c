// Each case slices for its only print. A line that starts with + must have a member, and any other must have none.
#include "ir/tile/slice.h"
#include "tests/unit/folded.h"
#include "tests/unit/unit.h"

enum { WHOLE_KERNEL = -1, MOST_LINES = 12 };

static const struct {
    const char *name;
    int region; // the number of the loop whose body is sliced
    const char *lines[MOST_LINES];
} cases[] = {
    {"a chain of tiles, and no later write",
     WHOLE_KERNEL,
     {
         "+ reg a: s32[32] = X[0,_];",
         "  reg unused: s32[32] = a + 1;",
         "+ reg b: s32[32] = a * 2;",
         "+ print(b);",
         "  b = unused;",
     }},
    {"a scalar in an index, and the index tile of a gather",
     WHOLE_KERNEL,
     {
         "+ let row = reduce_max(X[0,_]);",
         "  let other = reduce_max(X[1,_]);",
         "+ reg columns: s32[32] = X[2,_];",
         "+ print(X[row,columns]);",
     }},
    {"conditions, and both of their sides",
     WHOLE_KERNEL,
     {
         "  reg a: s32[32];",
         "+ let flag = X[0,0];",
         "+ if flag > 0 {",
         "+     a = 1;",
         "      Y = 0;",
         "  } else {",
         "+     a = 2;",
         "  }",
         "  if X[0,1] > 0 { Y = a; }",
         "+ print(a);",
     }},
    {"a value that a loop carries, and the loop's bound",
     WHOLE_KERNEL,
     {
         "+ reg a: s32[32] = 0;",
         "+ reg b: s32[32] = 1;",
         "+ let count = X[0,0];",
         "+ for i in 0..count {",
         "+     print(a);",
         "+     a += b;",
         "+     b = X[i,_];",
         "      Y = a;",
         "  }",
         "  a = 5;",
     }},
    {"a tile that ends with its iteration carries nothing",
     WHOLE_KERNEL,
     {
         "+ for i in 0..n {",
         "+     reg a: s32[32] = X[i,_];",
         "+     print(a);",
         "      a += 1;",
         "  }",
     }},
    {"nested loops carry only the tiles that outlast them",
     WHOLE_KERNEL,
     {
         "+ reg outer: s32[32] = 0;",
         "+ for i in 0..n {",
         "+     reg inner: s32[32] = outer;",
         "+     for j in 0..n {",
         "+         print(inner);",
         "+         inner += 1;",
         "      }",
         "      inner = 7;",
         "+     outer += 2;",
         "      for j in 0..n { Y = outer; }",
         "  }",
     }},
    {"a region is one iteration of its loop",
     0,
     {
         "  reg a: s32[32] = 0;",
         "  for i in 0..n {",
         "+     reg b: s32[32] = X[i,_];",
         "+     for j in 0..n {",
         "+         print(a + b);",
         "+         b += 1;",
         "      }",
         "      a += 1;",
         "  }",
     }},
    {"memory is not followed",
     WHOLE_KERNEL,
     {
         "  shared s: s32[32] = X[0,_];",
         "+ reg a: s32[32] = s;",
         "+ print(a);",
     }},
};

// The case's first line is the source's second.
static Kernel *kernel_of(Context *ctx, const char *const *lines) {
    Text source = {.ctx = ctx};
    text_put(&source, "kernel k(X: s32[8,32], out Y: s32[32], n: s32) grid(1) threads(32) {\n");
    for (int i = 0; i < MOST_LINES && lines[i]; i++) text_printf(&source, "%s\n", lines[i] + 1);
    text_put(&source, "}\n");
    return folded_kernel(ctx, text_string(&source));
}

START_TEST(has_what_the_print_depends_on) {
    Context ctx = {0};
    const char *const *lines = cases[_i].lines;
    Kernel *kernel = kernel_of(&ctx, lines);
    const Stmt *owner = cases[_i].region == WHOLE_KERNEL ? NULL : nth_statement(kernel, STMT_FOR, cases[_i].region);
    Slice *slice = slice_new(kernel, owner);
    slice_add(slice, nth_statement(kernel, STMT_PRINT, 0));

    bool has_member[MOST_LINES] = {0};
    Block region = statements_within(kernel->exprs, owner ? &owner->body : &kernel->body);
    FOR_EACH (stmt, region) {
        if (!slice_has(slice, *stmt)) continue;
        ck_assert_int_ne((*stmt)->kind, STMT_DECLARE);
        has_member[span_position((*stmt)->span).line - 2] = true;
    }
    for (int i = 0; i < MOST_LINES && lines[i]; i++)
        ck_assert_msg(has_member[i] == (lines[i][0] == '+'), "%s: wrong at '%s'", cases[_i].name, lines[i]);
    context_free(&ctx);
}
END_TEST

START_TEST(inputs_leave_out_the_statement_itself) {
    Context ctx = {0};
    Kernel *kernel = kernel_of(&ctx, cases[0].lines);
    const Stmt *print = nth_statement(kernel, STMT_PRINT, 0), *load = nth_statement(kernel, STMT_COPY, 0);
    Slice *slice = slice_new(kernel, NULL);
    ck_assert(!slice_has(slice, load));
    slice_add_inputs(slice, print);
    ck_assert(slice_has(slice, load) && !slice_has(slice, print));
    context_free(&ctx);
}
END_TEST

int main(void) {
    TCase *tests = tcase_create("slice");
    tcase_add_loop_test(tests, has_what_the_print_depends_on, 0, COUNT_OF(cases));
    tcase_add_test(tests, inputs_leave_out_the_statement_itself);
    return run_cases("slice", tests);
}
