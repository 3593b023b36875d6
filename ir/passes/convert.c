// Makes layouts agree. Needs a layout on every register tile. Afterwards every operand of a statement is in the thread
// that needs it, a reduction or scan crosses only lanes, and a copy between register tiles has its Move: a renaming, or
// shuffles. Whatever needs more goes through shared memory, as ordinary copies.
#include "ir/passes/convert.h"

#include "ir/passes/spread.h"
#include "ir/passes/traffic.h"

bool is_lane_bit(const Share *share, Digit digit) {
    return digit.radix == 2 && digit.place < WARP_THREADS && is_power_of_two(digit.place) &&
           !share->layout->index_swizzle;
}

void require_pinned_layout(Build *build, Tensor *tile, const Layout *layout, Span pin_span) {
    Context *ctx = build->ctx;
    if (match_values(share_new(build, tile->team, layout, SHAPE(tile)), view_whole(build->kernel, tile))) return;
    report(ctx, pin_span, "this needs %s in the layout %s", name_of(tile), layout_text(ctx, layout));
    note(ctx, tile->pin_span, "but it is pinned to %s here, which gives its elements to other threads",
         layout_text(ctx, tile->layout));
    note(ctx, (Span){0}, "remove one of the two pins, or copy the tile to one that has none");
    unwind(ctx);
}

static bool list_choices(const Share *share, Fetch *fetch) {
    int threads = expr_is_const(fetch->which) ? 1 : share->team->threads;
    for (int thread = 0; thread < threads; thread++) {
        int value = (int)value_in_thread(share->build, fetch->which, share->team->first_warp * WARP_THREADS + thread),
            at = 0;
        while (at < fetch->count && fetch->choices[at] != value) at++;
        if (at == MAX_SHUFFLE_CHOICES) return false;
        if (at == fetch->count) fetch->choices[fetch->count++] = value;
    }
    return true;
}

// The number whose digits give `index`. Those of stride 0 come from `own`.
static Expr *number_at(Exprs *x, const Digits *digits, Expr *index, Expr *own) {
    Expr *number = expr_int(x, 0);
    FOR_EACH (digit, *digits) {
        Expr *count =
            expr_digit(x, digit->stride ? index : own, digit->stride ? digit->stride : digit->place, digit->radix);
        number = expr_add_scaled(x, number, count, digit->place);
    }
    return number;
}

// Where the simplifier cannot tell, as of `i ^ 4`, each thread is tried.
static bool is_in_own_warp(const Share *held, Expr *holder) {
    Exprs *x = held->build->x;
    Expr *gap = expr_sub(x, expr_div(x, holder, WARP_THREADS), expr_div(x, held->thread, WARP_THREADS));
    for (int thread = held->team->threads - 1; thread >= 0 && !expr_is(gap, 0); thread--)
        if (value_in_thread(held->build, gap, held->team->first_warp * WARP_THREADS + thread)) return false;
    return true;
}

static const Fetch *plan_shuffles(const Share *share, const View *view) {
    Build *build = share->build;
    Exprs *x = build->x;
    const Share *held = share_of(build, view->tensor);
    int64_t threads = digits_size(&held->threads);
    if (!expr_is(view->mask, 1) || (view_uses(view) & (USES_SYMBOL | USES_VAR | USES_ELEMENT)) ||
        held->layout->swizzle || held->layout->index_swizzle)
        return NULL;
    Fetch *fetches = NEW_ARRAY(build->ctx, Fetch, share->value_count);
    for (int value = 0; value < share->value_count; value++) {
        Expr *coords[MAX_RANK];
        share_coords(share, value, coords);
        Expr *index = register_index(build, view, coords), *holder = number_at(x, &held->threads, index, held->thread);
        bool in_warp = WARP_THREADS % threads == 0 || (threads % WARP_THREADS == 0 && is_in_own_warp(held, holder));
        fetches[value] =
            (Fetch){.lane = expr_mod(x, holder, WARP_THREADS), .which = number_at(x, &held->values, index, NULL)};
        if (!in_warp || !list_choices(share, &fetches[value])) return NULL;
    }
    return fetches;
}

static View *same_view_of(Build *build, const View *view, Tensor *tensor) {
    View *result = NEW(build->ctx, View);
    *result = *view;
    result->tensor = tensor;
    return result;
}

static void convert_copy(Rewriter *r, Stmt *stmt);

void emit_converting_copy(Rewriter *r, const View *source, const View *target) {
    Stmt *copy = make(r, STMT_COPY);
    copy->source = (View *)source;
    copy->target = (View *)target;
    convert_copy(r, copy);
}

Tensor *converted(Rewriter *r, const View *source, const Layout *layout) {
    Tensor *tile = new_tile(r, SPACE_REGISTER, source->type, SHAPE(source), layout);
    emit_converting_copy(r, source, whole(r, tile));
    return tile;
}

// Sends through shared memory only the box of the tile that the view can reach.
static void read_through_shared(Rewriter *r, const View *source, const View *target) {
    Build *build = r->build;
    Exprs *x = build->x;
    Tensor *tile = source->tensor;
    Shape box = SHAPE(tile);
    Expr *coords[MAX_RANK];
    View *part = same_view_of(build, source, tile);
    for (int mode = 0; mode < box.rank; mode++) {
        Expr *index = source->index[mode];
        int64_t last = larger(smaller(index->high, box.extents[mode] - 1), 0),
                first = smaller(larger(index->low, 0), last);
        coords[mode] = expr_offset(x, expr_coord(x, mode, box.extents[mode]), -first);
        part->index[mode] = expr_offset(x, index, -first);
        box.extents[mode] = last - first + 1;
    }
    part->tensor = new_tile(r, SPACE_SHARED, tile->type, box, NULL);
    add_copy(r, whole(r, tile), view_at(build, whole(r, part->tensor), SHAPE(tile), coords));
    emit_converting_copy(r, part, target);
}

static void convert_between_registers(Rewriter *r, Stmt *stmt) {
    Build *build = r->build;
    bool fills_tile = view_is_whole(stmt->target);
    const Share *share = share_of(build, (fills_tile ? stmt->target : stmt->source)->tensor);
    Move *move = NEW(build->ctx, Move);
    move->values = match_values(share, fills_tile ? stmt->source : stmt->target);
    if (!move->values && fills_tile) move->fetches = plan_shuffles(share, stmt->source);
    if (move->values || move->fetches) {
        stmt->chosen->move = move;
        keep(r, stmt);
        return;
    }
    Rewriter via = *r;
    via.purpose = "a change of layout";
    if (fills_tile) {
        read_through_shared(&via, stmt->source, stmt->target);
        return;
    }
    View *tile = whole(r, stmt->target->tensor);
    Tensor *buffer = add_copy_of(&via, tile, SPACE_SHARED, NULL);
    emit_converting_copy(&via, stmt->source, same_view_of(build, stmt->target, buffer));
    emit_converting_copy(&via, whole(r, buffer), tile);
}

typedef struct Fitting {
    Rewriter *r;
    const Share *share;
    ExprList from, to;
} Fitting;

// An ELEMENT with the same values, which the threads of the share hold.
static Expr *fit_element(void *user, Expr *element) {
    Fitting *f = user;
    Build *build = f->r->build;
    for (int i = 0; i < f->from.count; i++)
        if (f->from.items[i] == element) return f->to.items[i];
    View *view = view_broadcast(build, element->tensor, f->share->shape);
    if (match_values(f->share, view)) return NULL;
    const Layout *layout = spread_to_tensor(f->share, view);
    Tensor *tile = layout ? new_tile(f->r, SPACE_REGISTER, view->type, SHAPE(element->tensor), layout) : NULL;
    if (tile && match_values(f->share, view_broadcast(build, tile, f->share->shape)))
        emit_converting_copy(f->r, whole(f->r, element->tensor), whole(f->r, tile));
    else
        tile = converted(f->r, view, f->share->layout);
    PUSH(build->ctx, f->from, element);
    PUSH(build->ctx, f->to, element_of(build, tile));
    return element_of(build, tile);
}

static View *fit_indices(Rewriter *r, const Share *share, View *view) {
    if (in_registers(view) || !(view_uses(view) & USES_ELEMENT)) return view;
    return view_substitute(r->build, view, USES_ELEMENT, fit_element, &(Fitting){.r = r, .share = share});
}

static void convert_copy(Rewriter *r, Stmt *stmt) {
    Build *build = r->build;
    bool loads = !in_registers(stmt->source), stores = !in_registers(stmt->target);
    if (!loads && !stores) {
        convert_between_registers(r, stmt);
        return;
    }
    View *result = NULL;
    Tensor *tile = loads && stores ? NULL : (loads ? stmt->target : stmt->source)->tensor;
    if (tile && stmt->copy_layout && stmt->copy_layout != tile->layout) {
        if (tile->pinned) require_pinned_layout(build, tile, stmt->copy_layout, stmt->pin_span);
        if (loads) result = stmt->target;
        tile = loads ? new_tile(r, SPACE_REGISTER, tile->type, SHAPE(tile), stmt->copy_layout)
                     : converted(r, stmt->source, stmt->copy_layout);
        *(loads ? &stmt->target : &stmt->source) = whole(r, tile);
    }
    const Share *share =
        tile ? share_of(build, tile) : share_new(build, stmt->chosen->team, stmt->chosen->layout, SHAPE(stmt->source));
    stmt->source = fit_indices(r, share, stmt->source);
    stmt->target = fit_indices(r, share, stmt->target);
    keep(r, stmt);
    if (result) emit_converting_copy(r, stmt->target, result);
}

// Only an element's owner does the update, so the other threads that hold it get the old value through shared memory.
static void convert_atomic(Rewriter *r, Stmt *stmt) {
    const Share *share = share_of(r->build, stmt->source->tensor);
    Tensor *result = stmt->tile;
    stmt->target = fit_indices(r, share, stmt->target);
    keep(r, stmt);
    if (!result) return;
    Tensor *old = stmt->tile = new_tile(r, SPACE_REGISTER, result->type, share->shape, share->layout);
    if (!expr_is(share_is_owner(share), 1)) old = add_copy_of(r, whole(r, old), SPACE_SHARED, NULL);
    emit_converting_copy(r, whole(r, old), whole(r, result));
}

void convert_statement(Rewriter *r, Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_COPY: convert_copy(r, stmt); return;
    case STMT_REDUCE:
    case STMT_SCAN: convert_reduction(r, stmt); return;
    case STMT_ATOMIC: convert_atomic(r, stmt); return;
    case STMT_MAP:
        stmt->value = expr_substitute(r->build->x, stmt->value, USES_ELEMENT, fit_element,
                                      &(Fitting){.r = r, .share = share_of(r->build, stmt->tile)});
        break;
    case STMT_PRINT:
        FOR_EACH (item, stmt->items)
            if (item->tile) item->tile = add_copy_of(r, whole(r, item->tile), SPACE_SHARED, NULL);
        break;
    default: break;
    }
    keep(r, stmt);
}

static void check_sizes(Build *build) {
    Uses uses = uses_within(build, &build->kernel->body);
    FOR_EACH (use, uses) {
        const Tensor *tile = use->tensor;
        if (tile->space != SPACE_REGISTER || layout_size(tile->layout->modes[1]) <= MAX_THREAD_VALUES) continue;
        fail_at(build->ctx, tile->span,
                "a %s tile over %lld threads puts %lld values in each, and the limit is %d; loop over smaller tiles",
                extents_text(build->ctx, SHAPE(tile), "×"), (long long)layout_size(tile->layout->modes[0]),
                (long long)layout_size(tile->layout->modes[1]), MAX_THREAD_VALUES);
    }
}

void insert_conversions(Build *build) {
    check_sizes(build);
    rewrite_kernel(build, convert_statement, NULL);
    check_sizes(build);
}
