// Products: one instruction for each repeat of the atom, adding to the accumulator in place.
#include "ir/lower/lowering.h"

#include "ir/plan/descriptor.h"
#include "ir/plan/promotion.h"

enum { LEADING_SHIFT = 16, SWIZZLE_SHIFT = 30 };

typedef struct Product {
    const Stmt *stmt;
    const MmaAtom *atom;
    int repeats[AXIS_COUNT], batches; // that this thread takes
    int words[OPERAND_COUNT];         // that one instruction takes; 1 for a descriptor
    Expr **registers[OPERAND_COUNT];  // NULL for a descriptor
    Expr *starts[2];                  // of the descriptors, in their units
    Scales scales[2];                 // of an mma.sync that takes them
} Product;

// The operands are C's words, then A's, then B's.
static const char *sync_text(Lowering *l, const Product *p) {
    const int *words = p->words;
    bool in_braces = p->atom->issuer != ISSUER_THREAD;
    Text text = {.ctx = l->ctx};
    text_put(&text, p->atom->ptx);
    const int firsts[] = {0, words[OPERAND_C], words[OPERAND_C] + words[OPERAND_A], 0};
    const int counts[] = {words[OPERAND_C], words[OPERAND_A], words[OPERAND_B], words[OPERAND_C]};
    for (int i = 0; i < COUNT_OF(firsts); i++) {
        text_put(&text, i ? ", " : " ");
        add_placeholders(&text, "", firsts[i], counts[i], in_braces);
    }
    return text.data;
}

Expr *descriptor_low_word(Lowering *l, const Tensor *tile, const Descriptors *d) {
    Expr *bytes = expr_add(l->x, stage_start(l, tile), bound(l, d->offset));
    Expr *start = expr_add(l->x, l->descriptor_base, expr_div(l->x, bytes, DESCRIPTOR_UNIT));
    return expr_offset(l->x, start, d->leading_bytes / DESCRIPTOR_UNIT << LEADING_SHIFT);
}

unsigned descriptor_high_word(const Descriptors *d) {
    unsigned swizzle = d->row_bytes == DESCRIPTOR_UNIT ? 0 : 8 - (unsigned)__builtin_ctz((unsigned)d->row_bytes);
    return (unsigned)(d->stride_bytes / DESCRIPTOR_UNIT) | swizzle << SWIZZLE_SHIFT;
}

// A descriptor's high word is constant, so only its low word is an operand. After B come whether to add to C, the signs
// of floating inputs, and whether each 16-bit input in shared memory is transposed.
static const char *wgmma_text(Lowering *l, const Product *p, bool adds) {
    const Descriptors *const *descriptors = p->stmt->mma.descriptors;
    Type type = p->atom->types[OPERAND_A];
    Text text = {.ctx = l->ctx};
    text_put(&text, "{ .reg .b64 a, b; ");
    for (int i = 0, at = p->words[OPERAND_C]; i < 2; at += p->words[i++])
        if (descriptors[i])
            text_printf(&text, "mov.b64 %c, {$r%d, 0x%x}; ", "ab"[i], at, descriptor_high_word(descriptors[i]));
    text_printf(&text, "%s ", p->atom->ptx);
    add_placeholders(&text, "", 0, p->words[OPERAND_C], true);
    text_put(&text, descriptors[OPERAND_A] ? ", a" : ", ");
    if (!descriptors[OPERAND_A]) add_placeholders(&text, "", p->words[OPERAND_C], p->words[OPERAND_A], true);
    text_printf(&text, ", b, %d%s", adds, type_is_float(type) ? ", 1, 1" : "");
    for (int i = 0; i < 2 && type_bits(type) == 16; i++)
        if (descriptors[i]) text_printf(&text, ", %d", descriptors[i]->is_mn_major);
    text_put(&text, "; }");
    return text.data;
}

// One instruction, for the repeat of the atom at `at` along M, N and K.
static void issue(Lowering *l, const Product *p, const char *text, int batch, const int *at) {
    Expr *operands[WARPGROUP_THREADS + 2 * VECTOR_BITS / 8];
    int count = 0;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        Operand operand = (OPERAND_C + i) % OPERAND_COUNT;
        Axis rows = operand_row_axis(operand);
        Axis columns = operand_column_axis(operand);
        int row = at[rows], column = at[columns];
        int first = (row + p->repeats[rows] * (column + p->repeats[columns] * batch)) * p->words[operand];
        if (!p->registers[operand])
            operands[count++] = expr_at(l->x, p->starts[operand],
                                        (Expr *[]){expr_int(l->x, row), expr_int(l->x, column), expr_int(l->x, batch)});
        for (int word = 0; word < p->words[operand] && p->registers[operand]; word++)
            operands[count++] = p->registers[operand][first + word];
    }
    for (Operand operand = OPERAND_A; p->atom->scaling.block && operand <= OPERAND_B; operand++) {
        ScalePlace place = place_of_scales(&p->scales[operand], at[operand_row_axis(operand)], at[AXIS_K]);
        text = format(l->ctx, "%s, $%d, {%d, %d}", text, count, place.byte, place.thread);
        operands[count++] = place.word;
    }
    put_ptx(l, text, p->words[OPERAND_C], count, operands)->ptx_version =
        mma_atom_ptx_version(p->atom, l->build->target);
}

// Back and forth along M, so that neighbouring instructions always share an operand.
static void issue_all(Lowering *l, const Product *p, const char *first_text, const char *text) {
    for (int k = 0; k < p->repeats[AXIS_K]; k++)
        for (int batch = 0; batch < p->batches; batch++)
            for (int n = 0; n < p->repeats[AXIS_N]; n++)
                for (int m = 0; m < p->repeats[AXIS_M]; m++)
                    issue(l, p, k ? text : first_text, batch, (int[]){n % 2 ? p->repeats[AXIS_M] - 1 - m : m, n, k});
}

// Only of a tile that ldmatrix alone writes is it sure that ptxas knows no value. The first call answers for all tiles.
static bool may_be_constant(Lowering *l, const Tensor *tile) {
    if (l->may_be_constant) return l->may_be_constant[tile->id];
    l->may_be_constant = NEW_ARRAY(l->ctx, bool, l->build->kernel->tensors.count);
    Block all = statements_within(l->x, &l->build->kernel->body);
    FOR_EACH (stmt, all) {
        const CopyPlan *plan = (*stmt)->kind == STMT_COPY ? (*stmt)->copy.plan : NULL;
        const CopyAtom *atom = plan && !plan->otherwise && plan->load ? plan->load->atom : NULL;
        if (atom && atom->kind == COPY_LDMATRIX) continue;
        Uses uses = uses_of(l->x, *stmt);
        FOR_EACH (use, uses) l->may_be_constant[use->tensor->id] |= use->writes;
    }
    return l->may_be_constant[tile->id];
}

// If a B of one word is a constant with its top bit set, ptxas 13.0 clears that bit and negates the operand. That also
// negates the word's lower half. So ptxas must not know such a B's value.
static void hide_constants(Lowering *l, const Product *p, const Tensor *tile, int count) {
    if (p->atom->kind != MMA_SYNC || p->words[OPERAND_B] > 1 || !type_is_float(tile->type) ||
        type_bits(tile->type) >= WORD_BITS || !may_be_constant(l, tile))
        return;
    Expr **words = p->registers[OPERAND_B], *ones = hidden_ones(l);
    for (int word = 0; word < count; word++) words[word] = expr_binary(l->x, EXPR_AND, words[word], ones);
}

static void take_operand(Lowering *l, Product *p, Operand operand, const View *view) {
    const Descriptors *d = p->stmt->mma.descriptors[operand];
    if (d) {
        p->starts[operand] = descriptor_low_word(l, view->tensor, d);
        p->words[operand] = 1;
        return;
    }
    if (is_padded_to_bytes(p->atom, operand))
        p->words[operand] = (int)layout_size(p->atom->tv[operand]->modes[1]) * 8 / WORD_BITS;
    Expr **words = p->registers[operand] = is_padded_to_bytes(p->atom, operand)
                                               ? words_of_padded_nibbles(l, view->tensor, p->words[operand])
                                               : words_of(l, view->tensor);
    int count = p->batches * p->repeats[operand_row_axis(operand)] * p->repeats[AXIS_K] * p->words[operand];
    if (operand == OPERAND_B) hide_constants(l, p, view->tensor, count);
    // A wgmma's registers must be written before its fence, and left alone after it.
    for (int word = 0; word < count && p->atom->channel != CHANNEL_NONE; word++)
        words[word] = put_snapshot(l, words[word]);
}

static bool is_all_zero(Lowering *l, const Tensor *tile) {
    Expr **values = l->tiles[tile->id].values, *zero = expr_const(l->x, tile->type, 0);
    for (int value = 0; values && value < share_of(l->build, tile)->value_count; value++)
        if (values[value] != zero) return false;
    return values;
}

void lower_product(Lowering *l, const Stmt *stmt) {
    const MmaAtom *atom = stmt->mma.tiled->atom;
    Product p = {.stmt = stmt, .atom = atom, .batches = (int)mma_batches(stmt) / batch_groups_of(stmt->mma.tiled)};
    const int64_t atoms[] = {mma_extent(stmt, AXIS_M) / atom->m, mma_extent(stmt, AXIS_N) / atom->n,
                             mma_extent(stmt, AXIS_K) / atom->k};
    for (Axis axis = AXIS_M; axis < AXIS_COUNT; axis++)
        p.repeats[axis] = (int)(atoms[axis] / layout_size(stmt->mma.tiled->arrangement->modes[axis]));
    for (Operand operand = OPERAND_A; operand < OPERAND_COUNT; operand++)
        p.words[operand] = (int)layout_size(atom->tv[operand]->modes[1]) / values_per_word(atom->types[operand]);
    take_operand(l, &p, OPERAND_A, stmt->mma.inputs[OPERAND_A]);
    take_operand(l, &p, OPERAND_B, stmt->mma.inputs[OPERAND_B]);
    if (atom->scaling.block) take_scales(l, stmt, p.repeats, p.registers, p.scales);
    // A wgmma can overwrite its accumulator, which saves setting that to zero first.
    bool by_wgmma = atom->kind == MMA_WGMMA, adds = !by_wgmma || !is_all_zero(l, stmt->mma.accumulator);
    p.registers[OPERAND_C] = variables_to_update(l, stmt->mma.accumulator, adds);
    // ptxas would start this product before it has used up the last one's sums, and spill. It moves nothing across this
    // instruction, which signals no event.
    if (!adds && count_promoted_products(l->x, innermost_loop(stmt)) > 1) put_plain(l, "pmevent.mask 0");
    if (by_wgmma) put_plain(l, "wgmma.fence.sync.aligned");
    const char *text = by_wgmma ? wgmma_text(l, &p, true) : sync_text(l, &p);
    issue_all(l, &p, adds ? text : wgmma_text(l, &p, false), text);
}

// Where the f64 product that ends an iteration and the one that starts the next share an accumulator, ptxas 13.0 may
// not wait between them. That takes a tile of very few atoms. Adding -0 changes no sum, and makes it wait.
void finish_f64_products(Lowering *l, const Stmt *loop, const Tensors *carried) {
    enum { MOST_VALUES = 8, LEAST_ATOM_VALUES = 2 };
    FOR_EACH (each, *carried) {
        Tensor *tile = *each;
        int count = tile->type == TYPE_F64 ? share_of(l->build, tile)->value_count : 0;
        if (count < LEAST_ATOM_VALUES || count > MOST_VALUES) continue;
        Block inside = statements_within(l->x, &loop->body);
        bool multiplies = false;
        FOR_EACH (stmt, inside)
            multiplies |= (*stmt)->kind == STMT_MMA && (*stmt)->mma.accumulator->type == TYPE_F64 &&
                          (*stmt)->mma.tiled->atom->kind == MMA_SYNC;
        if (!multiplies) return;
        Expr **variables = l->tiles[tile->id].variables;
        for (int value = 0; value < count; value += LEAST_ATOM_VALUES)
            put_ptx(l, "add.rn.f64 $0, $0, 0d8000000000000000", 1, OPERANDS(variables[value]));
    }
}
