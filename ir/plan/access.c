#include "ir/plan/access.h"

#include "ir/plan/spread.h"
#include "ir/plan/tma.h"

enum {
    UNIT_BITS = 16,
    LANES_IN_ROW = 4,
    BATCH_REGISTERS = 16,
    TINY_COPY = 16,
    ROOMY_ROLE = 160,
    MAX_UNROLLED_ASYNC = 32,
    REMEMBERED_PLANS = 64
};

int access_value(const Access *access, int first, int n) {
    for (int i = 0; i < access->digit_count; i++) first += (n >> i & 1) * (int)access->digits[i].place;
    return first;
}

bool access_starts_at(const Access *access, int value) {
    for (int i = 0; i < access->digit_count; i++)
        if (quotient_floor(value, access->digits[i].place) & 1) return false;
    return true;
}

static bool takes_digit(const Access *access, Digit digit) {
    for (int i = 0; i < access->digit_count; i++)
        if (access->digits[i].place == digit.place) return true;
    return false;
}

// A proof stands an unknown in for each digit of the value.
typedef struct Prover {
    Exprs *x;
    const Share *share;
    Expr *unknowns[MAX_DIGITS];
} Prover;

static Prover new_prover(const Share *share) {
    Prover prover = {.x = share->build->x, .share = share};
    for (int i = 0; i < share->values.count; i++)
        prover.unknowns[i] = expr_index_var(prover.x, 0, share->values.items[i].radix - 1, 1, 0);
    return prover;
}

// The offset of any value at which an instruction starts.
static Expr *any_value(const Prover *p, const Access *access) {
    Expr *offset = expr_int(p->x, 0);
    for (int i = 0; i < p->share->values.count; i++)
        if (!takes_digit(access, p->share->values.items[i]))
            offset = expr_add_scaled(p->x, offset, p->unknowns[i], p->share->values.items[i].stride);
    return offset;
}

typedef struct Spot {
    Expr *coords[MAX_RANK];
    Expr *position; // in bits
} Spot;

static Spot spot_at(const Prover *p, const Access *access, Expr *index) {
    Spot spot;
    index_coords(p->share, index, spot.coords);
    spot.position = expr_add_scaled(p->x, expr_at(p->x, access->at.bits, spot.coords),
                                    expr_at(p->x, access->at.bytes, spot.coords), 8);
    return spot;
}

static bool share_their_indices(const Prover *p, const Access *access, const Spot *a, const Spot *b) {
    if (!((access->at.bytes->uses | access->at.bits->uses | access->at.mask->uses) & USES_ELEMENT)) return true;
    ExprList indices = view_leaves(p->share->build->x, access->at.view, USES_ELEMENT);
    FOR_EACH (index, indices)
        for (int mode = 0; mode < p->share->shape.rank; mode++)
            if ((*index)->tensor->extents[mode]->value > 1 && a->coords[mode] != b->coords[mode]) return false;
    return true;
}

static int64_t coordinate_or_least(void *coords, Expr *leaf) {
    return leaf->op == EXPR_COORD ? ((int64_t *)coords)[leaf->value] : larger(leaf->low, smaller(leaf->high, 0));
}

static int64_t sample_position(const Prover *p, const Access *access, int64_t index) {
    const Shape *shape = &p->share->shape;
    int64_t coords[MAX_RANK];
    index = swizzle_apply(p->share->layout->swizzle, index);
    for (int mode = 0; mode < shape->rank; index /= shape->extents[mode++]) coords[mode] = index % shape->extents[mode];
    return wrapping_add(wrapping_multiply(expr_evaluate(p->x, access->at.bytes, coordinate_or_least, coords), 8),
                        expr_evaluate(p->x, access->at.bits, coordinate_or_least, coords));
}

// Whether the access's last digit doubles the vector that the others make. Those are already proved for either value of
// it, so the halves' first elements stand for all.
static Limit prove_doubling(const Prover *p, const Access *access) {
    int bits = access_bits(access);
    int64_t stride = access->digits[access->digit_count - 1].stride;
    // Most digits fail on one sample, which costs far less than a proof.
    if (sample_position(p, access, stride) != wrapping_add(sample_position(p, access, 0), bits / 2))
        return LIMIT_CONTIGUITY;
    Expr *index = expr_add(p->x, p->share->first, any_value(p, access));
    Spot low = spot_at(p, access, index);
    Spot high = spot_at(p, access, expr_offset(p->x, index, stride));
    if (!expr_is(expr_sub(p->x, high.position, low.position), bits / 2) || !share_their_indices(p, access, &low, &high))
        return LIMIT_CONTIGUITY;
    if (access->is_tried)
        return digit_mode(&p->share->shape, access->digits[access->digit_count - 1]) ==
                       digit_mode(&p->share->shape, access->digits[0])
                   ? LIMIT_NONE
                   : LIMIT_CONTIGUITY;
    if (expr_at(p->x, access->at.mask, low.coords) != expr_at(p->x, access->at.mask, high.coords)) return LIMIT_EDGE;
    return expr_is_multiple(low.position, bits) ? LIMIT_NONE : LIMIT_ALIGNMENT;
}

// Widens both accesses alike, if there are two.
static void widen(const Prover *p, Access *access, Access *partner, int max_bits) {
    access->limit = LIMIT_NONE;
    while (access_bits(access) < max_bits && access->limit == LIMIT_NONE) {
        Limit best = LIMIT_VALUES;
        for (int i = 0; i < p->share->values.count && best != LIMIT_NONE; i++) {
            Digit digit = p->share->values.items[i];
            if (digit.radix != 2 || takes_digit(access, digit)) continue;
            access->digits[access->digit_count++] = digit;
            if (partner) partner->digits[partner->digit_count++] = digit;
            Limit limit = prove_doubling(p, access);
            if (partner && limit == LIMIT_NONE) limit = prove_doubling(p, partner);
            if (limit == LIMIT_NONE || limit > best) best = limit;
            access->digit_count -= limit != LIMIT_NONE;
            if (partner) partner->digit_count = access->digit_count;
        }
        access->limit = best;
    }
    if (partner) partner->limit = access->limit;
}

static bool add_any_digit(const Share *share, Access *access) {
    FOR_EACH (digit, share->values) {
        if (digit->radix != 2 || takes_digit(access, *digit)) continue;
        access->digits[access->digit_count++] = *digit;
        return true;
    }
    return false;
}

static Expr *first_in_lane(const Share *share, Expr *lane) {
    return share_first(share, expr_add_scaled(share->build->x, lane, share->team->warp, WARP_THREADS));
}

// A matrix is 8 rows of 16 bytes. Four neighbouring lanes hold a row, a word each. Transposed, every fourth lane holds
// one 16-bit unit of it, and the two halves of a word come from neighbouring rows.
static bool try_matrices(const Prover *p, Access *access, bool trans, int most) {
    Exprs *x = p->x;
    const Share *share = p->share;
    Expr *lane = share->build->lane;
    int piece_bits = trans ? UNIT_BITS : WORD_BITS;
    Access plan = {.at = access->at, .stores = access->stores, .trans = trans, .matrices = 1};
    widen(p, &plan, NULL, piece_bits);
    if (access_bits(&plan) != piece_bits) return false;
    Expr *piece = trans ? expr_div(x, lane, LANES_IN_ROW) : expr_mod(x, lane, LANES_IN_ROW),
         *rest = any_value(p, &plan);
    Expr *row_start = first_in_lane(share, trans ? expr_mod(x, lane, LANES_IN_ROW)
                                                 : expr_scale(x, expr_div(x, lane, LANES_IN_ROW), LANES_IN_ROW));
    Spot start = spot_at(p, &plan, expr_add(x, row_start, rest)),
         own = spot_at(p, &plan, expr_add(x, share->first, rest));
    if (own.position != expr_add_scaled(x, start.position, piece, piece_bits) ||
        !expr_is_multiple(start.position, VECTOR_BITS))
        return false;

    Expr *first = first_in_lane(share, trans ? expr_digit(x, lane, 2, LANES_IN_ROW)
                                             : expr_scale(x, expr_mod(x, lane, MATRIX_ROWS), LANES_IN_ROW));
    if (trans && !add_any_digit(share, &plan)) return false;
    if (trans) first = expr_add_scaled(x, first, expr_mod(x, lane, 2), plan.digits[plan.digit_count - 1].stride);
    for (; plan.matrices < most && add_any_digit(share, &plan); plan.matrices *= 2)
        first = expr_add_scaled(x, first, expr_digit(x, lane, (int64_t)MATRIX_ROWS * plan.matrices, 2),
                                plan.digits[plan.digit_count - 1].stride);
    plan.rows = share_from(share, first);
    plan.limit = access_bits(&plan) < VECTOR_BITS && plan.matrices < most ? LIMIT_VALUES : LIMIT_NONE;
    *access = plan;
    return true;
}

static bool may_use_matrices(const Share *share, const Access *access) {
    const Addressing *at = &access->at;
    if (at->view->tensor->space != SPACE_SHARED || !expr_is(at->mask, 1) ||
        ((at->bytes->uses | at->bits->uses) & USES_ELEMENT))
        return false;
    return !access->stores || (target_has(share->build->target, FEATURE_STMATRIX) && expr_is(share_is_owner(share), 1));
}

static void plan_side(const Prover *p, Access *access, const CopyAtom *pin, bool has_registers) {
    bool matrices = has_registers && may_use_matrices(p->share, access);
    if (pin && pin->matrices && matrices && try_matrices(p, access, pin->trans, pin->matrices)) return;
    Access plain = *access;
    widen(p, access, NULL, pin && pin->kind == COPY_VECTOR ? pin->bits : VECTOR_BITS);
    if (pin || !matrices || access_bits(access) > WORD_BITS) return;
    bool found =
        (access_bits(access) == WORD_BITS && try_matrices(p, &plain, false, 4)) || try_matrices(p, &plain, true, 4);
    if (found && access_bits(&plain) > access_bits(access)) *access = plain;
}

static Access *new_access(Build *build, const View *view, bool stores, Alignment alignment) {
    if (in_registers(view)) return NULL;
    Access *access = NEW(build->ctx, Access);
    *access = (Access){.at = addressing_of(build, view, alignment), .stores = stores};
    return access;
}

static bool may_be_async(Build *build, const Stmt *stmt, const CopyAtom *pin) {
    Expr *fill = stmt->copy.source->fill;
    bool fills_zero = fill == expr_const(build->x, fill->type, 0) || expr_is(stmt->copy.source->mask, 1);
    return stmt->copy.source->tensor->space == SPACE_GLOBAL && stmt->copy.target->tensor->space == SPACE_SHARED &&
           target_has(build->target, FEATURE_CP_ASYNC) && fills_zero && (!pin || pin->kind == COPY_ASYNC);
}

// A long copy between memories becomes a loop over the digits that neither side's instruction takes.
static int values_in_a_turn(const CopyPlan *plan) {
    const Share *share = plan->share;
    if (!plan->load || !plan->store || (view_uses(plan->load->at.view) & USES_ELEMENT) ||
        (view_uses(plan->store->at.view) & USES_ELEMENT))
        return share->value_count;
    // Each load in flight needs an address and a mask too.
    int registers = share->team->registers;
    int64_t words = plan->is_async ? 1 : quotient_ceiling(access_bits(plan->load), WORD_BITS),
            values = share->value_count;
    int64_t budget = plan->is_async ? MAX_UNROLLED_ASYNC : words > 1 ? 2 * BATCH_REGISTERS : BATCH_REGISTERS;
    if (registers && registers < ROOMY_ROLE) budget = larger((registers - BATCH_REGISTERS) / (words > 1 ? 2 : 3), 4);
    for (int i = share->values.count - 1; i >= 0 && values / access_values(plan->load) * words > budget; i--) {
        Digit digit = share->values.items[i];
        if (takes_digit(plan->load, digit) || takes_digit(plan->store, digit)) break;
        values = digit.place;
    }
    return (int)values;
}

CopyPlan *plan_thread_copy(Build *build, const Stmt *stmt, const Share *share, const CopyAtom *pin,
                           Alignment alignment) {
    CopyPlan *plan = NEW(build->ctx, CopyPlan);
    *plan = (CopyPlan){.share = share,
                       .load = new_access(build, stmt->copy.source, false, alignment),
                       .store = new_access(build, stmt->copy.target, true, alignment),
                       .pin = pin,
                       .shared_layouts = {stmt->copy.source->tensor->layout, stmt->copy.target->tensor->layout}};
    Prover prover = new_prover(share);
    if (may_be_async(build, stmt, pin)) {
        widen(&prover, plan->load, plan->store, pin ? pin->bits : VECTOR_BITS);
        plan->is_async = access_bits(plan->load) >= WORD_BITS;
    }
    for (int side = 0; side < 2 && !plan->is_async && !(pin && pin->kind == COPY_ASYNC); side++) {
        Access *access = side ? plan->store : plan->load;
        if (!access) continue;
        access->digit_count = 0;
        plan_side(&prover, access, pin, !plan->load || !plan->store);
    }
    // A narrow prefetch has no use for alignment, but it has for pitches of 32 bits.
    for (int side = 0; side < 2 && alignment != UNALIGNED; side++) {
        Access *access = side ? plan->store : plan->load;
        if (!access || access->at.view->tensor->space != SPACE_GLOBAL) continue;
        access->relies =
            access->digit_count > 0 || (stmt->copy.prefetches && !build->is_general) ? alignment : UNALIGNED;
        if (!access->relies) access->at = addressing_of(build, access->at.view, UNALIGNED);
    }
    plan->unrolled = values_in_a_turn(plan);
    return plan;
}

// Whether no edge falls between two places on a line. NULL if the mask has an edge that is not straight.
static Expr *same_side_of_edges(Exprs *x, Expr *mask, Expr *const *first, Expr *const *last) {
    if (mask->op == EXPR_AND && mask->type == TYPE_BOOL) {
        Expr *left = same_side_of_edges(x, mask->operands[0], first, last);
        Expr *right = same_side_of_edges(x, mask->operands[1], first, last);
        return left && right ? expr_and(x, left, right) : NULL;
    }
    Expr *sum = straight_edge(x, mask);
    if (!sum) return NULL;
    if (!(mask->uses & USES_COORD)) return expr_bool(x, true);
    Expr *rise = expr_sub(x, expr_at(x, sum, last), expr_at(x, sum, first));
    if (!expr_is_const(rise)) return NULL;
    if (!rise->value) return expr_bool(x, true);
    Expr *inner = expr_at(x, mask, rise->value > 0 ? first : last),
         *outer = expr_at(x, mask, rise->value > 0 ? last : first);
    return expr_binary(x, EXPR_OR, outer, expr_unary(x, EXPR_NOT, inner));
}

CopyPlan *plan_tried_copy(Build *build, const Stmt *stmt, const Share *share) {
    Exprs *x = build->x;
    CopyPlan *plan = NEW(build->ctx, CopyPlan);
    *plan = (CopyPlan){.when = expr_bool(x, true),
                       .share = share,
                       .load = new_access(build, stmt->copy.source, false, UNALIGNED),
                       .store = new_access(build, stmt->copy.target, true, UNALIGNED),
                       .unrolled = share->value_count};
    Access *access = plan->load ? plan->load : plan->store;
    const View *view = access->at.view;
    if ((plan->load && plan->store) || type_bits(view->type) < 8 || (view_uses(view) & USES_ELEMENT) ||
        !share_is_separable(share))
        return NULL;
    access->is_tried = true;
    Prover prover = new_prover(share);
    widen(&prover, access, NULL, VECTOR_BITS);
    for (int value = 0; value < share->value_count; value++) {
        if (!access_starts_at(access, value)) continue;
        Expr *first[MAX_RANK], *last[MAX_RANK];
        share_coords(share, value, first);
        share_coords(share, access_value(access, value, access_values(access) - 1), last);
        Expr *is_whole = same_side_of_edges(x, access->at.mask, first, last);
        if (!is_whole) return NULL;
        Expr *address =
            expr_add(x, expr_at(x, access->at.bytes, first), expr_div(x, expr_at(x, access->at.bits, first), 8));
        Expr *is_aligned = expr_binary(x, EXPR_EQ, expr_mod(x, address, access_bits(access) / 8), expr_int(x, 0));
        plan->when = expr_and(x, plan->when, expr_and(x, is_aligned, is_whole));
    }
    return access->digit_count ? plan : NULL;
}

static const View *view_of_side(const Access *access, const View *in_registers) {
    return access ? access->at.view : in_registers;
}

static int bits_relied_on(const Access *access) {
    return access && access->relies ? access_bits(access) : 0;
}

// A narrow access asks no more of its tensor than its own width.
static const CopyPlan *relying_on_less(Build *build, const Stmt *copy, const CopyPlan *plan) {
    int64_t bits = larger(bits_relied_on(plan->load), bits_relied_on(plan->store));
    if (bits == 0 || bits == VECTOR_BITS) return plan;
    const CopyPlan *modest =
        plan_thread_copy(build, copy, plan->share, plan->pin, bits > WORD_BITS ? ROWS_OF_PAIRS : ROWS_OF_WORDS);
    bool is_as_wide = bits_relied_on(modest->load) == bits_relied_on(plan->load) &&
                      bits_relied_on(modest->store) == bits_relied_on(plan->store);
    return is_as_wide && modest->is_async == plan->is_async ? modest : plan;
}

const CopyPlan *plan_aligned_copy(Build *build, const Stmt *stmt) {
    const View *source = stmt->copy.source, *target = stmt->copy.target;
    const Tensor *tile = in_registers(source) ? source->tensor : in_registers(target) ? target->tensor : NULL;
    const CopyAtom *pin =
        stmt->copy.pinned_atom && stmt->copy.pinned_atom->kind != COPY_TMA ? stmt->copy.pinned_atom : NULL;
    for (int i = build->plans.count - 1; i >= 0 && i >= build->plans.count - REMEMBERED_PLANS; i--) {
        const CopyPlan *plan = build->plans.items[i];
        if (view_of_side(plan->load, source) == source && view_of_side(plan->store, target) == target &&
            (!tile || plan->share == share_of(build, tile)) && !plan->load == in_registers(source) &&
            !plan->store == in_registers(target) && plan->pin == pin &&
            plan->shared_layouts[0] == source->tensor->layout && plan->shared_layouts[1] == target->tensor->layout)
            return plan;
    }
    const Share *share =
        tile ? share_of(build, tile) : share_new(build, stmt->team, stmt->copy.thread_layout, SHAPE(source));
    // A few scalars gain too little from vectors to send odd arguments to the general entry.
    bool is_tiny = (!pin || pin->bits <= type_bits(source->type)) && tile && view_size(source) <= TINY_COPY;
    const CopyPlan *plan = plan_thread_copy(build, stmt, share, pin, is_tiny ? UNALIGNED : ALIGNED_ROWS);
    PUSH(build->ctx, build->plans, relying_on_less(build, stmt, plan));
    return build->plans.items[build->plans.count - 1];
}

const char *access_atom_name(Context *ctx, const CopyPlan *plan, const Access *access) {
    if (access->matrices)
        return format(ctx, "%smatrix.x%d%s", access->stores ? "st" : "ld", access->matrices,
                      access->trans ? ".trans" : "");
    return format(ctx, "%s.b%d", plan->is_async ? "cp.async" : "vector", access_bits(access));
}

bool commits_group(const Stmt *stmt, Channel channel) {
    for (const CopyPlan *plan = plan_of(stmt); plan; plan = plan->otherwise) {
        if (channel == CHANNEL_COPY && plan->is_async && !stmt->copy.prefetches) return true;
        if (channel == CHANNEL_STORE && plan->tma && plan->tma->stores) return true;
    }
    return channel == CHANNEL_MMA && is_wgmma(stmt);
}
