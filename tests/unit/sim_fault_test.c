// What the simulator reports, and what it must not. Each file of tests/sim is a correct kernel's body, which must pass;
// and with any one line left out that says `// without: TEXT`, it must fail with that text.
#include "tests/unit/sim_trial.h"
#include "tests/unit/unit.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Returns false past the last file.
static bool read_pattern(size_t number, Trial *trial, char body[MAX_BODY]) {
    glob_t files;
    ck_assert_int_eq(glob("tests/sim/*.ptx", 0, NULL, &files), 0);
    bool exists = number < files.gl_pathc;
    if (exists) start_pattern_file(trial, files.gl_pathv[number], body);
    globfree(&files);
    return exists;
}

START_TEST(patterns_need_each_marked_line) {
    static const char mark[] = "// without: ";
    Trial trial;
    char body[MAX_BODY];
    for (size_t number = 0; read_pattern(number, &trial, body); number++) {
        pass_trial(&trial, "%s", body);
        for (const char *at = body; (at = strstr(at + 1, mark));) {
            char lesser[MAX_BODY], text[128];
            read_pattern(number, &trial, lesser);
            for (ptrdiff_t i = at - body; lesser[i] != '\n'; i--) lesser[i] = ' ';
            lesser[at - body] = '/';
            sscanf(at + strlen(mark), "%127[^\n]", text);
            expect_report(&trial, lesser, text);
        }
    }
}
END_TEST

#define BARRIER "@%first mbarrier.init.shared.b64 [%smem], 1; fence.proxy.async; bar.sync 0; "
#define WAIT "{ W: mbarrier.try_wait.parity.shared.b64 %p0, [%smem], 0; @!%p0 bra W; } "
#define ARRIVE "@%first mbarrier.arrive.shared.b64 _, [%smem]; "
#define TMA_LOAD "@%first cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
#define BULK_LOAD                                                                                                      \
    "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%smem], 16;"                                                     \
    "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%smem+16], [%in], 16, [%smem];" WAIT
#define BULK_STORE                                                                                                     \
    "@%first cp.async.bulk.global.shared::cta.bulk_group [%out], [%smem], 16;"                                         \
    "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"
#define READ_ONCE "// threads 32\n@%first st.shared.u32 [%smem+16], 1;" BARRIER "ld.shared.u32 %r0, [%smem+16];"
#define ZEROS "st.shared.v4.u32 [%my_smem], {0, 0, 0, 0}; "
#define REMOTE                                                                                                         \
    "// threads 32, blocks 2, cluster 2\n" BARRIER "barrier.cluster.arrive; barrier.cluster.wait;"                     \
    "xor.b32 %r0, %block, 1; cvt.u64.u32 %d0, %smem; cvta.shared.u64 %d0, %d0; mapa.u64 %d0, %d0, %r0;"
#define OTHER_BLOCK                                                                                                    \
    "// threads 32, blocks 2, cluster 2\n" BARRIER "barrier.cluster.arrive; barrier.cluster.wait;"                     \
    "xor.b32 %r0, %block, 1; mapa.shared::cluster.u32 %r0, %smem, %r0;"
#define EXPECT_WORD "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%smem], 4;"
#define SEND_WORD "@%first st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r0+16], %block, "
#define READ_WORD "ld.shared.u32 %r1, [%smem+16];"
#define RELAXED_START                                                                                                  \
    "@%first st.shared.u32 [%smem+8], 1; @%first mbarrier.init.shared.b64 [%smem], 128;"                               \
    "fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
#define WGMMA                                                                                                          \
    ZEROS "fence.proxy.async; bar.sync 0; mov.b64 %d0, 0x80040;"                                                       \
          "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r0, %r1}, %d0, %d0, 0, 1, "   \
          "1, 0, 0;"
#define COMMIT "wgmma.commit_group.sync.aligned;"
#define WAIT_GROUP "wgmma.wait_group.sync.aligned 0;"
#define WGMMA_WAIT COMMIT WAIT_GROUP
#define FAR_ARRIVAL                                                                                                    \
    "@%first mbarrier.init.shared.b64 [%smem+4096], 1; bar.sync 0; @%first mbarrier.arrive.shared.b64 _, "             \
    "[%smem+4096];"
#define TEST "mbarrier.test_wait.parity.shared.b64 %p0, [%smem+4096], 0;"
#define PEEK FAR_ARRIVAL WGMMA COMMIT TEST
#define MEET "barrier.cluster.arrive; barrier.cluster.wait;"
#define ARRIVE_THERE "@%first mbarrier.arrive.b64 _, [%d0];"
#define WIDER_WGMMA "wgmma.mma_async.sync.aligned.m64n16k16.f16.f16.f16 {%r0, %r1, %r2, %r3}, %d0, %d0, 0, 1, 1, 0, 0;"

// Each runs as one block of 128 threads, unless it says otherwise. A report of NULL means that there must be none.
static const struct {
    const char *body, *report;
} kernels[] = {
    {"\nld.global.u32 %r0, [%in+-4];", "body.tl:2:1: error: out-of-bounds read of 4 bytes at byte -4 of in"},
    {"st.shared.u8 [%smem+65536], 0;", "out-of-bounds write of 1 bytes at byte 65536 of shared memory"},
    {"ld.shared.u32 %r0, [0];", "out-of-bounds read"},
    {"ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%in+8];", "misaligned read at byte 8 of in"},
    {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%smem+8];", "misaligned"},
    {"st.global.u32 [%in], 0;", "read-only"},
    {"cp.async.cg.shared.global [%my_smem], [0], 16, 0;", NULL},
    {"cp.async.cg.shared.global [%my_smem], [%in], 16, 17;", "source size 17"},
    {"cp.async.cg.shared.global [%my_smem], [%in], 8;", "cp.async.cg copies 16 bytes"},
    {".local .b32 x; cvta.local.u64 %d0, x; red.add.u32 [%d0], 1;", "an atomic must be in global memory"},
    {"cvt.u64.u32 %d0, %smem; cvta.shared.u64 %d0, %d0; red.add.v2.f32 [%d0], {1.0, 1.0};", "if it is no vector"},
    {"st.shared.u16 [%my_smem], 0;\nld.shared.u32 %r0, [%my_smem];", "body.tl:2:1: error: read of byte 2 of shared"},
    {"atom.shared.and.b32 %r0, [%my_smem], -1;", "which nothing has written"},
    {".local .b32 x[4]; mov.u32 %r0, x; add.u32 %r0, %r0, 8; add.u32 %r0, %r0, -4; st.local.u32 [%r0], 1;", NULL},
    // Registers and local memory start as all ones in every block.
    {"// threads 32, blocks 2\nsetp.ne.u32 %p0, %r0, -1; @%p0 trap; mov.u32 %r0, 7;", NULL},
    {".local .b32 x; ld.local.u32 %r0, [x]; setp.ne.u32 %p0, %r0, -1; @%p0 trap;", NULL},
    {"// threads 32, blocks 2, cluster 2\nxor.b32 %r0, %block, 1; mapa.shared::cluster.u32 %r0, %my_smem, %r0;"
     "st.shared::cluster.u32 [%r0], 1;" MEET,
     "may not have started"},
    {"// threads 32, blocks 2\nsetp.eq.u32 %p0, %block, 0; @%p0 st.global.u32 [%out+4], 9; bar.sync 0; and.pred %p1, "
     "%p0, %first;"
     "@%p1 red.release.gpu.global.or.b32 [%out], 1;"
     "@!%p0 ld.acquire.gpu.global.u32 %r0, [%out]; @!%p0 ld.global.u32 %r1, [%out+4];",
     NULL},

    {"st.shared.u32 [%smem], 7; ld.shared.u32 %r0, [%smem];", NULL},
    {"st.global.u32 [%out], 7;", NULL},
    {"@%first ld.global.u32 %r0, [%out]; st.global.u32 [%out], 7;", "is not ordered with another read"},
    {"@%first ld.global.u32 %r0, [%out]; bar.sync 0; st.global.u32 [%out], 7;", NULL},
    {"@%first ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%out]; st.global.u8 [%out+9], 7;", "with another read"},
    {"@%first ld.global.u8 %r0, [%out+9]; st.global.v2.u64 [%out], {-1, -1};", "is not ordered with another read"},
    {"@%first ld.global.u8 %r0, [%out+9]; @%first st.global.u8 [%out+9], 1; st.global.u8 [%out+8], 7;", NULL},
    {"@%first st.shared.u32 [%smem], 1; st.shared.u32 [%smem], 7;", "is not ordered with another write"},
    {"@%first st.shared.u32 [%smem], 1; @%first st.shared.u32 [%smem], 7; st.shared.u32 [%smem], 7;", "race"},
    {"@%first st.shared.u32 [%smem], 7; st.shared.u32 [%smem], 7;", NULL},
    {"@%first red.global.add.u32 [%out], 1; st.global.u32 [%out], 7;", "with another atomic update"},
    {"st.global.u32 [%out], %warp;", "race: this write of byte 0 of out"},
    {"st.shared.u32 [%smem], %lane;", "race"},
    {"add.u32 %r0, %smem, %t; st.shared.u8 [%r0], %t; ld.shared.u8 %r1, [%r0];", NULL},
    {"st.shared.u32 [%my_smem], 1;\nxor.b32 %r0, %my_smem, 16; ld.shared.u32 %r1, [%r0];",
     "\nbody.tl:1:1: note: no barrier lies between it and this access [thread 1 of"},
    {"st.shared.u32 [%my_smem], 1; bar.warp.sync -1; xor.b32 %r0, %my_smem, 16; ld.shared.u32 %r1, [%r0];", NULL},
    {"st.shared.u32 [%my_smem], 1; bar.warp.sync -1; xor.b32 %r0, %my_smem, 512; ld.shared.u32 %r1, [%r0];", "race"},
    {"st.shared.u32 [%my_smem], 1; bar.sync 0; ld.shared.u32 %r1, [%smem]; st.shared.u32 [%my_smem], 2;", "race"},
    {"st.shared.v4.u32 [%smem], {0, 0, 0, 0}; bar.sync 0; @%first ld.shared.v4.u32 {%r0, %r1, %r2, %r3}, [%smem];"
     "@%first st.shared.u32 [%smem], 1; setp.eq.u32 %p0, %t, 40; @%p0 st.shared.u32 [%smem+4], 1;",
     "this write of byte 4 of shared memory is not ordered with another read"},
    {"red.global.add.u32 [%out], 1; ld.global.u32 %r0, [%out];", "is not ordered with another atomic update"},
    {"st.global.u32 [%my_out], 1; bar.sync 0; ld.global.nc.u32 %r0, [%my_out];", "stale ld.global.nc"},
    {"ld.global.nc.u32 %r0, [%my_out]; st.global.u32 [%my_out], 1;", NULL},
    {"cp.async.ca.shared.global [%my_smem], [%my_in], 4; ld.shared.u32 %r0, [%my_smem];", "still be in flight"},
    {"cp.async.ca.shared.global [%my_smem], [%my_out], 4; st.global.u32 [%my_out], 1;", "still be in flight"},

    {WGMMA "mov.b32 %r2, %r0;", "a register that a wgmma has in flight"},
    {WGMMA "bar.sync 0; st.shared.u32 [%my_smem], 1;", "this wgmma may still be reading"},
    {WGMMA "setp.eq.u32 %p0, %warp, 3; @%p0 exit;" WGMMA_WAIT, "for warp 3 of its warpgroup"},
    {WGMMA WGMMA_WAIT, NULL},
    {WGMMA COMMIT "setp.eq.u32 %p0, %warp, 2; @%p0 " WAIT_GROUP WAIT_GROUP, "the warps of a warpgroup disagree"},
    {WGMMA COMMIT "setp.ne.u32 %p0, %warp, 2; @%p0 " WAIT_GROUP, "warp 2 exits without running this"},
    {PEEK "vote.sync.all.pred %p0, %p0, -1; @!%p0 " WAIT_GROUP WAIT_GROUP, "the warps of a warpgroup disagree"},
    {PEEK "bar.red.and.pred %p0, 1, 128, %p0; @!%p0 " WAIT_GROUP WAIT_GROUP, NULL},
    {FAR_ARRIVAL "{ W: " TEST "@!%p0 bra W; }" WGMMA COMMIT TEST "@!%p0 " WAIT_GROUP WAIT_GROUP, NULL},
    {WGMMA WGMMA_WAIT WIDER_WGMMA, "missing wgmma.fence"},
    {WGMMA WGMMA_WAIT "wgmma.fence.sync.aligned;" WIDER_WGMMA WIDER_WGMMA, NULL},
    {WGMMA "mad.wide.u32 %d1, %warp, 8, %d0;"
           "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%r0, %r1}, %d0, %d1, 0, 1, 1, 0, 0;" WGMMA_WAIT,
     "had other descriptors"},
    {BARRIER "@%first st.shared.u32 [%smem+16], 1; bar.sync 0;" BULK_LOAD, "missing fence.proxy.async: this write"},
    {READ_ONCE "bar.warp.sync -1;" BULK_LOAD, "may overtake an earlier read"},
    {READ_ONCE "fence.proxy.async.shared::cta; bar.warp.sync -1;" BULK_LOAD, NULL},
    {READ_ONCE "bar.sync 0;" BULK_LOAD, NULL},
    {"@%first st.shared.u32 [%smem+16], 1;" BARRIER BULK_LOAD, NULL},
    {ZEROS "@%first st.global.u32 [%out], 1; fence.proxy.async.shared::cta;" BULK_STORE, "missing fence.proxy.async"},
    {ZEROS "@%first red.global.add.u32 [%out], 1; fence.proxy.async.shared::cta;" BULK_STORE, "earlier atomic update"},
    {ZEROS "@%first st.global.u32 [%out], 1; fence.proxy.async;" BULK_STORE, NULL},
    {BARRIER TMA_LOAD "[%smem+64], [%map0, {0, 0}], [%smem];", "must be a multiple of 128"},
    {BARRIER TMA_LOAD "[%smem+1024], [%map0, {4, 0}], [%smem];", "misaligned box"},
    {BARRIER "@%first mbarrier.arrive.expect_tx.shared.b64 _, [%smem], 4096;" TMA_LOAD
             "[%smem+1024], [%map0, {0, 0}], [%smem];" TMA_LOAD "[%smem+5120], [%map0, {0, 0}], [%smem];" WAIT
             "ld.shared.u32 %r0, [%smem+5120];",
     "this TMA load may still be in flight"},
    {BARRIER "@%first mbarrier.arrive.shared.b64 _, [%smem], 2;", "too many arrivals"},
    {BARRIER
     "@%first mbarrier.expect_tx.shared.b64 [%smem], 1000000; @%first mbarrier.expect_tx.shared.b64 [%smem], 50000;",
     "at most 1048575 bytes"},
    {"@%first mbarrier.init.shared.b64 [%smem], 1; bar.sync 0;" TMA_LOAD "[%smem+1024], [%map0, {0, 0}], [%smem];",
     "TMA may not see that the mbarrier"},
    {BARRIER ARRIVE WAIT "bar.sync 0;" ARRIVE
                         "{ W: mbarrier.try_wait.parity.shared.b64 %p0, [%smem], 1; @!%p0 bra W; }",
     NULL},
    {BARRIER ARRIVE "bar.sync 0;" WAIT "setp.eq.u32 %p0, %t, 127; @%p0 mbarrier.arrive.shared.b64 _, [%smem];",
     "a wait may not have seen the one before"},
    {BARRIER "setp.ne.u32 %p0, %t, 96; @%p0 bra LAST; mbarrier.arrive.shared.b64 _, [%smem];" WAIT
             "mbarrier.arrive.shared.b64 _, [%smem]; LAST: mbarrier.try_wait.parity.shared.b64 %p0, [%smem], 1;",
     "may pass early"},
    {BARRIER "setp.ne.u32 %p0, %warp, 0; @%p0 exit; cp.async.mbarrier.arrive.shared.b64 [%smem];" ARRIVE,
     "may not have been added to it"},
    {BARRIER
     "setp.ne.u32 %p0, %warp, 0; @%p0 exit; cp.async.mbarrier.arrive.shared.b64 [%smem]; bar.warp.sync -1;" ARRIVE,
     NULL},
    {BARRIER "@%first st.shared.u32 [%smem], 0; bar.sync 0;" WAIT, "has been overwritten"},
    {BARRIER BARRIER, "is initialised again"},
    {BARRIER "@%first mbarrier.inval.shared.b64 [%smem];" BARRIER, NULL},
    {BARRIER ARRIVE ARRIVE, "does not follow a wait that has seen phase 0 end"},
    {BARRIER "@%first mbarrier.arrive.noComplete.shared.b64 %d0, [%smem], 1;", ".noComplete ends the phase"},
    {BARRIER "@!%first exit; mbarrier.arrive.shared.b64 %d0, [%smem];" WAIT ARRIVE
             "mbarrier.test_wait.shared.b64 %p0, [%smem], %d0;",
     "already in phase 2"},
    {REMOTE ARRIVE_THERE MEET, NULL},
    {REMOTE ARRIVE_THERE WAIT MEET ARRIVE_THERE MEET, NULL},
    {REMOTE ARRIVE_THERE MEET ARRIVE_THERE MEET, "does not follow a wait that has seen phase 0 end"},
    {REMOTE ARRIVE_THERE WAIT ARRIVE_THERE MEET, "does not follow a wait that has seen phase 0 end"},
    {REMOTE "@%first mbarrier.arrive.b64 %d1, [%d0];", "has no result"},
    {REMOTE "mbarrier.try_wait.parity.b64 %p0, [%d0], 1;", "must be the block's own"},
    {OTHER_BLOCK EXPECT_WORD SEND_WORD "[%r0];" WAIT READ_WORD, NULL},
    {OTHER_BLOCK SEND_WORD "[%r0];" MEET EXPECT_WORD WAIT READ_WORD, NULL},
    {OTHER_BLOCK EXPECT_WORD SEND_WORD "[%r0];" MEET READ_WORD WAIT, "this st.async may still be in flight"},
    {OTHER_BLOCK EXPECT_WORD SEND_WORD "[%r0];" MEET, "another block may still be using"},
    {OTHER_BLOCK EXPECT_WORD SEND_WORD "[%smem];" WAIT, "must be in the block that it writes to"},
    {RELAXED_START "mbarrier.arrive.shared.b64 _, [%smem];", NULL},
    {RELAXED_START "ld.shared.u32 %r0, [%smem+8];", "race: this read of byte 8"},

    {BARRIER "\n" WAIT, "body.tl:2:1: error: deadlock: warps 0 to 3 of block (0,0,0) wait for phase 0 of the mbarrier"},
    {"bar.sync %warp;", "deadlock: warp 0 of block (0,0,0) waits at barrier 0, which has 1 of its 4 warps"},
    {"@%first bra OTHER; bar.sync 0; exit; OTHER: bar.sync 1;", "which took another branch"},
    {"@%first bra END; bar.sync 0; END:", NULL},
    {BARRIER "@!%first bra OTHER;" WAIT
             "exit; OTHER: setp.eq.u32 %p0, %t, 1; @%p0 mbarrier.arrive.shared.b64 _, [%smem];",
     NULL},
    {"bar.arrive 1, 64; bar.arrive 1, 64;", "arrives again"},
    {"setp.eq.u32 %p0, %warp, 0; @%p0 bar.sync 0; @!%p0 bar.red.popc.u32 %r0, 0, %first;", "others without"},
    {"@%first shfl.sync.idx.b32 %r0, %t, 0, 31, -1;", "must run this instruction together"},
    {"@%first bra.uni END; END:", "the lanes disagree"},
    {"setmaxnreg.inc.sync.aligned.u32 232; setmaxnreg.inc.sync.aligned.u32 40;", "the wrong way"},
    {"setp.lt.u32 %p0, %warp, 2; @%p0 setmaxnreg.dec.sync.aligned.u32 40; @%p0 exit; setmaxnreg.inc.sync.aligned.u32 "
     "64;",
     "warps 1 and 2 are in one warpgroup"},
    {"\nAGAIN: bra AGAIN;", "body.tl:2:1: error: the kernel does not seem to end"},

    {"\nfrobnicate.b32 %r0;", "body.tl:2:1: error: unknown instruction: 'frobnicate.b32'"},
    {"add.fast.f32 %r0, %r0, %r0;", "modifier at the end of: 'add.fast'"},
    {"mma.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%r0}, {%r0}, {%r0}, {%r0};", "unknown instruction"},
    {"cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%smem], [%smem], 16, [%smem];",
     "unknown instruction"},
    {"cp.async.bulk.shared::cta.global.bulk_group [%smem], [%in], 16;", "unknown instruction"},
    {"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.multicast::cluster [%smem], [%in], 16, [%smem], 1;",
     "unknown instruction"},
    {"mov.b32 %r200, 0;", "expected a register: '%r200'"},
    {"{ INNER: } bra INNER;", "unknown label"},
};

START_TEST(reports) {
    Trial trial;
    start_pattern_trial(&trial, kernels[_i].body);
    expect_report(&trial, kernels[_i].body, kernels[_i].report);
}
END_TEST

// One step of a straight-line kernel. Every write has a value of its own.
typedef struct Step {
    enum { LOAD, STORE, COPY, COPY_WAIT, WARP_BARRIER, BLOCK_BARRIER } kind;
    int thread, start, bytes;
} Step;

static bool steps_race(const Step *first, const Step *second) {
    if (first->kind > COPY || second->kind > COPY || (first->kind == LOAD && second->kind == LOAD)) return false;
    if (first->start >= second->start + second->bytes || second->start >= first->start + first->bytes) return false;
    bool is_complete = first->kind != COPY, is_known = first->thread == second->thread;
    for (const Step *step = first + 1; step < second; step++) {
        is_complete |= step->kind == COPY_WAIT && step->thread == first->thread;
        is_known |= is_complete && (step->kind == BLOCK_BARRIER ||
                                    (step->kind == WARP_BARRIER && first->thread / 32 == second->thread / 32));
    }
    return !is_complete || !is_known;
}

static void write_step(char *text, const Step *step, int value) {
    const char *type = step->bytes == 16  ? "v2.b64"
                       : step->bytes == 8 ? "b64"
                       : step->bytes == 4 ? "b32"
                       : step->bytes == 2 ? "b16"
                                          : "b8";
    const char *data = step->bytes == 16 ? "{%d0, %d1}" : "%d0";
    text += sprintf(text, "setp.eq.u32 %%p0, %%t, %d; mul.lo.u64 %%d0, %d, 0x0101010101010101; mov.b64 %%d1, %%d0;",
                    step->thread, value);
    switch (step->kind) {
    case LOAD: sprintf(text, "@%%p0 ld.shared.%s %s, [%%smem+%d];\n", type, data, step->start); break;
    case STORE: sprintf(text, "@%%p0 st.shared.%s [%%smem+%d], %s;\n", type, step->start, data); break;
    case COPY:
        sprintf(text, "@%%p0 cp.async.ca.shared.global [%%smem+%d], [%%in+%d], %d;\n", step->start, 16 * value,
                step->bytes);
        break;
    case COPY_WAIT: sprintf(text, "@%%p0 cp.async.wait_all;\n"); break;
    case WARP_BARRIER: sprintf(text, "bar.warp.sync -1;\n"); break;
    case BLOCK_BARRIER: sprintf(text, "bar.sync 0;\n"); break;
    }
}

// Each kernel grows until a step races with an earlier one: it must pass without that step, and fail with it.
START_TEST(races_agree_with_a_search_of_all_pairs) {
    enum { STEPS = 40 };
    Trial trial;
    start_pattern_trial(&trial, "// threads 64");
    for (int value = 0; value <= STEPS; value++) memset(&trial.in[4 * value], value, 16);
    for (uint64_t kernel = 0; kernel < 400; kernel++) {
        char body[MAX_BODY] = "st.shared.v2.b64 [%my_smem], {0, 0}; bar.sync 0;\n";
        Step steps[STEPS];
        uint64_t seed = kernel;
        bool races = false;
        for (int i = 0; i < STEPS && !races; i++) {
            Step *step = &steps[i];
            step->kind = next_random(&seed) % 2 ? next_random(&seed) % 2 : next_random(&seed) % 6;
            step->thread = (int)(next_random(&seed) & 33);
            step->bytes = 16 >> next_random(&seed) % (step->kind == COPY ? 3 : 5);
            step->start = (int)(next_random(&seed) % 48) / step->bytes * step->bytes;
            for (int j = 0; j < i; j++) races |= steps_race(&steps[j], step);
            if (races || i == STEPS - 1) pass_trial(&trial, "%s", body);
            write_step(strchr(body, 0), step, i + 1);
        }
        if (races) expect_report(&trial, body, "race");
    }
}
END_TEST

START_TEST(blocks_are_unordered) {
    Trial trial;
    start_trial(&trial);
    trial.blocks = 2;
    expect_report(&trial, "@%first ld.global.u32 %r0, [%out]; @%first st.global.u32 [%out], %block;", "another block");
}
END_TEST

START_TEST(parameters_match_the_arguments) {
    Trial trial;
    start_trial(&trial);
    ck_assert(!run_trial_module(&trial, ".entry trial(.param .b64 a) {}"));
    ck_assert_str_eq(trial.message, "error: trial has 1 parameters, but is given 4");
    ck_assert(!run_trial_module(&trial, ".entry trial(.param .b8 a[9], .param .b8 b, .param .b8 c, .param .b8 d) {}"));
    ck_assert_str_eq(trial.message, "error: parameter 1 of trial has 9 bytes, but is given 8");
}
END_TEST

START_TEST(tma_store_overruns_a_ragged_row) {
    Trial trial;
    start_pattern_trial(&trial, "");
    trial.maps[1].extents[0] = 3;
    expect_report(&trial, "@%first cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map1, {0, 0}], [%smem];",
                  "overruns rows of 6 bytes");
}
END_TEST

START_TEST(sm_75_needs_a_matrix_address_from_every_lane) {
    Trial trial;
    start_trial(&trial);
    char *ptx =
        trial_module(&trial, "st.shared.v2.b64 [%my_smem], {0, 0}; setp.lt.u32 %p0, %t, 8;"
                             "selp.b32 %r0, %my_smem, 0, %p0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%r0];");
    ck_assert(run_trial_module(&trial, ptx));
    memcpy(strstr(ptx, "90a"), (char[]){'7', '5', ' '}, 3);
    ck_assert(!run_trial_module(&trial, ptx) && strstr(trial.message, "out-of-bounds read"));
    free(ptx);
}
END_TEST

START_TEST(counts_bank_conflicts) {
    static const uint64_t conflicts[] = {0, 0, 3, 31, 0, 2, 28, 0};
    Trial trial;
    start_trial(&trial);
    pass_trial(&trial, "%s",
               "st.shared.v4.u32 [%my_smem], {0, 0, 0, 0}; mad.lo.u32 %r0, %t, 128, %smem; bar.sync 0;\n"
               "st.shared.u32 [%my_smem], 0; bar.sync 0;\n"
               "st.shared.u32 [%r0], 0; bar.sync 0;\n"
               "ld.shared.u32 %r1, [%smem];\n"
               "ld.shared.u64 %d1, [%my_smem]; bar.sync 0;\n"
               "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%r0], {%t, %t, %t, %t}; bar.sync 0;\n"
               "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r1, %r2}, [%my_smem];");
    for (int line = 1; line < COUNT(conflicts); line++) {
        ck_assert_uint_eq(trial.requests[line], 1);
        ck_assert_uint_eq(trial.conflicts[line], conflicts[line]);
    }
}
END_TEST

// Replaces a few bytes of the text with others from it, which keeps many mutants readable.
static void mutate(char *text, uint64_t *seed) {
    size_t length = strlen(text), to = next_random(seed) % length, from = next_random(seed) % length;
    size_t count = 1 + next_random(seed) % 3, last = to > from ? to : from;
    if (next_random(seed) % 4) {
        to += strcspn(text + to, "0123456789");
        if (text[to]) text[to] = (char)('0' + next_random(seed) % 10);
    } else {
        memmove(text + to, text + from, count < length - last ? count : length - last);
    }
}

START_TEST(damaged_text_runs_or_is_explained) {
    Trial trial;
    char body[MAX_BODY];
    uint64_t seed = 1;
    for (size_t number = 0; read_pattern(number, &trial, body); number++)
        for (int i = 0; i < 100; i++) {
            char *ptx = trial_module(&trial, body);
            mutate(ptx, &seed);
            if (i % 10 == 0) ptx[next_random(&seed) % strlen(ptx)] = 0;
            ck_assert(run_trial_module(&trial, ptx) || strstr(trial.message, "error: "));
            free(ptx);
        }
}
END_TEST

int main(void) {
    TCase *cases = tcase_create("faults");
    tcase_add_test(cases, patterns_need_each_marked_line);
    tcase_add_loop_test(cases, reports, 0, COUNT(kernels));
    tcase_add_test(cases, races_agree_with_a_search_of_all_pairs);
    tcase_add_test(cases, blocks_are_unordered);
    tcase_add_test(cases, parameters_match_the_arguments);
    tcase_add_test(cases, tma_store_overruns_a_ragged_row);
    tcase_add_test(cases, sm_75_needs_a_matrix_address_from_every_lane);
    tcase_add_test(cases, counts_bank_conflicts);
    tcase_add_test(cases, damaged_text_runs_or_is_explained);
    return run_cases("simulator", cases);
}
