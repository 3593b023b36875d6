// One check while it runs. A failure is a diagnostic in its context, and unwinds.
#ifndef TL_API_CHECK_CHECK_H
#define TL_API_CHECK_CHECK_H

#include "api/check.h"
#include "api/check/formula.h"

typedef struct Setting {
    Name name;
    const AstExpr *value;
} Setting;

// An element of an output, by its row-major number, and what it should be.
typedef struct Sample {
    int64_t number;
    Number expected;
} Sample;

// One of the kernel's parameters.
typedef struct Slot {
    const TlParameter *parameter;
    Array array;          // a scalar's argument, or a tensor as the kernel finds it: laid out as tl_infer has it
    Array result;         // of an output, laid out likewise
    const AstStmt *range; // `X in low..high`
    Number low, high;     // of that range
    const Node *initial;  // an input's formula
    const Node *expected; // an output's
    Span expected_span;
    const double *tolerance; // absolute and relative, if stated
    Sample *samples;         // from malloc
    int64_t sample_count, sample_capacity;
    bool is_sampled;   // the samples leave some elements out
    TlArgument placed; // where the current run has it: in `buffer`, between guard bands
    uint8_t *buffer;
    size_t buffer_bytes;
} Slot;

typedef struct Check {
    Context *ctx;
    const CheckRequest *request;
    const Decl *declaration;
    Formulas formulas;
    VEC(Setting) settings; // those that are not consts
    TlKernel *kernel;
    Slot slots[TL_MAX_PARAMETERS];
    int slot_count;
    VEC(Slot *) initialised; // the inputs that have a formula, in its order
    bool aligned_only;
    const char *run; // how the tensors lie in the current run, for messages
    uint64_t integer_poison;
    int percent_used;      // of its tolerance, by the worst element so far
    TlError *kernel_error; // from the compiler or the simulator, whose messages give their own places
} Check;

static inline bool slot_is_tensor(const Slot *slot) {
    return slot->parameter->role <= TL_INOUT;
}
static inline bool slot_is_output(const Slot *slot) {
    return slot->parameter->role == TL_OUT || slot->parameter->role == TL_INOUT;
}

// ---- api/check/statements.c
void read_settings(Check *check); // sets up the slots
void read_statements(Check *check);
void require_success(Check *check, TlError *error);

// ---- api/check/inputs.c
uint64_t random_bits(uint64_t *state);
void fill_with_bits(TlType type, void *data, size_t bytes, uint64_t bits); // `bytes` is a multiple of 8
void allocate_arrays(Check *check);
void make_inputs(Check *check, bool whole_numbers);

// ---- api/check/launch.c
enum { ALL_ALIGNED = -1, ALL_ODD = -2 };
// Leaves each output in its slot's result. `odd` is one of the above, or the one slot whose tensor is odd.
void launch_guarded(Check *check, int odd);
uint64_t output_poison(const Check *check, TlType type);

// ---- api/check/compare.c
void choose_samples(Check *check, Slot *slot);
void compare_result(Check *check, const Slot *slot);

#endif
