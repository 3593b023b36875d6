// Ranks every candidate and schedule that the compiler could choose for a kernel, by its estimate for one launch.
#ifndef TL_API_TUNE_RANKING_H
#define TL_API_TUNE_RANKING_H

#include "api/tune/tuner.h"

typedef struct Ranking {
    Settings *items; // each gives one schedule alone
    int count;
} Ranking;

// Gives the `wanted` best that compile, and the one that an untuned launch would run. A kernel that has no estimates
// gives all its candidates, and one with nothing to choose gives none. Call ranking_free either way.
TlError *rank_schedules(const TuneRequest *request, const TlGpu *gpu, int wanted, Ranking *ranking);
void ranking_free(Ranking *ranking);

#endif
