// Finds the PTX version from the target and from the spellings that later versions brought.
#include "backend/version.h"

// The version that a text needs, from this capability on. Later versions come first, so that the first match is the
// answer.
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
    {80, 90, ""}, // which is all that Hopper's instructions, those above aside, need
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

// The texts of the instructions, with few repeats: most lines have the very string of an earlier one.
static const char *spellings_in(Context *ctx, const Placement *schedule) {
    const char *seen[251] = {0};
    Text spellings = {.ctx = ctx};
    for (const Line *line = &schedule->start; line; line = line->next) {
        const char *text = line->node ? line->node->text : "", **slot = &seen[(uintptr_t)text % COUNT_OF(seen)];
        if (*slot && (*slot == text || strcmp(*slot, text) == 0)) continue;
        *slot = text;
        text_put(&spellings, text);
        text_put(&spellings, " ;");
    }
    return spellings.data;
}

static bool has_three_inputs(const char *spellings, const char *instruction) {
    for (const char *at = spellings; (at = strstr(at, instruction));) {
        int commas = 0;
        for (; *at != ';'; at++) commas += *at == ',';
        if (commas == 3) return true;
    }
    return false;
}

static int version_of_spellings(const Target *target, const char *spellings) {
    enum { FIRST_WITH_THREE_INPUTS = 100 };
    if (target_reaches(target, FIRST_WITH_THREE_INPUTS) &&
        (has_three_inputs(spellings, "min.") || has_three_inputs(spellings, "max.")))
        return 88;
    for (int i = 0; i < COUNT_OF(needs); i++)
        if (target_reaches(target, needs[i].sm) && strstr(spellings, needs[i].text)) return needs[i].version;
    return OLDEST_PTX_VERSION;
}

int ptx_version(Context *ctx, const Target *target, const Placement *schedule) {
    int version = version_of_spellings(target, spellings_in(ctx, schedule));
    return version > target->ptx_version ? version : target->ptx_version;
}
