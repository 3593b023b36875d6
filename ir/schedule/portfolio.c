// Nothing is known of the sizes that a kernel will get, so they are drawn evenly on a logarithmic scale. Options are
// then taken greedily, each for how much nearer it brings those sizes to their best.
#include "ir/schedule/portfolio.h"

#include <math.h>
#include <string.h>

enum { SAMPLES = 192, SAMPLES_FOR_FEW = 32, FEW_OPTIONS = 16, TRIES_FOR_SAMPLE = 64, SHORTLIST_ROUNDS = 3 };
enum { LEAST_BYTES_LOG = 17, MOST_BYTES_LOG = 32 };
static const double LEAST_GAIN = 0.001; // in the mean of the logarithms

typedef struct Symbol {
    const char *name;
    double least_log, most_log; // of its values, to base 2
} Symbol;

struct Portfolio {
    Context *ctx;
    const Target *target;
    const Options *options;
    VEC(Symbol) symbols;
    int sample_count;
    int64_t *sizes;       // by sample, then by symbol
    float *excess;        // by option, then by sample: how far its estimate is above the best option's
    float *reached;       // by sample: the least excess among the accepted options
    bool *is_spent;       // by option: it has been offered, or it does not fit where another does
    bool *is_shortlisted; // by option
    bool has_accepted;
};

// ---- The sample of sizes

static int find_symbol(const Portfolio *p, const char *name) {
    for (int i = 0; i < p->symbols.count; i++)
        if (!strcmp(p->symbols.items[i].name, name)) return i;
    return -1;
}

static void add_symbols(Portfolio *p, Exprs *x, Expr *expr, double least_log, double most_log) {
    ExprList leaves = leaves_of(x, expr, USES_SYMBOL);
    FOR_EACH (leaf, leaves) {
        int known = find_symbol(p, (*leaf)->name);
        if (known < 0) PUSH(p->ctx, p->symbols, (Symbol){(*leaf)->name, least_log, most_log});
        if (known >= 0 && least_log > p->symbols.items[known].least_log)
            p->symbols.items[known] = (Symbol){(*leaf)->name, least_log, most_log};
    }
}

// The rows of a product's operands are seldom very short or very long, but there may be any number of them.
static void list_symbols(Portfolio *p, const Kernel *kernel) {
    bool takes_any = p->options->items[0].weighs_any_rows;
    double least_row = takes_any ? 3 : 7, most_row = takes_any ? 20 : 15, most_rows = takes_any ? 24 : 16;
    FOR_EACH (parameter, kernel->parameters) {
        const Tensor *tensor = parameter->tensor;
        if (!tensor && type_is_integer(parameter->scalar->type))
            add_symbols(p, kernel->exprs, parameter->scalar, 0, 16);
        for (int mode = 0; tensor && mode < tensor->rank; mode++) {
            bool is_row = mode == tensor->rank - 1 && tensor->rank > 1;
            add_symbols(p, kernel->exprs, tensor->extents[mode], is_row ? least_row : 0, is_row ? most_row : most_rows);
        }
    }
    // With only one size to vary, it alone makes a tensor large.
    if (p->symbols.count == 1) p->symbols.items[0].most_log = 28;
}

typedef struct Sizes {
    const Portfolio *portfolio;
    const int64_t *values;
} Sizes;

static int64_t symbol_value(void *user, Expr *leaf) {
    const Sizes *sizes = user;
    int symbol = find_symbol(sizes->portfolio, leaf->name);
    if (symbol >= 0) return sizes->values[symbol];
    return strcmp(leaf->name, "sm_count") ? 1 : sizes->portfolio->target->rates->typical_sms;
}

static double footprint_log(const Kernel *kernel, Sizes *sizes) {
    double bytes = 1;
    FOR_EACH (parameter, kernel->parameters) {
        const Tensor *tensor = parameter->tensor;
        double own = tensor ? type_bits(tensor->type) / 8.0 : 0;
        for (int mode = 0; tensor && mode < tensor->rank; mode++)
            own *= (double)expr_evaluate(kernel->exprs, tensor->extents[mode], symbol_value, sizes);
        bytes += own;
    }
    return log2(bytes);
}

static bool meets_requirements(const Kernel *kernel, Sizes *sizes) {
    FOR_EACH (requirement, kernel->requirements)
        if (!expr_evaluate(kernel->exprs, requirement->condition, symbol_value, sizes)) return false;
    return true;
}

// Adding an irrational number again and again, one for each symbol, spreads points more evenly than chance would.
static double evenly_spread(int draw, int symbol) {
    static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
    return fmod((draw + 1) * sqrt(primes[symbol % COUNT_OF(primes)]), 1);
}

static void draw_sizes(Portfolio *p, const Kernel *kernel) {
    p->sizes = NEW_ARRAY(p->ctx, int64_t, p->sample_count * p->symbols.count);
    for (int sample = 0, draw = 0; sample < p->sample_count; sample++) {
        int64_t *values = p->sizes + (ptrdiff_t)sample * p->symbols.count;
        for (int tries = 0; tries < TRIES_FOR_SAMPLE; tries++, draw++) {
            for (int i = 0; i < p->symbols.count; i++) {
                const Symbol *symbol = &p->symbols.items[i];
                values[i] =
                    llround(exp2(symbol->least_log + (symbol->most_log - symbol->least_log) * evenly_spread(draw, i)));
                // Rows are whole vectors, unless the model weighs others too, and some are whole lines.
                bool is_aligned = sample % 2 == 0 || !p->options->items[0].weighs_any_rows;
                if (symbol->least_log > 0 && is_aligned) values[i] = round_up_to(values[i], sample % 4 ? 8 : 64);
            }
            double size = footprint_log(kernel, &(Sizes){p, values});
            if (size >= LEAST_BYTES_LOG && size <= MOST_BYTES_LOG && meets_requirements(kernel, &(Sizes){p, values}))
                break;
        }
        draw++;
    }
}

static Sizes sizes_of(const Portfolio *p, int sample) {
    return (Sizes){p, p->sizes + (ptrdiff_t)sample * p->symbols.count};
}

// ---- The estimates

// Options that share a table of expressions share most of their formulas, so each run of them is evaluated together.
static void estimate_run(Portfolio *p, int first, int count) {
    const Option *options = p->options->items + first;
    Expr **totals = NEW_ARRAY(p->ctx, Expr *, count);
    int64_t *values = NEW_ARRAY(p->ctx, int64_t, count);
    for (int i = 0; i < count; i++) totals[i] = p->is_spent[first + i] ? NULL : options[i].estimate.total;
    for (int sample = 0; sample < p->sample_count; sample++) {
        Sizes sizes = sizes_of(p, sample);
        if (options->exprs) expr_evaluate_all(options->exprs, count, totals, values, symbol_value, &sizes);
        for (int i = 0; i < count; i++) p->excess[(first + i) * p->sample_count + sample] = (float)larger(values[i], 1);
    }
}

static void estimate_all(Portfolio *p) {
    const Options *options = p->options;
    for (int first = 0, end = 0; first < options->count; first = end) {
        while (end < options->count && options->items[end].exprs == options->items[first].exprs) end++;
        estimate_run(p, first, end - first);
    }
    for (int sample = 0; sample < p->sample_count; sample++) {
        float best = INFINITY, *excess = p->excess + sample;
        for (ptrdiff_t i = 0; i < options->count; i++)
            if (!p->is_spent[i]) best = fminf(best, excess[i * p->sample_count]);
        for (ptrdiff_t i = 0; i < options->count; i++)
            excess[i * p->sample_count] = logf(excess[i * p->sample_count] / best);
    }
}

// ---- The choice

// One size that runs far below its best is worse than several that run a little below.
static double mean_loss(const Portfolio *p, const float *excess) {
    double sum = 0;
    for (int sample = 0; sample < p->sample_count; sample++) {
        double least = fminf(p->reached[sample], excess[sample]);
        sum += least * (1 + 8 * least);
    }
    return sum / p->sample_count;
}

static const float *excess_of(const Portfolio *p, const Option *option) {
    return p->excess + (option - p->options->items) * p->sample_count;
}

// The option that adds most to what has been reached, if any adds enough.
static int best_addition(const Portfolio *p, bool is_first, bool only_shortlisted) {
    int best = -1;
    double least = is_first ? INFINITY : mean_loss(p, p->reached) - LEAST_GAIN;
    for (int i = 0; i < p->options->count; i++) {
        if (p->is_spent[i] || (only_shortlisted && !p->is_shortlisted[i])) continue;
        double loss = mean_loss(p, excess_of(p, &p->options->items[i]));
        if (loss >= least) continue;
        least = loss;
        best = i;
    }
    return best;
}

static void reach(Portfolio *p, const Option *option) {
    for (int sample = 0; sample < p->sample_count; sample++)
        p->reached[sample] = fminf(p->reached[sample], excess_of(p, option)[sample]);
}

static void reach_nothing(Portfolio *p) {
    for (int sample = 0; sample < p->sample_count; sample++) p->reached[sample] = INFINITY;
}

// The first options to be taken are compromises, which later ones make needless. So each is chosen again given the
// rest.
static void draw_up_shortlist(Portfolio *p, int most) {
    int *members = NEW_ARRAY(p->ctx, int, most);
    for (int slot = 0; slot < most; slot++) members[slot] = -1;
    for (int step = 0; step < most * (most > 1 ? SHORTLIST_ROUNDS : 1); step++) {
        bool is_first = true;
        members[step % most] = -1;
        for (int slot = 0; slot < most; slot++) {
            if (members[slot] < 0) continue;
            reach(p, &p->options->items[members[slot]]);
            is_first = false;
        }
        members[step % most] = best_addition(p, is_first, false);
        reach_nothing(p);
    }
    for (int slot = 0; slot < most; slot++)
        if (members[slot] >= 0) p->is_shortlisted[members[slot]] = true;
}

Portfolio *portfolio_new(const Kernel *kernel, const Target *target, const Options *options, int most) {
    Context *ctx = kernel->ctx;
    int samples = options->count > FEW_OPTIONS ? SAMPLES : SAMPLES_FOR_FEW;
    Portfolio *p = NEW(ctx, Portfolio);
    *p = (Portfolio){.ctx = ctx,
                     .target = target,
                     .options = options,
                     .sample_count = samples,
                     .excess = NEW_ARRAY(ctx, float, options->count *samples),
                     .reached = NEW_ARRAY(ctx, float, samples),
                     .is_shortlisted = NEW_ARRAY(ctx, bool, options->count),
                     .is_spent = NEW_ARRAY(ctx, bool, options->count)};
    bool some_fit = false;
    FOR_EACH (option, *options) some_fit |= option->fits;
    for (int i = 0; i < options->count; i++) p->is_spent[i] = some_fit && !options->items[i].fits;
    list_symbols(p, kernel);
    draw_sizes(p, kernel);
    estimate_all(p);
    reach_nothing(p);
    draw_up_shortlist(p, most);
    return p;
}

// Others are offered only where one of the shortlist did not compile.
const Option *portfolio_offer(Portfolio *p) {
    int best = best_addition(p, !p->has_accepted, true);
    if (best < 0) best = best_addition(p, !p->has_accepted, false);
    if (best < 0) return NULL;
    p->is_spent[best] = true;
    return &p->options->items[best];
}

void portfolio_accept(Portfolio *p, const Option *option) {
    p->has_accepted = true;
    reach(p, option);
}

SizeSample portfolio_sample(const Portfolio *p) {
    const char **names = NEW_ARRAY(p->ctx, const char *, p->symbols.count);
    for (int i = 0; i < p->symbols.count; i++) names[i] = p->symbols.items[i].name;
    return (SizeSample){names, p->sizes, p->symbols.count, p->sample_count};
}
