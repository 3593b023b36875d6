// Prints the thread IR, one instruction a line, with its operands after a bar.
#include "ir/thread/dump.h"

static void put_operands(Text *text, const Instr *instr) {
    for (int i = 0; i < instr->operand_count; i++) {
        text_put(text, i == 0 ? " | " : i == instr->result_count ? " <- " : ", ");
        expr_print(text, instr->operands[i]);
    }
}

static void put_format(Text *text, const char *string) {
    for (const char *at = string; *at; at++)
        if (*at == '\n')
            text_put(text, "\\n");
        else
            text_append(text, at, 1);
}

static void dump_code(Text *text, const Code *code, int indent) {
    static const char *const words[] = {[INSTR_PTX] = "",         [INSTR_MOVE] = "move", [INSTR_KEEP] = "keep",
                                        [INSTR_PRINT] = "print ", [INSTR_IF] = "if",     [INSTR_FOR] = "for"};
    FOR_EACH (at, *code) {
        const Instr *instr = *at;
        text_printf(text, "%*s%s", indent, "", words[instr->kind]);
        if (instr->text) put_format(text, instr->text);
        put_operands(text, instr);
        if (instr->guard) {
            text_put(text, instr->kind != INSTR_IF ? " when " : instr->uniform ? " uniform " : " ");
            expr_print(text, instr->guard);
        }
        text_put(text, "\n");
        dump_code(text, &instr->body, indent + 4);
        if (instr->otherwise.count) text_printf(text, "%*selse\n", indent, "");
        dump_code(text, &instr->otherwise, indent + 4);
    }
}

void dump_variant(Text *text, const Variant *variant) {
    text_printf(text, "variant %s shared(%lld) registers(%d) when ", variant->name, (long long)variant->shared_bytes,
                variant->registers);
    expr_print(text, variant->when);
    text_put(text, "\n");
    for (int i = 0; i < variant->maps.count; i++)
        text_printf(text, "    map %d of %s\n", i, variant->maps.items[i].tensor);
    dump_code(text, &variant->code, 4);
}
