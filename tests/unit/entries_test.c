// Kernels whose entries have launches and costs of their own, from the backend to the mock driver and the simulator.
#include "api/program.h"
#include "api/variants.h"
#include "backend/ptx.h"
#include "tests/unit/mock_support.h"

enum { VARIANTS = 16, LONGEST = 4096 };

// Y is X plus the tile size, by way of scratch memory, so the result tells which variant ran.
static const char source[] = "const B = 32;\n"
                             "kernel add(X: f32[N], out Y: f32[N], scratch zeroed S: f32[ceil_div(N,B),B])\n"
                             "    grid(1, ceil_div(N,B)) threads(32) {\n"
                             "    let zeros = load(S[block.y,_]);\n"
                             "    copy(load(tile(X, B, block.y)) + zeros + B, tile(Y, B, block.y));\n"
                             "}\n";

static TlModule *module;
static TlKernel *add;
static float *x, *y;

static int tile_of(int variant) {
    return 32 * (variant + 1);
}

// The distance from N to the variant's tile. It goes through 40 levels that each use the one below twice.
static Expr *cost_of(Exprs *exprs, int variant) {
    Expr *n = expr_symbol(exprs, TYPE_S64, "N", 0, INT32_MAX, 1), *same = n;
    for (int level = 0; level < 40; level++)
        same = expr_binary(exprs, EXPR_MAX, same, expr_mod(exprs, same, level + 3));
    Expr *difference = expr_offset(exprs, same, -tile_of(variant));
    return expr_binary(exprs, EXPR_MAX, difference, expr_scale(exprs, difference, -1));
}

static const char *write_variants(Program *program, const void *text) {
    Context *ctx = program->ctx;
    CompiledKernel all = {0};
    Module *compiled = NULL;
    for (int i = 0; i < VARIANTS; i++) {
        Program one = program_empty(ctx);
        const char *define = format(ctx, "B=%d", tile_of(i));
        program_open(&one, &(TlSource){.text = text, .defines = &define, .define_count = 1});
        compiled = compile_kernels(&one, (TargetRequest){0}, NULL);
        FOR_EACH (variant, compiled->kernels.items[0].variants) {
            variant->name = format(ctx, "add$%d%s", i, variant->shares_launch ? "$general" : "");
            variant->cost = cost_of(variant->kernel->exprs, i);
            variant->schedule = format(ctx, "%s \"quoted\"", define);
            PUSH(ctx, all.variants, *variant);
        }
    }
    compiled->kernels.items[0] = all;
    return ptx_write(ctx, compiled);
}

static void set_up(void) {
    char *ptx;
    succeeds(program_run(NULL, write_variants, source, &ptx));
    succeeds(tl_load(ptx, &module));
    free(ptx);
    add = tl_kernel_at(module, 0);
    x = on_gpu(0, LONGEST * sizeof *x), y = on_gpu(0, LONGEST * sizeof *y);
    for (int i = 0; i < LONGEST; i++) x[i] = (float)i;
}

static void tear_down(void) {
    tl_free(module);
    assert_nothing_is_left();
}

static void reload_with(const char *old, const char *new) {
    succeeds(edit_module(&module, old, new));
    add = tl_kernel_at(module, 0);
}

static int tile_that_runs(TlKernel *kernel, int n, bool on_simulator) {
    TlArgument arguments[] = {tl_vector(x, TL_F32, n), tl_vector(y, TL_F32, n)};
    memset(y, 0, LONGEST * sizeof *y);
    succeeds(on_simulator ? tl_simulate(kernel, arguments, 2, NULL) : tl_launch(kernel, arguments, 2, NULL));
    for (int i = 1; i < n; i++) ck_assert(y[i] - x[i] == y[0]);
    return (int)y[0];
}

START_TEST(the_cheapest_runs_and_the_first_wins_a_tie) {
    ck_assert_ptr_eq(strstr(tl_ptx(module), "// tlc-ptx 2\n"), tl_ptx(module));
    for (int i = 0; i < VARIANTS; i++) {
        ck_assert_int_eq(tile_that_runs(add, tile_of(i) - 15, _i), tile_of(i));
        ck_assert_int_eq(tile_that_runs(add, tile_of(i) + 16, _i), tile_of(i));
    }
    ck_assert_int_eq(tile_that_runs(add, LONGEST - 1, _i), tile_of(VARIANTS - 1));
}
END_TEST

START_TEST(only_the_entry_that_runs_is_assembled) {
    for (int n = 116; n <= 144; n += 4) ck_assert_int_eq(tile_that_runs(add, n, false), 128);
    ck_assert_int_eq(mock.loads, 1);
}
END_TEST

START_TEST(equal_parts_of_costs_are_written_once) {
    ck_assert_ptr_nonnull(strstr(tl_ptx(module), "let $39 "));
    ck_assert_ptr_null(strstr(tl_ptx(module), "let $80 "));
}
END_TEST

START_TEST(an_entry_that_cannot_run_is_passed_over) {
    static const char *const edits[][2] = {
        {"//   entry add$0 ", "//   require (N > 32) \"too short\"\n//   entry add$0 "},
        {"//   entry add$0 ", "//   grid(1, 65536, 1)\n//   entry add$0 "},
        {"//   entry add$0 ", "//   cluster(2, 1, 1)\n//   entry add$0 "},
        {"//   entry add$0 ", "//   cluster(1, 16, 1)\n//   grid(1, 16, 1)\n//   entry add$0 "},
        {"add$0 threads(32) shared(0)", "add$0 threads(32) shared(200000)"},
        {"add$0 threads(32) shared(0) when(", "add$0 threads(32) shared(0) when(N > 32 && "},
        {" cost(", " cost(1 / (N - 32) + "},
    };
    mock.capability = 86;
    reload_with(edits[_i][0], edits[_i][1]);
    ck_assert_int_eq(tile_that_runs(add, 32, false), 64);
}
END_TEST

START_TEST(every_entry_is_listed_estimated_and_can_be_pinned) {
    TlGpu gpu;
    succeeds(tl_describe_gpu(0, &gpu));
    TlArgument arguments[] = {tl_vector(x + 1, TL_F32, 101), tl_vector(y, TL_F32, 101)}; // X is misaligned
    TlEstimate estimates[TL_MAX_ENTRIES];
    succeeds(tl_estimate(add, arguments, 2, _i ? NULL : &gpu, estimates));
    int applying = 0, chosen = 0;
    TlKernel *pinned;
    for (int i = 0; i < tl_entry_count(add); i++) {
        char *rest;
        int tile = (int)strtol(tl_entry_at(add, i).schedule + strlen("B="), &rest, 10);
        ck_assert_str_eq(rest, " \"quoted\"");
        ck_assert_double_eq(estimates[i].seconds, abs(101 - tile) / 1e9);
        succeeds(tl_pin_entry(add, i, &pinned));
        if (estimates[i].applies)
            ck_assert_int_eq(tile_that_runs(pinned, 101, _i), tile);
        else
            fails(tl_launch(pinned, arguments, 2, NULL), TL_ERROR_ARGUMENT, "does not take these sizes");
        applying += estimates[i].applies;
        chosen += estimates[i].chosen ? tile : 0;
    }
    ck_assert(applying == VARIANTS && applying < tl_entry_count(add) && chosen == 96);
    ck_assert_ptr_null(tl_entry_at(add, tl_entry_count(add)).name);
    fails(tl_pin_entry(add, tl_entry_count(add), &pinned), TL_ERROR_ARGUMENT, "none is number");
}
END_TEST

START_TEST(a_damaged_header_is_refused) {
    static const char *const edits[][3] = {
        {"tlc-ptx 2", "tlc-ptx 1", "damaged header"},
        {"let $0 ", "let $0 $0 + ", "$0 means nothing here"},
        {"let $1 ", "let $2 ", "expected '$1'"},
        {"add$1 threads(32) shared(0) when(", "add$1 threads(32) shared(0) when($0 && ", "$0 means nothing here"},
        {"resize S", "resize Y", "only a scratch tensor"},
        {"//  launch\n", "//  launch\n//  launch\n", "lacks a grid or an entry"},
    };
    fails(edit_module(&module, edits[_i][0], edits[_i][1]), TL_ERROR_FORMAT, edits[_i][2]);
}
END_TEST

START_TEST(only_scratch_may_differ_between_variants) {
    char *ptx;
    fails(program_run(NULL, write_variants, "const B = 32; kernel add(out Y: f32[B]) threads(32) { Y[_] = 0; }", &ptx),
          TL_ERROR_COMPILE, "`Y` depends on a constant that the compiler chooses");
}
END_TEST

// tlc 0.1.0 wrote this file.
START_TEST(a_file_of_version_1_runs) {
    TlModule *old;
    succeeds(tl_load_file("tests/mock/version1.ptx", &old));
    for (int offset = 0; offset < 2; offset++) {
        TlArgument arguments[] = {tl_matrix(x + offset, TL_F32, 3, 64), tl_matrix(y, TL_F32, 3, 64)};
        const char *entry;
        succeeds(tl_launch(tl_kernel_at(old, 0), arguments, 2, &(TlLaunch){.entry = &entry}));
        ck_assert_str_eq(entry, offset ? "twice$general" : "twice");
        for (int i = 0; i < 3 * 64; i++) ck_assert(y[i] == 2 * x[i + offset]);
    }
    tl_free(old);
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("entries");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_loop_test(cases, the_cheapest_runs_and_the_first_wins_a_tie, 0, 2);
    tcase_add_test(cases, only_the_entry_that_runs_is_assembled);
    tcase_add_test(cases, equal_parts_of_costs_are_written_once);
    tcase_add_loop_test(cases, an_entry_that_cannot_run_is_passed_over, 0, 7);
    tcase_add_loop_test(cases, every_entry_is_listed_estimated_and_can_be_pinned, 0, 2);
    tcase_add_loop_test(cases, a_damaged_header_is_refused, 0, 6);
    tcase_add_test(cases, only_scratch_may_differ_between_variants);
    tcase_add_test(cases, a_file_of_version_1_runs);
    return run_cases("entries", cases);
}
