// The PTX versions that no atom's row gives: those of a target, of conversions, and of the text of an `asm`.
#include "backend/version.h"

#include <string.h>

// Hopper's targets are older than most of its instructions, TMA and elect among them.
enum { HOPPER = 90, HOPPER_PTX_VERSION = 80 };

int least_ptx_version(const Target *target) {
    int least = target_reaches(target, HOPPER) ? HOPPER_PTX_VERSION : OLDEST_PTX_VERSION;
    return target->ptx_version > least ? target->ptx_version : least;
}

// They came to Hopper first, and to Ada later.
int fp8_conversion_ptx_version(const Target *target) {
    return target_reaches(target, HOPPER) ? 78 : 81;
}

// The version that a spelling needs, from this capability on. The first match is the answer.
static const struct {
    int version, sm;
    const char *text;
} needs[] = {
    {87, 89, "m16n8k16.row.col.f32.e"},
    {87, 89, ".row.col.f16.e"},
    {86, 90, "d.shared::cta.global"},
    {86, 90, "fence.acquire"},
    {86, 90, "fence.release"},
    {84, 89, ".row.col.f32.e"},
    {84, 90, ".s32.s8.u8"},
    {84, 90, ".s32.u8.s8"},
    {83, 75, ".b128"},
    {82, 75, "lop3.and"},
    {82, 75, "lop3.or"},
    {81, 90, ".oob"},
    {81, 90, "add.v"},
    {81, 90, "noftz.v"},
    {81, 90, ".v2.f32.add"},
    {81, 90, ".v4.f32.add"},
    {81, 90, "satfinite.f16"},
    {81, 90, "satfinite.bf16"},
    {81, 90, "satfinite.tf32"},
    {81, 90, "satfinite.r"},
    {81, 90, "f32.satfinite"},
    {HOPPER_PTX_VERSION, HOPPER, ""}, // which is all that Hopper's instructions, those above aside, need
    {81, 89, "x2.e"},
    {81, 75, "satfinite"},
    {78, 75, "::cta"},
    {78, 75, "movmatrix"},
    {77, 75, "cvta.param"},
    {76, 75, "bmsk."},
    {76, 75, "szext."},
    {75, 80, "cp.async"},
    {74, 75, "::"},
    {72, 86, "xorsign"},
    {71, 80, "and.popc"},
    {71, 80, ".parity"},
    {71, 80, ".f32.bf16 "},
};

static bool has_three_inputs(const char *text, const char *mnemonic) {
    for (const char *at = text; (at = strstr(at, mnemonic));) {
        int commas = 0;
        for (; *at && *at != ';'; at++) commas += *at == ',';
        if (commas == 3) return true;
    }
    return false;
}

int asm_ptx_version(const Target *target, const char *text) {
    enum { FIRST_WITH_THREE_INPUTS = 100 };
    if (target_reaches(target, FIRST_WITH_THREE_INPUTS) &&
        (has_three_inputs(text, "min.") || has_three_inputs(text, "max.")))
        return 88;
    for (int i = 0; i < COUNT_OF(needs); i++)
        if (target_reaches(target, needs[i].sm) && strstr(text, needs[i].text)) return needs[i].version;
    return OLDEST_PTX_VERSION;
}
