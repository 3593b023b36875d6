#include "cli/tlc_fields.h"

#include <fnmatch.h>
#include <string.h>

enum { SPELLING_BYTES = 4096 }; // for the loader's longest name, with an underscore for each other field

// Patterns for the keywords of C and C++, and for the types and macros of tl.h and of the usual standard headers.
static const char reserved[] =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char*_t class co_await co_return"
    " co_yield compl complex concept const const_cast consteval constexpr constinit continue contract_assert decltype"
    " default defined delete do double dynamic_cast else enum explicit export extern false float for friend goto if"
    " imaginary inline int long mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual"
    " union unsigned using virtual void volatile wchar_t while xor xor_eq"
    " int[0-9]*_t uint[0-9]*_t INT*_MIN INT*_MAX UINT*_MAX SIZE_MAX TL_H TL_VERSION"
    " BUFSIZ EOF errno HUGE_VAL I i386 INFINITY linux M_E M_PI NAN NULL RAND_MAX stderr stdin stdout unix";

static bool is_reserved(const char *spelling) {
    char patterns[sizeof reserved], *rest = memcpy(patterns, reserved, sizeof reserved);
    for (const char *pattern; (pattern = strsep(&rest, " "));)
        if (!fnmatch(pattern, spelling, 0)) return true;
    return false;
}

// "A.stride0" becomes A_stride0. Compilers have keywords of their own such as __int128 and _Bool, which no suffix is
// sure to avoid, so names of that form get a prefix.
static const char *spell(const Field *field, char spelling[SPELLING_BYTES]) {
    bool is_compilers = !fnmatch("__*", field->name, 0) || !fnmatch("_[A-Z][a-z]*", field->name, 0);
    int length = snprintf(spelling, SPELLING_BYTES, "%s%s", is_compilers ? "arg" : "", field->name);
    for (char *dot = spelling; (dot = strchr(dot, '.'));) *dot = '_';
    memset(spelling + length, '_', (size_t)field->underscores);
    spelling[length + field->underscores] = '\0';
    return spelling;
}

static bool keeps_its_name(const Field *field) {
    char spelling[SPELLING_BYTES];
    return !strcmp(spell(field, spelling), field->name) && !is_reserved(spelling);
}

// Fields that keep their names come first, and then the others in order.
static bool is_taken(const Fields *fields, const Field *field, const char *spelling) {
    char others[SPELLING_BYTES];
    for (const Field *other = fields->items; other != fields->items + fields->count; other++)
        if (other != field && !strcmp(spell(other, others), spelling) && (other < field || keeps_its_name(other)))
            return true;
    return false;
}

void fields_settle(Fields *fields) {
    char spelling[SPELLING_BYTES];
    for (Field *field = fields->items; field != fields->items + fields->count; field++) {
        if (keeps_its_name(field)) continue;
        while (is_reserved(spell(field, spelling)) || is_taken(fields, field, spelling)) field->underscores++;
    }
}

void print_field(FILE *file, const Fields *fields, const char *before, const char *name, const char *after) {
    char spelling[SPELLING_BYTES];
    for (const Field *field = fields->items; field != fields->items + fields->count; field++)
        if (!strcmp(field->name, name)) fprintf(file, "%s%s%s", before, spell(field, spelling), after);
}
