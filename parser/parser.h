// Text to syntax tree. Both functions report every syntax error they can find, and then unwind.
#ifndef TL_PARSER_PARSER_H
#define TL_PARSER_PARSER_H

#include "lang/ast.h"

SyntaxTree *parse_file(Context *ctx, const Source *source);
AstExpr *parse_expression(Context *ctx, const Source *source);

#endif
