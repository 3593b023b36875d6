// Which products of a loop a warpgroup starts while it has the turn. ir/lower/turns.c says what turns are for.
#ifndef TL_IR_PLAN_TURNS_H
#define TL_IR_PLAN_TURNS_H

#include "ir/plan/build.h"

typedef struct Turn {
    const Stmt *first, *last; // both NULL if warpgroups do not alternate in this loop
} Turn;

Turn turn_in(Build *build, const Stmt *loop); // once barriers are placed

#endif
