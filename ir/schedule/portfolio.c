// Nothing is known of the sizes that a kernel will get, so they are drawn evenly on a logarithmic scale. Options are
// then taken greedily, each for how much nearer it brings those sizes to their best.
//
// Each variant that a program meets must be assembled. But a program seldom varies the length of its result's rows, so
// there can be more variants as long as each range of that length uses only a few of them.
#include "ir/schedule/portfolio.h"

#include <math.h>
#include <string.h>

enum { SAMPLES = 256, SAMPLES_FOR_FEW = 32, FEW_OPTIONS = 16, TRIES_FOR_SAMPLE = 64, SHORTLIST_ROUNDS = 3 };
enum { MOST_IN_USE = 12, MOST_IN_ALL = 24, RANGES = 4, ALL_RANGES = -1 };
enum { MANY_OPTIONS = 128, SCREENING_SAMPLES = 64, BATCH_SAMPLES = 32, LANES = 4 };
static const float NEAR_BEST = 0.04F;
enum { LEAST_BYTES_LOG = 17, MOST_BYTES_LOG = 32 };
static const double LEAST_GAIN = 0.0005; // in the mean of the logarithms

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
    bool *is_on_offer;    // by option: it has not been offered yet, and it fits unless none does
    bool *is_shortlisted; // by option
    bool *is_accepted;    // likewise
    int accepted_count, most;
    int row_symbol;        // the length of the result's rows, or -1
    bool *is_used[RANGES]; // by option, in each range of that length; NULL until it is asked for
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
            // What comes before a matrix counts batches or heads, of which there are seldom many.
            bool is_batch = !takes_any && mode < tensor->rank - 2;
            add_symbols(p, kernel->exprs, tensor->extents[mode], is_row ? least_row : 0,
                        is_row     ? most_row
                        : is_batch ? 6
                                   : most_rows);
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

// Unlike fminf, this is inlined and vectorised.
static float lesser(float a, float b) {
    return a < b ? a : b;
}

typedef struct Batch {
    const Portfolio *portfolio;
    int first_sample;
    int64_t *columns; // by symbol, then sm_count and any other, and then by sample
} Batch;

static int64_t size_at(const Portfolio *p, int sample, Expr *leaf) {
    Sizes sizes = sizes_of(p, sample);
    return symbol_value(&sizes, leaf);
}

static const int64_t *symbol_values(void *user, Expr *leaf) {
    const Batch *batch = user;
    const Portfolio *p = batch->portfolio;
    int symbol = find_symbol(p, leaf->name);
    ptrdiff_t column = symbol >= 0 ? symbol : p->symbols.count + !strcmp(leaf->name, "sm_count");
    int64_t *values = batch->columns + column * BATCH_SAMPLES;
    if (!values[0])
        for (int i = 0; i < BATCH_SAMPLES; i++) values[i] = size_at(p, batch->first_sample + i, leaf);
    return values;
}

// Options that share a table of expressions are adjacent, and share most of their formulas.
static void estimate_batch(Portfolio *p, Sweep *sweep, Batch *batch, int first_sample) {
    *batch = (Batch){p, first_sample, NEW_ARRAY(p->ctx, int64_t, (p->symbols.count + 2) * BATCH_SAMPLES)};
    const Exprs *table = NULL;
    for (ptrdiff_t i = 0; i < p->options->count; i++) {
        const Option *option = &p->options->items[i];
        if (!p->is_on_offer[i]) continue;
        if (option->exprs && option->exprs != table) sweep_start(sweep, option->exprs);
        table = option->exprs;
        const int64_t *times = option->estimate.total ? sweep_values(sweep, option->estimate.total) : NULL;
        float *excess = p->excess + i * p->sample_count + first_sample;
        for (int sample = 0; sample < BATCH_SAMPLES; sample++)
            excess[sample] = times ? (float)larger(times[sample], 1) : 1;
    }
}

static void estimate_samples(Portfolio *p, int first_sample, int end_sample) {
    const Options *options = p->options;
    Batch batch;
    Sweep *sweep = sweep_new(p->ctx, BATCH_SAMPLES, symbol_values, &batch);
    for (int first = first_sample; first < end_sample; first += BATCH_SAMPLES) estimate_batch(p, sweep, &batch, first);
    for (int sample = first_sample; sample < end_sample; sample++) {
        float best = INFINITY, *excess = p->excess + sample;
        for (ptrdiff_t i = 0; i < options->count; i++)
            if (p->is_on_offer[i]) best = lesser(best, excess[i * p->sample_count]);
        for (ptrdiff_t i = 0; i < options->count; i++)
            if (p->is_on_offer[i]) excess[i * p->sample_count] = logf(excess[i * p->sample_count] / best);
    }
}

// Of many options, those that come near the best at none of the first sizes are not weighed further.
static void estimate_all(Portfolio *p) {
    int screened = p->options->count > MANY_OPTIONS ? SCREENING_SAMPLES : 0;
    estimate_samples(p, 0, screened);
    for (int i = 0; screened && i < p->options->count; i++) {
        float least = INFINITY;
        for (int sample = 0; sample < screened; sample++)
            least = lesser(least, p->excess[i * p->sample_count + sample]);
        p->is_on_offer[i] &= least < NEAR_BEST;
    }
    estimate_samples(p, screened, p->sample_count);
}

// ---- The choice

// One size that runs far below its best is worse than several that run a little below.
static double mean_loss(const Portfolio *p, const float *excess) {
    float sums[LANES] = {0};
    for (int sample = 0; sample < p->sample_count; sample += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            float least = lesser(p->reached[sample + lane], excess[sample + lane]);
            sums[lane] += least * (1 + 8 * least);
        }
    return (double)(sums[0] + sums[1] + sums[2] + sums[3]) / p->sample_count;
}

static const float *excess_of(const Portfolio *p, ptrdiff_t option) {
    return p->excess + option * p->sample_count;
}

// The one among these options that adds most to what has been reached, or -1 if none adds enough.
static int best_addition(const Portfolio *p, const bool *among, bool is_first) {
    int best = -1;
    double least = is_first ? INFINITY : mean_loss(p, p->reached) - LEAST_GAIN;
    for (int i = 0; i < p->options->count; i++) {
        if (!among[i]) continue;
        double loss = mean_loss(p, excess_of(p, i));
        if (loss >= least) continue;
        least = loss;
        best = i;
    }
    return best;
}

static void reach(Portfolio *p, int option) {
    for (int sample = 0; sample < p->sample_count; sample++)
        p->reached[sample] = lesser(p->reached[sample], excess_of(p, option)[sample]);
}

static int64_t range_start(const Portfolio *p, int range) {
    const Symbol *symbol = &p->symbols.items[p->row_symbol];
    return llround(exp2(symbol->least_log + (symbol->most_log - symbol->least_log) * range / RANGES));
}

static int range_of(const Portfolio *p, int sample) {
    int range = RANGES - 1;
    while (range > 0 && sizes_of(p, sample).values[p->row_symbol] < range_start(p, range)) range--;
    return range;
}

// The sizes outside the range count as met already.
static void reach_nothing(Portfolio *p, int range) {
    for (int sample = 0; sample < p->sample_count; sample++)
        p->reached[sample] = range == ALL_RANGES || range_of(p, sample) == range ? INFINITY : 0;
}

// The first options to be taken are compromises, which later ones make needless. So each is chosen again given the
// rest.
static bool *best_few(Portfolio *p, const bool *among, int most, int range) {
    int *members = NEW_ARRAY(p->ctx, int, most);
    for (int slot = 0; slot < most; slot++) members[slot] = -1;
    for (int step = 0; step < most * (most > 1 ? SHORTLIST_ROUNDS : 1); step++) {
        bool is_first = true;
        members[step % most] = -1;
        reach_nothing(p, range);
        for (int slot = 0; slot < most; slot++) {
            if (members[slot] >= 0) reach(p, members[slot]);
            is_first &= members[slot] < 0;
        }
        members[step % most] = best_addition(p, among, is_first);
    }
    bool *is_member = NEW_ARRAY(p->ctx, bool, p->options->count);
    for (int slot = 0; slot < most; slot++)
        if (members[slot] >= 0) is_member[members[slot]] = true;
    return is_member;
}

static int find_row_symbol(const Portfolio *p, const Kernel *kernel) {
    FOR_EACH (parameter, kernel->parameters) {
        const Tensor *tensor = parameter->tensor;
        if (!tensor || tensor->role == ROLE_IN || tensor->rank < 2) continue;
        const Expr *length = tensor->extents[tensor->rank - 1];
        return length->op == EXPR_SYMBOL ? find_symbol(p, length->name) : -1;
    }
    return -1;
}

Portfolio *portfolio_new(const Kernel *kernel, const Target *target, const Options *options, bool wants_one) {
    Context *ctx = kernel->ctx;
    int samples = options->count > FEW_OPTIONS ? SAMPLES : SAMPLES_FOR_FEW;
    Portfolio *p = NEW(ctx, Portfolio);
    *p = (Portfolio){.ctx = ctx,
                     .target = target,
                     .options = options,
                     .sample_count = samples,
                     .excess = NEW_ARRAY(ctx, float, options->count *samples),
                     .reached = NEW_ARRAY(ctx, float, samples),
                     .is_on_offer = NEW_ARRAY(ctx, bool, options->count),
                     .is_accepted = NEW_ARRAY(ctx, bool, options->count)};
    bool some_fit = false;
    FOR_EACH (option, *options) some_fit |= option->fits;
    for (int i = 0; i < options->count; i++) p->is_on_offer[i] = !some_fit || options->items[i].fits;
    list_symbols(p, kernel);
    draw_sizes(p, kernel);
    estimate_all(p);
    p->row_symbol = find_row_symbol(p, kernel);
    p->most = wants_one ? 1 : p->row_symbol < 0 ? MOST_IN_USE : MOST_IN_ALL;
    p->is_shortlisted = best_few(p, p->is_on_offer, p->most, ALL_RANGES);
    reach_nothing(p, ALL_RANGES);
    return p;
}

// Others are offered only where one of the shortlist did not compile.
const Option *portfolio_offer(Portfolio *p) {
    if (p->accepted_count == p->most) return NULL;
    int best = best_addition(p, p->is_shortlisted, !p->accepted_count);
    if (best < 0) best = best_addition(p, p->is_on_offer, !p->accepted_count);
    if (best < 0) return NULL;
    p->is_on_offer[best] = p->is_shortlisted[best] = false;
    return &p->options->items[best];
}

void portfolio_accept(Portfolio *p, const Option *option) {
    int index = (int)(option - p->options->items);
    p->accepted_count++;
    p->is_accepted[index] = true;
    reach(p, index);
}

Expr *portfolio_use(Portfolio *p, const Option *option) {
    Exprs *x = option->exprs;
    Expr *one = expr_int(x, 1), *use = expr_int(x, 0);
    if (p->accepted_count <= MOST_IN_USE) return one;
    Expr *length = expr_symbol(x, TYPE_S64, p->symbols.items[p->row_symbol].name, 0, INT64_MAX, 1);
    for (int range = 0, before = 0; range < RANGES; range++) {
        if (!p->is_used[range]) p->is_used[range] = best_few(p, p->is_accepted, MOST_IN_USE, range);
        int here = p->is_used[range][option - p->options->items];
        Expr *is_reached = range ? expr_binary(x, EXPR_MIN, expr_div(x, length, range_start(p, range)), one) : one;
        use = expr_add_scaled(x, use, is_reached, here - before);
        before = here;
    }
    return use;
}

SizeSample portfolio_sample(const Portfolio *p) {
    const char **names = NEW_ARRAY(p->ctx, const char *, p->symbols.count);
    for (int i = 0; i < p->symbols.count; i++) names[i] = p->symbols.items[i].name;
    return (SizeSample){names, p->sizes, p->symbols.count, p->sample_count};
}
