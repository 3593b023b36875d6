// Closeness is edit distance, where swapping two neighbours is one edit and a change of case is half of one.
#include "lang/suggest.h"

#include "lang/text.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 64, CASE_COST = 1, EDIT_COST = 2 };

static int smaller(int a, int b) {
    return a < b ? a : b;
}

static int replacement_cost(char a, char b) {
    if (a == b) return 0;
    return tolower((unsigned char)a) == tolower((unsigned char)b) ? CASE_COST : EDIT_COST;
}

static int distance_between(const char *a, int a_length, const char *b, int b_length) {
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};
    for (int i = 0; i <= a_length; i++) cost[i][0] = i * EDIT_COST;
    for (int j = 0; j <= b_length; j++) cost[0][j] = j * EDIT_COST;
    for (int i = 1; i <= a_length; i++)
        for (int j = 1; j <= b_length; j++) {
            int best = smaller(cost[i - 1][j], cost[i][j - 1]) + EDIT_COST;
            best = smaller(best, cost[i - 1][j - 1] + replacement_cost(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + EDIT_COST);
            cost[i][j] = best;
        }
    return cost[a_length][b_length];
}

void suggest_consider(Suggestion *suggestion, const char *candidate) {
    size_t wanted_length = strlen(suggestion->wanted), length = strlen(candidate);
    if (wanted_length > LONGEST_NAME || length > LONGEST_NAME) return;
    int distance = distance_between(suggestion->wanted, (int)wanted_length, candidate, (int)length);
    int allowed = wanted_length == 1 ? CASE_COST : EDIT_COST * (((int)wanted_length + 2) / 3);
    if (distance == 0 || distance > allowed) return;
    // Ties go by spelling, so that the answer does not depend on the order of the candidates.
    if (suggestion->best && (distance > suggestion->distance ||
                             (distance == suggestion->distance && strcmp(candidate, suggestion->best) > 0)))
        return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}

void suggest_consider_keys(Suggestion *suggestion, const Map *map) {
    for (int i = 0; i < map->capacity; i++)
        if (map->slots[i].key) suggest_consider(suggestion, map->slots[i].key);
}

const char *suggest_hint(Context *ctx, const Suggestion *suggestion) {
    return suggestion->best ? format(ctx, "; did you mean '%s'?", suggestion->best) : "";
}
