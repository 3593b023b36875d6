#include "ir/tile/schedule.h"

#include "lang/suggest.h"
#include "lang/text.h"

#include <string.h>

const KnobInfo knob_table[KNOB_COUNT] = {
#define X(name, spelling, least, most, neutral) {spelling, least, most, neutral},
    KNOBS(X)
#undef X
};

Schedule open_schedule(void) {
    Schedule schedule;
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) schedule.knobs[knob] = KNOB_OPEN;
    return schedule;
}

Schedule neutral_schedule(void) {
    Schedule schedule;
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) schedule.knobs[knob] = knob_table[knob].neutral;
    return schedule;
}

Knob knob_named(Context *ctx, const char *name, Span span) {
    Suggestion suggestion = {.wanted = name};
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) {
        if (!strcmp(knob_table[knob].name, name)) return knob;
        suggest_consider(&suggestion, knob_table[knob].name);
    }
    fail_at(ctx, span, "a schedule has no choice '%s'%s", name, suggest_hint(ctx, &suggestion));
}

const char *knob_text(Context *ctx, Knob knob, int value) {
    return knob_table[knob].most > 1 ? format(ctx, "%d", value) : value ? "true" : "false";
}

const char *schedule_text(Context *ctx, const Schedule *schedule, bool whole) {
    Text text = {.ctx = ctx};
    for (Knob knob = 0; knob < KNOB_COUNT; knob++) {
        const KnobInfo *info = &knob_table[knob];
        int value = schedule->knobs[knob];
        if (value < info->least || (!whole && value == info->neutral)) continue;
        text_printf(&text, "%s%s=%s", text.length ? ", " : "", info->name, knob_text(ctx, knob, value));
    }
    return text_string(&text);
}
