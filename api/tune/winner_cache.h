// The tuner's memory: one small file for each source, shape and GPU, in $TLC_CACHE_DIR, $XDG_CACHE_HOME/tlc or
// ~/.cache/tlc. It only saves time, so a cache that cannot be read or written is no error.
#ifndef TL_API_TUNE_WINNER_CACHE_H
#define TL_API_TUNE_WINNER_CACHE_H

#include "api/compile.h"
#include "api/tune/tuner.h"

uint64_t tune_cache_key(const TuneRequest *request, const Compilation *compilation, const TlGpu *gpu);
// False, with `winner` left empty, if the entry is absent or damaged.
bool tune_cache_load(uint64_t key, Settings *winner, double *seconds);
void tune_cache_store(uint64_t key, const Settings *winner, double seconds);

#endif
