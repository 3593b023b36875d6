// Plans a copy between register tiles: as a renaming within each thread if it can be, else as shuffles within a warp.
#include "ir/plan/move.h"

#include "ir/plan/traffic.h"

// Every lane of a shuffle sends the same register, so each value that some thread wants takes a shuffle of its own.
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

const Move *plan_move(Build *build, const View *source, const View *target) {
    bool fills_tile = view_is_whole(target);
    const Share *share = share_of(build, (fills_tile ? target : source)->tensor);
    Move *move = NEW(build->ctx, Move);
    move->values = match_values(share, fills_tile ? source : target);
    if (!move->values && fills_tile) move->fetches = plan_shuffles(share, source);
    return move->values || move->fetches ? move : NULL;
}
