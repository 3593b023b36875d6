// Says why a pinned copy atom does not fit: with a thread and its offsets, and with what would work.
#include "ir/plan/spread.h"
#include "ir/plan/traffic.h"

enum { SHOWN_OFFSETS = 8 };

typedef struct Misfit {
    Build *build;
    const Stmt *copy;
    const CopyPlan *plan;
    const Access *access;
    const CopyAtom *atom;
} Misfit;

static void require_route(Build *build, const Stmt *stmt, const CopyAtom *atom) {
    Space from = stmt->copy.source->tensor->space, to = stmt->copy.target->tensor->space;
    if (!copy_atom_goes(atom, from, to))
        fail_at(build->ctx, stmt->pin_span, "%s copies from %s, but this copy is from %s to %s", atom->name,
                atom->route->phrase, spaces[from].phrase, spaces[to].phrase);
}

// The bits that one thread's address stands for.
static int addressed_bits(const CopyAtom *atom) {
    return atom->matrices ? VECTOR_BITS : atom->bits;
}

// In elements, before any swizzle.
static int64_t offset_of(const Misfit *m, int thread, int value) {
    Build *build = m->build;
    const View *view = m->access->at.view;
    Expr *coords[MAX_RANK];
    share_coords(m->plan->share, value, coords);
    Expr *bits = view->tensor->space == SPACE_SHARED
                     ? unswizzled_bits(build, view)
                     : expr_add_scaled(build->x, view->bit, tensor_offset(build->x, view->tensor, view->index),
                                       type_bits(view->tensor->type));
    int first_thread = m->plan->share->team->first_warp * WARP_THREADS;
    return value_in_thread(build, expr_at(build->x, bits, coords), first_thread + thread) / type_bits(view->type);
}

// The offsets that one thread addresses, in the order that the instruction needs them to be contiguous.
static int list_offsets(const Misfit *m, int thread, int64_t *offsets) {
    int bits = type_bits(m->access->at.view->type), values = m->plan->share->value_count;
    int count = (int)larger(addressed_bits(m->atom) / bits, 1);
    int piece = m->atom->matrices ? (int)larger(copy_atom_unit_bits(m->atom) / bits, 1) : count;
    int row = thread % MATRIX_ROWS, warp_start = thread - thread % WARP_THREADS;
    for (int i = 0; i < count; i++) {
        // A lane of a matrix copy addresses a row whose pieces other lanes hold.
        int holder = thread, value = i % piece;
        if (m->atom->trans) {
            holder = warp_start + row / 2 + 4 * (i / piece);
            value += row % 2 * piece;
        } else if (m->atom->matrices) {
            holder = warp_start + 4 * row + i / piece;
        }
        offsets[i] = offset_of(m, holder, value % values);
    }
    return count;
}

static void note_matrix_rule(const Misfit *m) {
    int unit = copy_atom_unit_bits(m->atom) / type_bits(m->access->at.view->type);
    note(m->build->ctx, (Span){0},
         "it works if each thread holds %d neighbouring element%s of a row, and the %s holds the next %d", unit,
         unit > 1 ? "s" : "", m->atom->trans ? "thread 4 further on" : "next thread", unit);
}

static bool report_offsets(const Misfit *m) {
    Context *ctx = m->build->ctx;
    for (int thread = 0; thread < digits_size(&m->plan->share->threads); thread++) {
        int64_t offsets[VECTOR_BITS] = {0};
        int count = list_offsets(m, thread, offsets);
        bool is_contiguous = true;
        for (int i = 1; i < count; i++) is_contiguous &= offsets[i] == offsets[0] + i;
        if (is_contiguous && offsets[0] % count == 0) continue;
        Text list = {.ctx = ctx};
        for (int i = 0; i < smaller(count, SHOWN_OFFSETS); i++)
            text_printf(&list, "%s%lld", i ? "," : "", (long long)offsets[i]);
        int bytes = addressed_bits(m->atom) / 8;
        report(ctx, m->copy->pin_span, "thread %d would %s offsets %s%s of %s, but %s needs %d contiguous bytes%s%s",
               thread, m->access->stores ? "write" : "read", text_string(&list), count > SHOWN_OFFSETS ? ",…" : "",
               name_of(m->access->at.view->tensor), m->atom->name, bytes,
               is_contiguous ? format(ctx, " that start at a multiple of %d", bytes) : "",
               m->atom->trans ? " and moves 16-bit units" : "");
        if (m->atom->matrices && !is_contiguous) note_matrix_rule(m);
        return true;
    }
    return false;
}

// The stride that lies between a thread's first two values, if that is not 1 in global memory.
static bool report_stride(const Misfit *m) {
    const View *view = m->access->at.view;
    const Share *share = m->plan->share;
    int along = share->values.count ? digit_mode(&share->shape, share->values.items[0]) : -1;
    for (int mode = 0; mode < view->tensor->rank && view->tensor->space == SPACE_GLOBAL && along >= 0; mode++) {
        if (view_mode_along(m->build, view, mode) != along || expr_is(view->tensor->strides[mode], 1)) continue;
        Text stride = {.ctx = m->build->ctx};
        expr_print(&stride, view->tensor->strides[mode]);
        report(
            m->build->ctx, m->copy->pin_span,
            "%s needs %d contiguous bytes, but each thread's values run along mode %d of %s, whose stride is %s, not 1",
            m->atom->name, m->atom->bits / 8, mode, name_of(view->tensor), text_string(&stride));
        return true;
    }
    return false;
}

static void report_cause(const Misfit *m) {
    Context *ctx = m->build->ctx;
    const View *view = m->access->at.view;
    const char *name = m->atom->name, *tensor = name_of(view->tensor);
    Span at = m->copy->pin_span;
    int bits = type_bits(view->type), values = m->plan->share->value_count;
    if (bits > copy_atom_unit_bits(m->atom))
        report(ctx, at, "%s moves %d-bit units, which would split elements of %s", name, copy_atom_unit_bits(m->atom),
               type_name(view->type));
    else if (values * bits % m->atom->bits)
        report(ctx, at, "%s moves %d values of %s for each thread, but each thread here has %d", name,
               m->atom->bits / bits, type_name(view->type), values);
    else if (m->atom->matrices && !expr_is(view->mask, 1))
        report(ctx, at, "%s cannot be masked, and this view may reach past the edge of %s", name, tensor);
    else if (m->access->limit == LIMIT_EDGE)
        report(ctx, at, "%s moves %d bytes at once, but an edge of this view of %s may fall inside them", name,
               m->atom->bits / 8, tensor);
    else if (m->atom->issuer == ISSUER_WARP && m->access->stores && !expr_is(share_is_owner(m->plan->share), 1))
        report(ctx, at, "%s stores from every thread, but here several threads hold each element", name);
    else if (!report_stride(m) && !report_offsets(m))
        report(ctx, at,
               "%s needs %d contiguous, aligned bytes, which the swizzle or the run-time offset of %s does not keep "
               "together",
               name, addressed_bits(m->atom) / 8, tensor);
}

static _Noreturn void refuse(const Misfit *m) {
    Context *ctx = m->build->ctx;
    const Tensor *tensor = m->access->at.view->tensor;
    report_cause(m);
    if (tensor->space == SPACE_SHARED)
        note(ctx, tensor->span, "%s has the layout %s", name_of(tensor), layout_text(ctx, tensor->layout));
    const CopyPlan *best = plan_thread_copy(m->build, m->copy, m->plan->share, NULL, ALIGNED_ROWS);
    const Access *access = m->access->stores ? best->store : best->load;
    note(ctx, (Span){0}, "with these threads and values, %s works",
         access_bits(access) < 8 ? "auto" : access_atom_name(ctx, access));
    unwind(ctx);
}

void require_pinned_atom(Build *build, const Stmt *stmt, const CopyPlan *plan) {
    const CopyAtom *atom = plan->pin;
    if (!atom) return;
    require_route(build, stmt, atom);
    if (atom->kind == COPY_ASYNC && !plan->is_async &&
        stmt->copy.source->fill != expr_const(build->x, stmt->copy.source->type, 0))
        fail_at(build->ctx, stmt->pin_span, "%s can fill only with 0 past an edge; remove the pin or the fill",
                atom->name);
    // The two sides of a cp.async fall short together, so each is tried alone to find the one at fault.
    const CopyAtom alone = {.kind = COPY_VECTOR, .bits = atom->bits};
    bool is_short = atom->kind == COPY_ASYNC && access_bits(plan->load) != atom->bits;
    const CopyPlan *apart = is_short ? plan_thread_copy(build, stmt, plan->share, &alone, ALIGNED_ROWS) : plan;
    for (int side = 0; side < 2; side++) {
        const Access *access = side ? apart->store : apart->load;
        if (access &&
            (access_bits(access) != atom->bits || access_matrices(access) != atom->matrices || (side && is_short)))
            refuse(&(Misfit){build, stmt, apart, access, atom});
    }
}
