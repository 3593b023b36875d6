// Swizzles: chains of XORs between bit fields. Each link is its own inverse.
#include "ir/layout/layout.h"
#include "lang/text.h"

#include <inttypes.h>
#include <stdlib.h>

const Swizzle *swizzle_make(Context *ctx, int64_t bits, int64_t base, int64_t shift) {
    const char *text = format(ctx, "swizzle(%" PRId64 ",%" PRId64 ",%" PRId64 ")", bits, base, shift);
    if (bits < 0 || base < 0) fail(ctx, "%s: the bit count and the base cannot be negative", text);
    if (bits > LAYOUT_SIZE_BITS || base > LAYOUT_SIZE_BITS || shift > LAYOUT_SIZE_BITS || shift < -LAYOUT_SIZE_BITS ||
        bits + base + llabs(shift) > LAYOUT_SIZE_BITS)
        fail(ctx, "%s reaches past the %d bits of an offset", text, LAYOUT_SIZE_BITS);
    if (llabs(shift) < bits)
        fail(ctx, "the fields of %s overlap: fields of %d bits need a shift of at least %d, or at most -%d", text,
             (int)bits, (int)bits, (int)bits);
    if (bits == 0) return NULL;
    Swizzle *swizzle = NEW(ctx, Swizzle);
    *swizzle = (Swizzle){.bits = (int)bits, .base = (int)base, .shift = (int)shift};
    return swizzle;
}

int swizzle_links(const Swizzle *swizzle) {
    int length = 0;
    for (; swizzle; swizzle = swizzle->then) length++;
    return length;
}

static const Swizzle *prepend(Context *ctx, const Swizzle *link, const Swizzle *rest) {
    if (rest && rest->bits == link->bits && rest->base == link->base && rest->shift == link->shift) return rest->then;
    if (swizzle_links(rest) == LAYOUT_MAX_SWIZZLES)
        fail(ctx, "at most %d swizzles can be composed", LAYOUT_MAX_SWIZZLES);
    Swizzle *swizzle = NEW(ctx, Swizzle);
    *swizzle = *link;
    swizzle->then = rest;
    return swizzle;
}

const Swizzle *swizzle_compose(Context *ctx, const Swizzle *outer, const Swizzle *inner) {
    if (!inner || !outer) return inner ? inner : outer;
    return prepend(ctx, inner, swizzle_compose(ctx, outer, inner->then));
}

const Swizzle *swizzle_inverse(Context *ctx, const Swizzle *swizzle) {
    const Swizzle *inverse = NULL;
    for (; swizzle; swizzle = swizzle->then) inverse = prepend(ctx, swizzle, inverse);
    return inverse;
}

const Swizzle *swizzle_below(Context *ctx, const Swizzle *swizzle, int64_t end) {
    if (!swizzle) return NULL;
    Swizzle link = *swizzle;
    int source = link.shift > 0 ? link.base + link.shift : link.base;
    while (link.bits && INT64_C(1) << (source + link.bits - 1) >= end) link.bits--;
    if (!link.bits) return swizzle_below(ctx, swizzle->then, end);
    link.then = NULL;
    int64_t period = swizzle_period(&link);
    return prepend(ctx, &link, swizzle_below(ctx, swizzle->then, (end + period - 1) / period * period));
}

int64_t swizzle_apply(const Swizzle *swizzle, int64_t offset) {
    uint64_t bits = (uint64_t)offset;
    for (; swizzle; swizzle = swizzle->then) {
        uint64_t lower = ((UINT64_C(1) << swizzle->bits) - 1) << swizzle->base;
        bits ^= swizzle->shift > 0 ? (bits >> swizzle->shift) & lower : (bits & lower) << -swizzle->shift;
    }
    return (int64_t)bits;
}

int64_t swizzle_period(const Swizzle *swizzle) {
    int top = 0;
    for (; swizzle; swizzle = swizzle->then) {
        int end = swizzle->base + abs(swizzle->shift) + swizzle->bits;
        if (end > top) top = end;
    }
    return INT64_C(1) << top;
}

const char *swizzle_text(Context *ctx, const Swizzle *swizzle) {
    if (!swizzle) return "swizzle(0,0,0)";
    const char *first = format(ctx, "swizzle(%d,%d,%d)", swizzle->bits, swizzle->base, swizzle->shift);
    return swizzle->then ? format(ctx, "compose(%s,%s)", swizzle_text(ctx, swizzle->then), first) : first;
}
