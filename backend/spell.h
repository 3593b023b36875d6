// Spells an entry's lines as PTX text.
#ifndef TL_BACKEND_SPELL_H
#define TL_BACKEND_SPELL_H

#include "backend/statements.h"

typedef VEC(const Source *) SourceFiles; // number N of a `.loc` is item N - 1

// From the opening brace to the closing one. Adds the files that its lines come from.
void spell_body(Text *text, const Body *body, SourceFiles *files);

// Quoted, with `escape` (a format for one byte) in place of whatever is not plain printable ASCII.
void spell_string(Text *text, const char *string, const char *escape);

#endif
