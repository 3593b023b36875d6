// Both questions become one: is a target a sum of strides, each taken between zero and some number of times?
#include "runtime/overlap.h"

enum { SEARCH_STEPS = 1 << 16 };

typedef struct Sum {
    struct Term {
        int64_t stride, most;
    } terms[2 * TL_MAX_RANK + 1]; // by falling stride
    int count, steps;
    int64_t reach; // the largest sum
} Sum;

static void add_term(Sum *sum, int64_t stride, int64_t most) {
    if (stride == 0 || most == 0) return;
    sum->reach += stride * most;
    int at = 0;
    while (at < sum->count && sum->terms[at].stride > stride) at++;
    if (at < sum->count && sum->terms[at].stride == stride) {
        sum->terms[at].most += most;
        return;
    }
    for (int i = sum->count++; i > at; i--) sum->terms[i] = sum->terms[i - 1];
    sum->terms[at] = (struct Term){stride, most};
}

// `reach` is the largest sum of the terms from `first` on.
static bool reaches(Sum *sum, int first, int64_t reach, int64_t target) {
    if (target < 0 || target > reach) return false;
    if (target == 0 || ++sum->steps > SEARCH_STEPS) return true;
    struct Term term = sum->terms[first];
    int64_t rest = reach - term.stride * term.most;
    int64_t times = target / term.stride < term.most ? target / term.stride : term.most;
    for (; times >= 0 && target - times * term.stride <= rest; times--)
        if (reaches(sum, first + 1, rest, target - times * term.stride)) return true;
    return false;
}

// In bits, so that types may differ. Returns how far the last bit lies from the first.
static int64_t add_tensor(Sum *sum, const TlArgument *tensor) {
    int64_t before = sum->reach, bits = tl_type_bits(tensor->type);
    add_term(sum, 1, bits - 1);
    for (int mode = 0; mode < tensor->rank; mode++)
        if (tensor->shape[mode] > 1) add_term(sum, tensor->strides[mode] * bits, tensor->shape[mode] - 1);
    return sum->reach - before;
}

bool tensors_overlap(const TlArgument *a, const TlArgument *b) {
    if ((uintptr_t)a->data > (uintptr_t)b->data) return tensors_overlap(b, a);
    uintptr_t distance = (uintptr_t)b->data - (uintptr_t)a->data;
    if (distance >= tl_tensor_bytes(a)) return false;
    // Counting b's bits back from its last one makes every term positive.
    Sum sum = {0};
    add_tensor(&sum, a);
    int64_t target = (int64_t)distance * 8 + add_tensor(&sum, b);
    return reaches(&sum, 0, sum.reach, target);
}

// Two coordinates collide if they first differ in `mode`, and differences of either sign in later modes cancel that.
bool tensor_overlaps_itself(const TlArgument *tensor) {
    for (int mode = 0; mode < tensor->rank; mode++) {
        if (tensor->shape[mode] == 1) continue;
        int64_t later_reach = 0;
        for (int later = mode + 1; later < tensor->rank; later++)
            later_reach += tensor->strides[later] * (tensor->shape[later] - 1);
        if (later_reach < tensor->strides[mode]) continue;
        Sum sum = {0};
        add_term(&sum, tensor->strides[mode], tensor->shape[mode] - 2);
        for (int later = mode + 1; later < tensor->rank; later++)
            add_term(&sum, tensor->strides[later], 2 * (tensor->shape[later] - 1));
        if (reaches(&sum, 0, sum.reach, later_reach - tensor->strides[mode])) return true;
    }
    return false;
}
