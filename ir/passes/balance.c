// In the general entry, a role that gave up its registers because TMA does its copies may have to copy with threads.
// It takes back what the other roles can spare.
#include "ir/passes/pass.h"

enum { WORKING_REGISTERS = 56, MOST_FOR_COPIES = 104 };

// The most bits that the tiles which a block declares hold through a loop or a product, with those of inner blocks.
static int64_t lasting_bits(Build *build, const Block *block) {
    Block lasting = {0};
    int64_t bits = 0, inner = 0;
    Block all = statements_within(build->x, block);
    FOR_EACH (stmt, all)
        if ((*stmt)->kind == STMT_FOR || (*stmt)->kind == STMT_MMA) PUSH(build->ctx, lasting, *stmt);
    Uses uses = uses_within(build->x, &lasting);
    FOR_EACH (each, *block) {
        const Stmt *stmt = *each;
        if (stmt->kind == STMT_DECLARE && stmt->declared->space == SPACE_REGISTER &&
            uses_have(&uses, stmt->declared, false))
            bits += layout_size(stmt->declared->layout->modes[1]) * type_bits(stmt->declared->type);
        inner = larger(inner, larger(lasting_bits(build, &stmt->body), lasting_bits(build, &stmt->otherwise)));
    }
    return bits + inner;
}

static int64_t registers_needed(Build *build, const Stmt *role) {
    return round_up_to(lasting_bits(build, &role->body) / WORD_BITS + WORKING_REGISTERS, REGISTER_STEP);
}

// 0 for a role that takes. Roles that share a warpgroup must stay equal, so they give nothing.
static int64_t registers_kept(Build *build, const Stmt *role) {
    if (role->warps.registers < build->registers) return 0;
    if (role->warps.first % WARPGROUP_WARPS || role->warps.count % WARPGROUP_WARPS) return role->warps.registers;
    return smaller(role->warps.registers, larger(registers_needed(build, role), build->registers));
}

void balance_registers(Build *build) {
    if (!build->is_general || !build->registers) return;
    int64_t spare = 0, poor_threads = 0;
    FOR_EACH (each, build->kernel->body) {
        Team *team = (*each)->team;
        if ((*each)->kind != STMT_ROLE || !team->registers) continue;
        int64_t kept = registers_kept(build, *each);
        if (!kept) poor_threads += team->threads;
        spare += (team->registers - kept) * team->threads;
        if (kept) team->registers = (int)kept;
    }
    FOR_EACH (each, build->kernel->body) {
        Team *team = (*each)->team;
        if ((*each)->kind != STMT_ROLE || !team->registers || team->registers >= build->registers || !poor_threads)
            continue;
        int64_t share = spare / poor_threads / REGISTER_STEP * REGISTER_STEP;
        team->registers =
            (int)larger(smaller(smaller(share, MOST_FOR_COPIES), build->registers), smaller(team->registers, share));
    }
}
