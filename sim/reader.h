// What the two halves of the PTX reader share: declarations.c reads all but the instructions, and statements.c those.
#ifndef TL_SIM_READER_H
#define TL_SIM_READER_H

#include "sim/program.h"
#include "sim/scanner.h"

typedef enum SymbolKind {
    SYMBOL_REGISTER,
    SYMBOL_REGISTER_RANGE, // the value is how many
    SYMBOL_CALL_PARAMETER, // kept in a register
    SYMBOL_ADDRESS,
    SYMBOL_SHARED,
    SYMBOL_LABEL,
} SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    uint64_t value;
    bool is_predicate;
    Slot slot; // SINK_SLOT until the first use
} Symbol;

typedef struct Scope {
    const struct Scope *outer;
    int depth;
} Scope;

typedef struct LabelUse {
    PtxToken name;
    const Scope *scope;
    Operand *operand;
} LabelUse;

typedef struct Reader {
    Failure failure;
    Scanner scanner;
    SimModule *module;
    Pool scratch;
    Table symbols;   // by scope and name
    Table forms;     // by mnemonic
    Table constants; // of this entry, by value
    const Scope *scope;
    Entry *entry;
    LabelUse *label_uses;
    uint32_t label_use_count;
    Location location;
} Reader;

Symbol *sim_declare(Reader *reader, const PtxToken *name, SymbolKind kind, uint64_t value);
void sim_begin_statements(Reader *reader);
void sim_read_statement(Reader *reader);
void sim_end_statements(Reader *reader);

#endif
