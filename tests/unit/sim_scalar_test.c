// The simulator's scalar instructions, at the edges that the PTX ISA spells out.
#include "tests/unit/sim_trial.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// The result is in %h0, %r0, %d0 or %p0, whichever the text names.
static const struct {
    const char *text;
    uint64_t result;
} results[] = {
    {"add.s32 %r0, 0x7fffffff, 1;", 0x80000000},
    {"add.sat.s32 %r0, 0x7fffffff, 1;", 0x7fffffff},
    {"sub.sat.s32 %r0, -2147483647, 5;", 0x80000000},
    {"sub.u16 %h0, 1, 2;", 0xffff},
    {"mul.hi.u32 %r0, 0xffffffff, 0xffffffff;", 0xfffffffe},
    {"mul.hi.s32 %r0, -1, 5;", 0xffffffff},
    {"mul.hi.u64 %d0, -1, -1;", 0xfffffffffffffffe},
    {"mul.hi.s64 %d0, 0x8000000000000000, 6;", 0xfffffffffffffffd},
    {"mul.wide.s32 %d0, -2, 0x7fffffff;", 0xffffffff00000002},
    {"mul.wide.u16 %r0, 0xffff, 2;", 0x1fffe},
    {"mad.wide.u32 %d0, 0xffffffff, 2, 0x100000000;", 0x2fffffffe},
    {"mad.hi.u32 %r0, 0x80000000, 4, 1;", 3},
    {"div.s32 %r0, -7, 2;", 0xfffffffd},
    {"rem.s32 %r0, -7, 2;", 0xffffffff},
    {"div.u32 %r0, -7, 2;", 0x7ffffffc},
    {"div.s64 %d0, 0x8000000000000000, -1;", 0x8000000000000000},
    {"min.s16 %h0, -1, 1;", 0xffff},
    {"max.u32 %r0, -1, 1;", 0xffffffff},
    {"abs.s32 %r0, -5;", 5},
    {"neg.s64 %d0, 1;", UINT64_MAX},
    {"dp4a.s32.u32 %r0, 0xff0102fe, 0xff030405, 1000;", 1000 - 255 + 3 + 8 - 10},
    {"dp2a.lo.s32.s32 %r0, 0xffff0002, 0x01020304, 100;", 100 + 8 - 3},
    {"dp2a.hi.u32.u32 %r0, 0xffff0002, 0x01020304, 100;", 100 + 4 + 0xffff},
    {"sad.s32 %r0, -3, 4, 10;", 17},
    {"bmsk.wrap.b32 %r0, 33, 2;", 6},
    {"bmsk.clamp.b32 %r0, 28, 99;", 0xf0000000},
    {"szext.wrap.s32 %r0, 0x1c, 36;", 0xfffffffc},
    {"shl.b32 %r0, 1, 32;", 0},
    {"shl.b16 %h0, 1, 65536;", 0},
    {"shr.s32 %r0, 0x80000000, 40;", 0xffffffff},
    {"shr.u32 %r0, -1, 28;", 15},
    {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
    {"shf.r.clamp.b32 %r0, 1, 2, 99;", 2},
    {"bfe.s32 %r0, 0xa0, 4, 4;", 0xfffffffa},
    {"bfe.s32 %r0, 0x80000000, 30, 8;", 0xfffffffe},
    {"bfe.u32 %r0, -1, 30, 8;", 3},
    {"bfe.u64 %d0, -1, 3, 0;", 0},
    {"bfi.b32 %r0, 0x15, -1, 8, 4;", 0xfffff5ff},
    {"prmt.b32 %r0, 0x83020100, 0x07060504, 0xb741;", 0xff070401},
    {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x6a;", 0x6a},
    {"popc.b32 %r0, -1;", 32},
    {"clz.b64 %r0, 1;", 63},
    {"brev.b32 %r0, 6;", 0x60000000},
    {"bfind.s32 %r0, -1;", 0xffffffff},
    {"bfind.shiftamt.u32 %r0, 0x100;", 23},
    {"mov.b32 %r0, {1, -2};", 0xfffe0001},
    {"mov.b64 {_, %r0}, 0x1234567800000000;", 0x12345678},
    {"mov.b64 %d0, {0f3F800000, 0f40000000};", 0x400000003f800000},
    {"mov.f64 %d0, -1.5e1;", 0xc02e000000000000},
    {"mov.f32 %r0, 0d3FF0000000000000;", 0x3f800000},
    {"mov.u32 %r0, 010;", 8},
    {"mov.u32 %r0, smem;", 1024},
    {"mov.pred %p0, -1;", 1},
    {"setp.lt.s32 %p0, -1, 0;", 1},
    {"setp.lo.u32 %p0, -1, 0;", 0},
    {"setp.lt.s32 %p1|%p0, -1, 0;", 0},
    {"setp.eq.and.u32 %p0, 1, 1, !%first;", 0},
    {"setp.ne.f32 %p0, 0f7FC00000, 0f00000000;", 0},
    {"setp.neu.f32 %p0, 0f7FC00000, 0f00000000;", 1},
    {"mov.b32 %r1, 0x3c000000; mov.b32 %r2, 0; setp.gt.f16x2 %p1|%p0, %r1, %r2;", 1},
    {"mov.b32 %r1, 0x3c000000; mov.b32 %r2, 0; set.gt.u32.f16x2 %r0, %r1, %r2;", 0xffff0000},
    {"mov.b16 %h1, 1; mov.b16 %h2, 0; set.eq.ftz.u32.f16 %r0, %h1, %h2;", 0xffffffff},
    {"set.lt.f32.s32 %r0, -1, 0;", 0x3f800000},
    {"selp.f32 %r0, 0f3F800000, 0f40000000, %first;", 0x3f800000},
    {"testp.subnormal.f32 %p0, 0f00000001;", 1},
    {"testp.finite.f64 %p0, 0d7FF0000000000000;", 0},
    {"{ .reg .b32 %r1; mov.b32 %r1, 1; L: { .reg .b32 %r1; bra L; trap; L: mov.b32 %r1, 2; } mov.b32 %r0, %r1; }", 1},

    {"add.rn.f32 %r0, 0f3F800000, 0f33800000;", 0x3f800000},
    {"add.rp.f32 %r0, 0f3F800000, 0f00000001;", 0x3f800001},
    {"add.rm.f32 %r0, 0f3F800000, 0fBF800000;", 0x80000000},
    {"add.rz.f64 %d0, 1.0, -1e-300;", 0x3fefffffffffffff},
    {"add.sat.f32 %r0, 0f7FC00000, 1.0;", 0},
    {"add.f32 %r0, 0f7F800000, 0fFF800000;", 0x7fffffff},
    {"mul.ftz.f32 %r0, 0f80800000, 0.5;", 0x80000000},
    {"fma.rn.f32 %r0, 0f3F800800, 0f3F800800, 0f00000001;", 0x3f801001},
    {"div.rn.f32 %r0, 1.0, 3.0;", 0x3eaaaaab},
    {"div.approx.f32 %r0, 1.0, 0f7F000000;", 0},
    {"min.f32 %r0, 0f7FC00000, 2.0;", 0x40000000},
    {"max.NaN.f32 %r0, 0f7FC00000, 2.0;", 0x7fffffff},
    {"min.f32 %r0, 0f00000000, 0f80000000;", 0x80000000},
    {"min.xorsign.abs.f32 %r0, -3.0, 2.0;", 0xc0000000},
    {"mov.b32 %r1, 0xc2003c00; mov.b32 %r2, 0xbc00c000; max.xorsign.abs.f16x2 %r0, %r1, %r2;", 0x4200c000},
    {"abs.f64 %d0, 0dFFF8000000000001;", 0xfff8000000000001},
    {"rcp.approx.ftz.f64 %d0, 0d40080000FFFFFFFF;", 0x3fd5555500000000},
    {"rsqrt.approx.ftz.f64 %d0, -1.0;", 0x7fffffff00000000},
    {"copysign.f32 %r0, -1.0, 2.0;", 0xc0000000},
    {"ex2.approx.ftz.f32 %r0, 0fFF800000;", 0},
    {"ex2.approx.ftz.f32 %r0, -127.0;", 0},
    {"lg2.approx.f32 %r0, 8.0;", 0x40400000},
    {"rsqrt.approx.f32 %r0, 4.0;", 0x3f000000},
    {"sqrt.rn.f64 %d0, 4.0;", 0x4000000000000000},
    {"rcp.rn.f32 %r0, 0f80000000;", 0xff800000},
    {"tanh.approx.f32 %r0, 0f7F800000;", 0x3f800000},
    {"mov.b32 %r1, 0x40003c00; fma.rn.f16x2 %r0, %r1, %r1, %r1;", 0x46004000},
    {"mov.b32 %r1, 0x4000bf80; sub.bf16x2 %r2, %r1, %r1; max.bf16x2 %r0, %r1, %r2;", 0x40000000},
    {"mov.b16 %h1, 0x7bff; add.f16 %h0, %h1, %h1;", 0x7c00},
    {"mov.b16 %h1, 0xbc00; fma.rn.relu.f16 %h0, %h1, %h1, %h1;", 0},
    {"mov.b32 %r1, 0x4000bc00; ex2.approx.f16x2 %r0, %r1;", 0x44003800},

    {"cvt.s32.s8 %r0, 0x180;", 0xffffff80},
    {"cvt.u64.s16 %d0, -1;", UINT64_MAX},
    {"cvt.s64.u32 %d0, -1;", 0xffffffff},
    {"cvt.sat.u8.s32 %r0, -4;", 0},
    {"cvt.sat.s8.u32 %r0, -4;", 127},
    {"cvt.s8.s32 %r0, 0x1fe;", 0xfffffffe},
    {"cvt.pack.sat.s8.s32.b32 %r0, 300, -300, 0x1234;", 0x12347f80},
    {"cvt.pack.sat.u4.s32.b32 %r0, -1, 99, 0x12345678;", 0x3456780f},
    {"cvt.pack.sat.s16.s32 %r0, -1, 99999;", 0xffff7fff},
    {"cvt.rni.s32.f32 %r0, 2.5;", 2},
    {"cvt.rmi.s32.f32 %r0, -0.5;", 0xffffffff},
    {"cvt.rzi.u32.f32 %r0, -3.0;", 0},
    {"cvt.rzi.s32.f32 %r0, 1e20;", 0x7fffffff},
    {"cvt.rzi.s32.f32 %r0, 0f7FC00000;", 0},
    {"cvt.rzi.s64.f32 %d0, 0f7FC00000;", 0x8000000000000000},
    {"cvt.rpi.f32.f32 %r0, -0.5;", 0x80000000},
    {"cvt.rn.f32.u64 %r0, 0x8000008000000001;", 0x5f000001},
    {"cvt.rz.f64.s64 %d0, 0x7fffffffffffffff;", 0x43dfffffffffffff},
    {"cvt.rn.f16.s32 %h0, -2049;", 0xe800},
    {"cvt.rn.f32.f64 %r0, 0.1;", 0x3dcccccd},
    {"cvt.rna.tf32.f32 %r0, 0f3F801000;", 0x3f802000},
    {"cvt.rn.f16x2.f32 %r0, 1.0, 2.0;", 0x3c004000},
    {"cvt.rn.relu.bf16x2.f32 %r0, -1.0, 2.0;", 0x4000},
    {"cvt.rn.satfinite.f16.f32 %h0, 1e9;", 0x7bff},
    {"cvt.rn.satfinite.e4m3x2.f32 %h0, 1e9, -1.0;", 0x7eb8},
    {"mov.b32 %r1, 0x7c003c00; cvt.rn.satfinite.e5m2x2.f16x2 %h0, %r1;", 0x7b3c},
    {"mov.b16 %h1, 0x7eb8; cvt.rn.f16x2.e4m3x2 %r0, %h1;", 0x5f00bc00},
    {"mov.b16 %h1, 0x4000; cvt.f32.bf16 %r0, %h1;", 0x40000000},

    {"st.shared.u32 [%my_smem], 0x8081; ld.shared.s8 %r0, [%my_smem+1];", 0xffffff80},
    {"ld.global.nc.L1::no_allocate.L2::128B.v2.u64 {_, %d0}, [%in+16];", 0x700000006},
    {"createpolicy.fractional.L2::evict_last.b64 %d1, 1.0; ld.global.L2::cache_hint.u16 %h0, [%in+8], %d1;", 2},
    {".local .align 8 .b8 spill[16]; st.local.u64 [spill+8], %in; cvta.local.u64 %d1, spill; ld.u64 %d1, [%d1+8];"
     "ld.u32 %r0, [%d1+12];",
     3},
    {"st.shared.u32 [%my_smem], 9; cvt.u64.u32 %d1, %my_smem; cvta.shared.u64 %d1, %d1; ld.u32 %r0, [%d1];", 9},
    {"red.global.add.u32 [%out+1024], %lane; bar.sync 0; ld.global.u32 %r0, [%out+1024];", 496},
    {"atom.global.inc.u32 %r1, [%out+1024], 4; bar.sync 0; ld.global.u32 %r0, [%out+1024];", 32 % 5},
    {"atom.global.cas.b32 %r1, [%out+1024], 0, 7; bar.sync 0; ld.global.u32 %r0, [%out+1024];", 7},
    {"mov.b32 %r1, 0x3c00bc00; red.global.add.noftz.f16x2 [%out+1024], %r1; bar.sync 0; ld.u32 %r0, [%out+1024];",
     0x5000d000},
    {"red.global.add.v2.f32 [%out+1024], {1.0, 2.0}; bar.sync 0; ld.u64 %d0, [%out+1024];", 0x4280000042000000},

    {"shfl.sync.bfly.b32 %r0, %lane, 5, 31, -1;", 5},
    {"shfl.sync.up.b32 %r1|%p0, %lane, 1, 0, -1;", 0},
    {"shfl.sync.down.b32 %r1, %lane, 4, 0x181f, -1; shfl.sync.idx.b32 %r0, %r1, 12, 31, -1;", 12},
    {"shfl.sync.idx.b32 %r1, %lane, 10, 0x181f, -1; shfl.sync.idx.b32 %r0, %r1, 17, 31, -1;", 18},
    {"shl.b32 %r1, 1, %lane; shfl.sync.idx.b32 %r0, %lane, 5, 31, %r1;", 0xffffffff},
    {"vote.sync.ballot.b32 %r0, !%first, -1;", 0xfffffffe},
    {"vote.sync.uni.pred %p0, %first, -1;", 0},
    {"sub.s32 %r1, 3, %lane; redux.sync.min.s32 %r0, %r1, -1;", (uint32_t)-28},
    {"elect.sync _|%p1, -1; vote.sync.ballot.b32 %r1, %p1, -1; popc.b32 %r0, %r1;", 1},
    {"bar.red.popc.u32 %r0, 0, !%first;", 31},
    {"bar.red.and.pred %p0, 1, 32, %first;", 0},
    {"setp.gt.u32 %p1, %lane, 3; @%p1 bra L; activemask.b32 %r0; L:", 15},
};

static const char *store_for(const char *text) {
    if (strstr(text, "%h0")) return "st.global.b16 [%my_out], %h0;";
    if (strstr(text, "%d0")) return "st.global.b64 [%my_out], %d0;";
    return strstr(text, "%p0") ? "@%p0 st.global.b32 [%my_out], 1;" : "st.global.b32 [%my_out], %r0;";
}

START_TEST(gives_the_result) {
    Trial trial;
    start_trial(&trial);
    pass_trial(&trial, "%s\n%s", results[_i].text, store_for(results[_i].text));
    uint64_t result = (uint64_t)trial.out[1] << 32 | trial.out[0];
    ck_assert_msg(result == results[_i].result, "%s gives 0x%" PRIx64, results[_i].text, result);
}
END_TEST

START_TEST(prints) {
    Trial trial;
    start_trial(&trial);
    sprintf((char *)trial.in, "%s", "%d: %5.2f%% %llx\n");
    pass_trial(&trial, "%s",
               ".local .align 8 .b8 values[24]; setp.gt.u32 %p0, %t, 1; @%p0 exit;\n"
               "st.local.u32 [values], %t; st.local.f64 [values+8], 1.5; st.local.u64 [values+16], 0xa00000000;\n"
               "cvta.local.u64 %d0, values;\n"
               "{ .param .b64 a; .param .b64 b; .param .b32 n; st.param.b64 [a], %in; st.param.b64 [b+0], %d0;\n"
               "call.uni (n), vprintf, (a, b); }");
    ck_assert_str_eq(trial.printed, "0:  1.50% a00000000\n1:  1.50% a00000000\n");
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("scalar");
    tcase_add_loop_test(cases, gives_the_result, 0, COUNT(results));
    tcase_add_test(cases, prints);
    return run_cases("simulator", cases);
}
