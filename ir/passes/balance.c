// In the general entry, a role that gave up its registers because TMA does its copies may have to copy with threads.
// It takes back what the other roles can spare.
#include "ir/passes/rewrite.h"

enum { WORKING_REGISTERS = 72, MOST_FOR_COPIES = 104, REGISTER_STEP = 8 };

// Its accumulators and its wgmma operands in registers, and room to work.
static int64_t registers_needed(Build *build, const Stmt *role) {
    Block inside = statements_within(build, &role->body);
    int64_t bits = 0, most_operand_bits = 0;
    Tensors counted = {0};
    FOR_EACH (each, inside) {
        const Stmt *product = *each;
        if (product->kind != STMT_MMA) continue;
        const Tensor *operand = product->source->tensor;
        if (in_registers(product->source))
            most_operand_bits =
                larger(most_operand_bits, layout_size(operand->layout->modes[1]) * type_bits(operand->type));
        bool is_new = true;
        FOR_EACH (known, counted) is_new &= (*known)->span.start != product->tile->span.start;
        if (!is_new) continue;
        PUSH(build->ctx, counted, product->tile);
        bits += layout_size(product->tile->layout->modes[1]) * type_bits(product->tile->type);
    }
    return bits ? round_up_to((bits + most_operand_bits) / WORD_BITS + WORKING_REGISTERS, REGISTER_STEP)
                : role->registers;
}

void balance_registers(Build *build) {
    if (!build->aligned || !build->registers) return;
    int64_t spare = 0, poor_threads = 0;
    FOR_EACH (each, build->kernel->body) {
        Team *team = (Team *)(*each)->chosen->team;
        if ((*each)->kind != STMT_ROLE || !team->registers) continue;
        int64_t kept = team->registers < build->registers
                           ? 0
                           : smaller(team->registers, larger(registers_needed(build, *each), build->registers));
        if (!kept) poor_threads += team->threads;
        spare += (team->registers - kept) * team->threads;
        if (kept) team->registers = (int)kept;
    }
    FOR_EACH (each, build->kernel->body) {
        Team *team = (Team *)(*each)->chosen->team;
        if ((*each)->kind != STMT_ROLE || !team->registers || team->registers >= build->registers || !poor_threads)
            continue;
        int64_t share = spare / poor_threads / REGISTER_STEP * REGISTER_STEP;
        team->registers =
            (int)larger(smaller(smaller(share, MOST_FOR_COPIES), build->registers), smaller(team->registers, share));
    }
}
