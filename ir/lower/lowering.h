// Lowering: from tile statements, with every choice made, to what one thread does.
#ifndef TL_IR_LOWER_LOWERING_H
#define TL_IR_LOWER_LOWERING_H

#include "ir/plan/access.h"
#include "ir/plan/turns.h"

// A register tile in one thread. Its values are expressions, which cost nothing to pass on. Once a loop or a branch
// writes it, or a product adds to it, it also needs variables that can be overwritten.
typedef struct TileState {
    Expr **values;    // NULL if only the variables have them
    Expr **variables; // one for each word, or NULL
    bool variables_are_current;
    bool is_declared;
    bool may_be_in_flight; // a wgmma adds to it, so it can be read only where the barrier pass has waited
} TileState;

// A thread's place in a pipe.
typedef struct Cursor {
    Expr *puts, *takes; // these count through two rounds of the ring, and so hold the phase too
    Expr *unreleased;   // the stage that was taken last, if a wgmma may still read it; else -1
    Expr *stage;        // the one that is open
} Cursor;

typedef struct Shuffle {
    Expr *word, *lane, *result;
} Shuffle;

// The instructions from `start` up to `end` in `code` do nothing but read windows.
typedef struct WindowReads {
    const Code *code;
    int start, end;
} WindowReads;

// The last of the first `count` instructions of `outer` is a branch in which one thread runs `body`.
typedef struct IssuerBranch {
    Code *outer, *body;
    int count;
} IssuerBranch;

typedef struct Lowering {
    Build *build;
    Context *ctx;
    Exprs *x;
    Code *out;
    Span span;
    const Team *team;
    Expr **bindings; // by the number of a tile IR's VAR
    int binding_count;
    const Stmt *ahead;            // the open STMT_AHEAD, if it has an end
    TileState *tiles;             // by tensor
    VEC(const Tensor *) assigned; // the tiles whose values were set, in order
    Cursor *cursors;              // by pipe
    Expr **phases;                // by mbarrier, for those of one TMA load or of a team's tcgen05 products
    Expr **combination_phases;    // by the buffer of a combination that meets first
    Expr *has_seen_cluster;       // 1 once this thread has waited for the cluster to start; NULL if it need not
    const Stmt *put;              // the innermost that is open
    Code *warpgroups;             // holds the open branch of the roles that share one setmaxnreg
    Turn turn;                    // of the innermost open loop
    Expr *descriptor_base, *tensor_base;
    Expr *leads_pair;         // true or false, within a loop that is lowered once for each block of a pair
    IssuerBranch issuer;      // the latest
    bool scans_in_loop;       // a loop has a scan, and the kernel no product, whose loads would have rings
    bool is_early;            // a step of a program has yet to wait for the earlier ones
    bool keeps_order;         // arithmetic is computed where it is written, to overlap a wgmma
    bool *may_be_constant;    // by tile: something other than ldmatrix writes it. NULL until a product asks.
    VEC(Shuffle) shuffles;    // of the statement at hand
    WindowReads window_reads; // the latest
} Lowering;

#define OPERANDS(...) COUNT_OF(((Expr *[]){__VA_ARGS__})), ((Expr *[]){__VA_ARGS__})

// ---- emit.c
Instr *put_instr(Lowering *l, InstrKind kind, int count, Expr *const *operands);
Instr *put_ptx(Lowering *l, const char *text, int results, int count, Expr *const *operands);
void put_plain(Lowering *l, const char *text);
void put_move(Lowering *l, Expr *var, Expr *value);
Expr *put_snapshot(Lowering *l, Expr *value);        // a new VAR with its value now
Expr *new_counter(Lowering *l, int first, int last); // a VAR to overwrite, set to `first`
// These direct what follows into the new instruction's body, and return where it went before.
Code *open_if(Lowering *l, Expr *condition, bool uniform);
Code *open_for(Lowering *l, Expr *var, Expr *begin, Expr *end, Expr *step, Expr *is_left); // is_left may be NULL
Code *open_count(Lowering *l, Expr *count, Expr **var);
Code *open_leader(Lowering *l); // one thread of the team's first warp, always the same one
void open_else(Lowering *l, Code *outer);
void put_barrier(Lowering *l);
void put_commit(Lowering *l, Channel channel);
// Until at most `pending` groups are in flight. A TMA store counts as done once it has read, unless it must land.
void put_wait(Lowering *l, Channel channel, int pending, bool stores_land);
void add_placeholders(Text *text, const char *letter, int first, int count, bool in_braces);
Expr *with_constant(Lowering *l, ExprOp op, Expr *word, uint32_t constant); // op(word, constant), on u32
Expr *any_byte_is_negative(Lowering *l, Expr *word);                        // in any lane of the warp
Expr *is_zero(Lowering *l, Expr *index);
void bind_var(Lowering *l, Expr *var, Expr *value);
Expr *bound(Lowering *l, Expr *expr);               // with its VARs replaced by what they are bound to
Expr *stage_start(Lowering *l, const Tensor *tile); // the address of the stage that a statement means

// ---- registers.c
// A word is a register: a u32 that packs a narrow type, or else one value.
int values_per_word(Type type);
Type word_type(Type type);
Expr *word_of(Lowering *l, Expr *const *values, int count); // from the first of `count` values
Expr *value_in_word(Lowering *l, Type type, Expr *word, int field);
Expr **words_of(Lowering *l, const Tensor *tile);
Expr **read_tile(Lowering *l, const Tensor *tile);
Expr **copy_of_values(Lowering *l, const Tensor *tile); // the same, in an array that the caller may change
Expr *kept_shallow(Lowering *l, Expr *value);           // a snapshot of it, if it is very deep
void write_tile(Lowering *l, Tensor *tile, Expr **values);
// For an instruction that overwrites the tile's words in place. With `keeps_values` they first get its present values.
Expr **variables_to_update(Lowering *l, Tensor *tile, bool keeps_values);
// The tiles from outside a loop or a branch that it writes, and that must therefore be in variables round it.
Tensors carried_by(Lowering *l, const Stmt *stmt);
void move_to_variables(Lowering *l, const Tensors *tiles);
void forget_values_since(Lowering *l, int assigned); // at the end of a scope, outside which they mean nothing
// Evaluates expressions over a tile's COORDs and ELEMENTs at the values of a share.
typedef struct Evaluator {
    Lowering *l;
    const Share *share;
    ExprList elements;
    VEC(Expr **) columns; // for each element, by value
    int value;
    bool has_coords;
    Expr *coords[MAX_RANK];
} Evaluator;
Evaluator evaluator_for(Lowering *l, const Share *share, ExprList elements);
Expr *evaluate_at(Evaluator *e, Expr *expr, int value);
void lower_map(Lowering *l, const Stmt *stmt);

// ---- exchange.c
// The value that another lane has. `lane` is that one, or as a constant u32 the bits in which it differs from this, or
// as a constant s32 how far past this it is.
Expr *shuffle(Lowering *l, Expr *value, Expr *lane);
Expr *lanes_with(Lowering *l, Expr *bit); // all ones in the lanes that have this bit, and else 0
Expr *hidden_ones(Lowering *l);           // a word of ones whose value ptxas does not know

// ---- reduction.c
Expr **item_at(Lowering *l, int size, Expr **const *tiles, int value); // that value of each of `size` tiles
void lower_reduction(Lowering *l, const Stmt *stmt);
void lower_scan(Lowering *l, const Stmt *stmt);

// ---- power.c
void lower_scaled_power(Evaluator *e, Expr *power, Expr **values);

// ---- memory.c
// Whether nothing writes a global tensor while the kernel runs, not even the steps before it, which may overlap it.
bool stays_unwritten(const Build *build, const Tensor *tensor);
// A view's addressing, with the statement's variables and stage filled in.
typedef struct Side {
    Evaluator evaluator;
    const Tensor *tensor;
    Type type;
    Expr *address, *bit, *mask, *fill;
} Side;
Side side_of(Lowering *l, const Addressing *at, const Share *share);
const char *side_space(const Side *side);
char side_letter(const Side *side);
Expr *cache_policy(Lowering *l, const View *view); // NULL for the usual one
void load_values(Lowering *l, Side *side, const Access *access, int count, Expr **values);
void lower_copy(Lowering *l, const Stmt *stmt);

// ---- window.c
// `start` is where the instructions that the copy has just put begin.
void note_window_reads(Lowering *l, const Stmt *copy, int start);
void mix_reads_with_writes(Lowering *l, const Stmt *copy, int start);
void compute_before_barrier(Lowering *l, const Stmt *stmt);

// ---- microscale.c
// The words in which a thread has one operand's scales, for a step of a block-scaled mma.sync.
typedef struct Scales {
    Expr **words;
    int columns, first;  // of a row, and the first that this step uses
    int count;           // that one instruction uses
    int repeats_in_quad; // how many repeats along the rows the threads of a quad deal out among them
} Scales;
typedef struct ScalePlace {
    Expr *word;
    int byte, thread; // the instruction's selectors
} ScalePlace;
// Signs that the instruction does not take go into the `fragments` of A and B.
void take_scales(Lowering *l, const Stmt *product, const int *repeats, Expr **const *fragments, Scales *scales);
ScalePlace place_of_scales(const Scales *scales, int row_repeat, int k_repeat);
Expr **words_of_padded_nibbles(Lowering *l, const Tensor *tile, int words_in_atom);

// ---- product.c
void lower_product(Lowering *l, const Stmt *stmt);
unsigned descriptor_high_word(const struct Descriptors *d);
Expr *descriptor_low_word(Lowering *l, const Tensor *tile, const struct Descriptors *d); // in the COORDs of its offset
void finish_f64_products(Lowering *l, const Stmt *loop, const Tensors *carried);         // at the end of an iteration

// ---- atomic.c
const char *operation_name(ExprOp op); // as atom, red and redux spell it
// The `red` that does one access of an update, from so many words. The address is the last operand.
const char *update_text(Lowering *l, const Access *access, int words);
void lower_atomic(Lowering *l, const Stmt *stmt);
void lower_arrival(Lowering *l, const Stmt *stmt); // one that counts

// ---- Each of these has a file of its own.
void lower_bulk_copy(Lowering *l, const struct TmaPlan *plan);
void lower_move(Lowering *l, const Stmt *stmt);
void lower_sorting(Lowering *l, const Stmt *stmt);
void lower_tcgen05(Lowering *l, const Stmt *product);
void lower_ordered_access(Lowering *l, const Stmt *stmt); // an arrival that is no count
void lower_print(Lowering *l, const Stmt *print);

// ---- tensor_memory.c
const char *tcgen05_opcode(Lowering *l, const char *operation);
Expr *leads_pair(Lowering *l);  // true if blocks are not paired
Code *open_issuer(Lowering *l); // the leader, which in a pair is the first block's
void start_tensor_memory(Lowering *l);
void free_tensor_memory(Lowering *l);
// A team that uses tensor memory needs these round each barrier, arrival and wait.
void fence_before_sync(Lowering *l);
void fence_after_sync(Lowering *l);
Expr *tensor_memory_address(Lowering *l, const Tensor *tile, Expr *row, Expr *column);
// One arrival, once the team's products are complete: in this block, or in those of a mask if that is not NULL.
void commit_products(Lowering *l, Expr *mbarrier, Expr *blocks);
void await_products(Lowering *l);
bool touches_tensor_memory(Lowering *l, const Stmt *map);
void lower_map_in_pieces(Lowering *l, const Stmt *stmt);

// ---- combination.c
void start_combinations(Lowering *l); // before start_mbarriers
void await_cluster_start(Lowering *l);
void lower_combination(Lowering *l, const Stmt *stmt);

// ---- turns.c
void start_turns(Lowering *l, const Stmt *role);
void finish_turns(Lowering *l, const Stmt *role);
void take_turn(Lowering *l);
void pass_turn(Lowering *l);

// ---- pipe.c
bool has_multicasts(const Kernel *kernel);
void init_mbarrier(Lowering *l, Expr *mbarrier, int arrivals);
void start_mbarriers(Lowering *l);
void finish_mbarriers(Lowering *l);
Expr *mbarrier_address(Lowering *l, int first, Expr *number);
void wait_for_phase(Lowering *l, Expr *mbarrier, Expr *parity);
void release_last_stage(Lowering *l, const Pipe *pipe);
void lower_put(Lowering *l, const Stmt *put);
void await_last_puts(Lowering *l);
void lower_take(Lowering *l, const Stmt *take);
void lower_skip(Lowering *l, const Stmt *skip);

// ---- lower.c
void lower_block(Lowering *l, const Block *block);
void lower_sync(Lowering *l, const Sync *sync);

#endif
