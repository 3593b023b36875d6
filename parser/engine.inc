// Compiled as the end of Lemon's output, since it needs the tables there.

void engine_run(Builder *builder, void (*drive)(Engine *engine, void *user), void *user) {
    Engine engine;
    lemon_parseInit(&engine, builder);
    drive(&engine, user);
}

// Plays the reductions that the token would cause, on state numbers alone. The table entry of the top state is not
// enough, since a state reduces by default on tokens that turn out wrong later.
bool engine_accepts(const Engine *engine, int token_kind) {
    const yyStackEntry *kept = engine->yytos;
    YYACTIONTYPE added[YYNRULE]; // the states above `kept`: only an empty rule adds one, and none does so twice
    int added_count = 0;
    YYACTIONTYPE action = yy_find_shift_action((YYCODETYPE)token_kind, kept->stateno);
    while (action >= YY_MIN_REDUCE) {
        int rule = action - YY_MIN_REDUCE;
        added_count += yyRuleInfoNRhs[rule]; // which holds the rule's length negated
        if (added_count < 0) {
            kept += added_count;
            added_count = 0;
        }
        YYACTIONTYPE below = added_count ? added[added_count - 1] : kept->stateno;
        YYACTIONTYPE state = yy_find_reduce_action(below, yyRuleInfoLhs[rule]);
        added[added_count++] = state;
        action = yy_find_shift_action((YYCODETYPE)token_kind, state);
    }
    return action <= YY_MAX_SHIFTREDUCE || action == YY_ACCEPT_ACTION;
}

void engine_feed(Engine *engine, Token token) {
    lemon_parse(engine, token.kind, token);
    engine->b->last_span = token.span;
}

int engine_abandon(Engine *engine) {
    int open_braces = 0;
    for (; !engine_accepts(engine, TOKEN_RECOVERED); engine->yytos--)
        open_braces += (engine->yytos->major == TOKEN_LEFT_BRACE) - (engine->yytos->major == TOKEN_RIGHT_BRACE);
    return open_braces;
}
