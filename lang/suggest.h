// "Did you mean": finds the known name that a misspelt one is closest to.
//
//     Suggestion suggestion = {.wanted = name};
//     suggest_consider(&suggestion, candidate); // for each name in scope
//     fail(ctx, "unknown name '%s'%s", name, suggest_hint(ctx, &suggestion));
#ifndef TL_LANG_SUGGEST_H
#define TL_LANG_SUGGEST_H

#include "lang/context.h"
#include "lang/map.h"

typedef struct Suggestion {
    const char *wanted;
    const char *best; // NULL while nothing is close enough
    int distance;
} Suggestion;

void suggest_consider(Suggestion *suggestion, const char *candidate);
void suggest_consider_keys(Suggestion *suggestion, const Map *map);
const char *suggest_hint(Context *ctx, const Suggestion *suggestion); // "; did you mean 'x'?" or ""

#endif
