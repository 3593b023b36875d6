// The places in the compiler's PTX where something can be taken out. Each is one line, or a part of one.
#ifndef TL_TESTS_MUTATION_SITE_H
#define TL_TESTS_MUTATION_SITE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Outcome { OUTCOME_IDLE, OUTCOME_PASSED, OUTCOME_CAUGHT } Outcome;

typedef struct Site {
    const char *kind;
    const char *start, *end;   // of the line
    const char *cut, *cut_end; // what is taken out
    char probe[64];            // of a mask: PTX that ends in a guard, which is true where the mask holds back
    int source_line, ptx_line;
    Outcome outcome;
} Site;

// These results come from malloc. `sample` is the most of each kind, or 0 for all.
Site *find_sites(const char *ptx, int sample, int *count);
char *without_site(const char *ptx, const Site *site);
char *with_probes(const char *ptx, const Site *sites, int count, const uint8_t *flags); // site i sets flags[i]

#endif
