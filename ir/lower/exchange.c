// Shuffles, by which the lanes of a warp exchange values.
#include "ir/lower/lowering.h"

static const char *shuffle_text(Expr *lane) {
    if (lane->type == TYPE_S64) return "shfl.sync.idx.b32 $0, $1, $i2, 31, -1";
    if (lane->type == TYPE_U32) return "shfl.sync.bfly.b32 $0, $1, $i2, 31, -1";
    return lane->value < 0 ? "shfl.sync.up.b32 $0, $1, $i2, 0, -1" : "shfl.sync.down.b32 $0, $1, $i2, 31, -1";
}

static Expr *shuffle_word(Lowering *l, Expr *word, Expr *lane) {
    if (expr_is_const(word) || lane == l->build->lane) return word;
    for (int i = l->shuffles.count - 1; i >= 0; i--)
        if (l->shuffles.items[i].word == word && l->shuffles.items[i].lane == lane) return l->shuffles.items[i].result;
    Expr *result = expr_var(l->x, word->type, USES_THREAD);
    put_ptx(l, shuffle_text(lane), 1,
            OPERANDS(result, word, lane->type == TYPE_S32 ? expr_unary(l->x, EXPR_ABS, lane) : lane));
    PUSH(l->ctx, l->shuffles, (Shuffle){word, lane, result});
    return result;
}

Expr *shuffle(Lowering *l, Expr *value, Expr *lane) {
    Exprs *x = l->x;
    int bits = type_bits(value->type);
    if (bits == WORD_BITS) return shuffle_word(l, value, lane);
    if (bits < WORD_BITS) return expr_extract(x, value->type, shuffle_word(l, expr_pack(x, 1, &value), lane), 0);
    Expr *whole = expr_bitcast(x, TYPE_U64, value), *shift = expr_const(x, TYPE_U64, WORD_BITS), *halves[2];
    for (int high = 0; high < 2; high++) {
        Expr *half = expr_cast(x, TYPE_U32, high ? expr_binary(x, EXPR_SHR, whole, shift) : whole);
        halves[high] = expr_cast(x, TYPE_U64, shuffle_word(l, half, lane));
    }
    return expr_bitcast(x, value->type, expr_binary(x, EXPR_OR, halves[0], expr_binary(x, EXPR_SHL, halves[1], shift)));
}

Expr *lanes_with(Lowering *l, Expr *bit) {
    Exprs *x = l->x;
    Expr *own = expr_binary(x, EXPR_AND, expr_cast(x, TYPE_U32, l->build->lane), bit);
    return expr_unary(x, EXPR_NEG, expr_binary(x, EXPR_MIN, own, expr_const(x, TYPE_U32, 1)));
}

// Of two neighbouring lanes one is odd, so their words together are all ones. ptxas cannot see through the shuffle.
Expr *hidden_ones(Lowering *l) {
    Expr *one = expr_const(l->x, TYPE_U32, 1), *odd = lanes_with(l, one);
    return expr_binary(l->x, EXPR_OR, odd, shuffle(l, odd, one));
}
