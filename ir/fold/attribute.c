// The attributes of kernels, loops and roles: each known, given once, and with the right number of arguments.
#include "ir/fold/folder.h"

#include <string.h>

static _Noreturn void fail_unknown(Folder *f, Name name, int count, const AttributeRule *rules) {
    Text known = {.ctx = f->ctx};
    for (int i = 0; i < count; i++)
        text_printf(&known, "%s%s", !i ? "" : i + 1 < count ? ", " : " and ", rules[i].name);
    fail_at(f->ctx, name.span, "unknown attribute '%s'; here there are %s", name.text, text_string(&known));
}

void match_attributes(Folder *f, AttributeList list, int count, const AttributeRule *rules, const Attribute **found) {
    for (int i = 0; i < count; i++) found[i] = NULL;
    FOR_EACH (attribute, list) {
        int i = 0, given = attribute->arguments.count;
        while (i < count && strcmp(rules[i].name, attribute->name.text) != 0) i++;
        if (i == count) fail_unknown(f, attribute->name, count, rules);
        if (found[i]) fail_at(f->ctx, attribute->span, "'%s' is given twice", rules[i].name);
        if (given < rules[i].least || given > rules[i].most)
            fail_at(f->ctx, attribute->span, "%s takes %s, not %d", rules[i].name,
                    arguments_wanted(f->ctx, rules[i].least, rules[i].most), given);
        FOR_EACH (argument, attribute->arguments) {
            if (argument->name.text && !rules[i].has_names)
                fail_at(f->ctx, argument->name.span, "%s takes no named arguments", rules[i].name);
            if (!argument->name.text && rules[i].has_names)
                fail_at(f->ctx, argument->value->span, "%s takes only named arguments, as in NAME=VALUE",
                        rules[i].name);
        }
        found[i] = attribute;
    }
}
