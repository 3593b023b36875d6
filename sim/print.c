// vprintf, the one function that a kernel can call. Its arguments lie in a buffer, each aligned to its own size.
#include "sim/memory.h"

#include <string.h>

enum { MAX_TEXT = 4096, MAX_SPECIFIER = 16, MAX_WIDTH_DIGITS = 3 };

typedef struct Printer {
    Machine *machine;
    Failure output;
    uint64_t next_argument;
    uint64_t argument_count;
} Printer;

static void read_text(Machine *machine, uint64_t address, char text[MAX_TEXT]) {
    for (int i = 0; i < MAX_TEXT; i++) {
        text[i] = (char)*sim_locate(machine, SPACE_GENERIC, address + (uint64_t)i, 1, 1, false).bytes;
        if (!text[i]) return;
    }
    sim_fault(machine, "a printed text has at most %d bytes", MAX_TEXT - 1);
}

static uint64_t next_argument(Printer *printer, uint32_t size) {
    uint64_t address = (printer->next_argument + size - 1) / size * size, value = 0;
    memcpy(&value, sim_locate(printer->machine, SPACE_GENERIC, address, size, size, false).bytes, size);
    printer->next_argument = address + size;
    printer->argument_count++;
    return value;
}

static const char *skip_digits(const char *at) {
    size_t count = strspn(at, "0123456789");
    return at + (count < MAX_WIDTH_DIGITS ? count : MAX_WIDTH_DIGITS);
}

// Prints the conversion that starts at a `%`, and returns what follows it.
static const char *print_conversion(Printer *printer, const char *start) {
    const char *at = skip_digits(start + 1 + strspn(start + 1, "-+ #0"));
    if (*at == '.') at = skip_digits(at + 1);
    size_t length = (size_t)(at - start), longs = strspn(at, "l");
    char kind = at[longs], specifier[MAX_SPECIFIER + sizeof "lld"] = {0};
    if (!kind || !strchr("cdiouxXeEfFgGaAs", kind) || length > MAX_SPECIFIER)
        sim_fault(printer->machine, "the format has a conversion that the simulator does not know");
    memcpy(specifier, start, length);
    bool is_wide = longs && strchr("diouxX", kind);
    if (is_wide) specifier[length++] = 'l', specifier[length++] = 'l';
    specifier[length] = kind;
    if (kind == 's') {
        char text[MAX_TEXT];
        read_text(printer->machine, next_argument(printer, 8), text);
        sim_say(&printer->output, specifier, text);
    } else if (strchr("eEfFgGaA", kind)) {
        double value;
        memcpy(&value, &(uint64_t){next_argument(printer, 8)}, sizeof value);
        sim_say(&printer->output, specifier, value);
    } else if (is_wide) {
        sim_say(&printer->output, specifier, (long long)next_argument(printer, 8));
    } else {
        sim_say(&printer->output, specifier, (int)next_argument(printer, 4));
    }
    return at + longs + 1;
}

void sim_print(Machine *machine) {
    const Slot *arguments = sim_vector(machine, 1, 2);
    Row counts = {0};
    for (uint32_t rest = machine->lanes; sim_next_lane(machine, &rest);) {
        char format[MAX_TEXT], text[MAX_TEXT] = "";
        Printer printer = {
            machine, {.message = text, .size = sizeof text}, sim_row(machine, arguments[1])[machine->lane], 0};
        read_text(machine, sim_row(machine, arguments[0])[machine->lane], format);
        for (const char *at = format; *at;) {
            if (at[0] == '%' && at[1] != '%') {
                at = print_conversion(&printer, at);
            } else {
                sim_say(&printer.output, "%c", *at);
                at += *at == '%' ? 2 : 1;
            }
        }
        if (printer.output.length >= sizeof text)
            sim_fault(machine, "a printed text has at most %d bytes", MAX_TEXT - 1);
        if (machine->launch->on_print) machine->launch->on_print(machine->launch->user, text);
        counts[machine->lane] = printer.argument_count;
    }
    sim_set_result(machine, counts);
}
