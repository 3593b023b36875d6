#include "api/check/candidates.h"

#include <string.h>

#include "api/program.h"
#include "lang/text.h"

enum { FEW_COMBINATIONS = 16 };

static void add_values(Context *ctx, Map *values, const Candidate *candidate) {
    FOR_EACH (define, candidate->defines) map_put(ctx, values, *define, values);
}

static int count_new_values(const Map *covered, const Candidate *candidate) {
    int count = 0;
    FOR_EACH (define, candidate->defines) count += !map_get(covered, *define);
    return count;
}

// An entry's schedule starts with its constants.
static bool has_run(const Combinations *combinations, const Candidate *candidate) {
    const char *constants = candidate_text(combinations->ctx, candidate);
    size_t length = strlen(constants);
    FOR_EACH (schedule, combinations->done)
        if (!strncmp(*schedule, constants, length) && (!(*schedule)[length] || (*schedule)[length] == ' ')) return true;
    return false;
}

static bool run_candidate(const Combinations *combinations, const Candidate *candidate) {
    Context *ctx = combinations->ctx;
    TlSource source = *combinations->source;
    VEC(const char *) defines = {0};
    for (int i = 0; i < source.define_count; i++) PUSH(ctx, defines, source.defines[i]);
    FOR_EACH (define, candidate->defines) PUSH(ctx, defines, *define);
    source.defines = defines.items;
    source.define_count = defines.count;
    return combinations->run(combinations->user, &source, candidate_text(ctx, candidate));
}

void cover_candidates(const Combinations *combinations, int *run_count, int *count) {
    Context *ctx = combinations->ctx;
    Program *program = NEW(ctx, Program);
    *program = program_empty(ctx);
    program->only_kernel = combinations->kernel;
    program_open(program, combinations->source);
    if (!program->open.count) return;
    Candidates candidates = fold_candidates(program, 0);
    if (!candidates.items->defines.count) return;
    Map values = {0}, covered = {0};
    bool *is_spent = NEW_ARRAY(ctx, bool, candidates.count);
    for (int i = 0; i < candidates.count; i++) {
        add_values(ctx, &values, &candidates.items[i]);
        is_spent[i] = has_run(combinations, &candidates.items[i]);
        if (is_spent[i]) add_values(ctx, &covered, &candidates.items[i]);
    }
    int fewest_new = candidates.count > FEW_COMBINATIONS;
    for (int new_values = candidates.items->defines.count; new_values >= fewest_new; new_values--)
        for (int i = 0; i < candidates.count; i++) {
            const Candidate *candidate = &candidates.items[i];
            if (is_spent[i] || count_new_values(&covered, candidate) < new_values) continue;
            is_spent[i] = true;
            if (run_candidate(combinations, candidate)) add_values(ctx, &covered, candidate);
        }
    *run_count = covered.count;
    *count = values.count;
}
