#include "tests/mutation/site.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A line that holds such a text is taken out whole. The first match counts.
static const struct {
    const char *text, *kind;
} removals[] = {{"bar.sync", "barrier"},    {"bar.warp.sync", "barrier"},  {"barrier.cluster", "barrier"},
                {"wait_group", "wait"},     {"@!done bra", "wait"},        {"fence", "fence"},
                {"commit_group", "signal"}, {"mbarrier.arrive", "signal"}, {"mbarrier.expect_tx", "signal"}};
static const char *const accesses[] = {" ld.", " st.", " red.", " atom.", " cp.async.c"};

static bool holds(const Site *line, const char *text) {
    return memmem(line->start, (size_t)(line->end - line->start), text, strlen(text));
}

static int sites_of_line(Site line, Site *sites) {
    int count = 0;
    for (size_t i = 0; i < sizeof removals / sizeof *removals; i++) {
        if (!holds(&line, removals[i].text)) continue;
        line.kind = removals[i].kind, line.cut = line.start, line.cut_end = line.end;
        sites[0] = line;
        return 1;
    }
    line.kind = "mask";
    for (size_t i = 0; *line.start == '@' && i < sizeof accesses / sizeof *accesses; i++) {
        if (!holds(&line, accesses[i])) continue;
        line.cut = line.start, line.cut_end = strchr(line.start, ' ');
        line.masks_if_true = line.start[1] == '!';
        line.predicate = line.start + 1 + line.masks_if_true;
        sites[count++] = line;
    }
    // A predicate that ends a cp.async says to fill with zeros.
    const char *last = memrchr(line.start, ',', (size_t)(line.end - line.start));
    if (holds(&line, "cp.async.c") && !strncmp(last, ", %p", 4)) {
        line.cut = last, line.cut_end = line.end - 1, line.predicate = last + 2, line.masks_if_true = true;
        sites[count++] = line;
    }
    return count;
}

// Selection sampling, within each kind.
static int keep_sample(Site *sites, int count, int sample) {
    unsigned seed = 1;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        int wanted = sample, left = 0;
        for (int j = 0; j < kept; j++) wanted -= !strcmp(sites[j].kind, sites[i].kind);
        for (int j = i; j < count; j++) left += !strcmp(sites[j].kind, sites[i].kind);
        if (rand_r(&seed) % left < wanted) sites[kept++] = sites[i];
    }
    return kept;
}

Site *find_sites(const char *ptx, int sample, int *count) {
    Site *sites = NULL, line = {0};
    *count = 0;
    for (const char *at = ptx; (line.end = strchr(at, '\n')); at = line.end + 1) {
        line.ptx_line++;
        if (*at != '\t') continue;
        line.start = at + 1;
        if (!strncmp(line.start, ".loc ", 5)) line.source_line = atoi(strchr(line.start + 5, ' '));
        sites = realloc(sites, (size_t)(*count + 2) * sizeof *sites);
        *count += sites_of_line(line, sites + *count);
    }
    if (sample) *count = keep_sample(sites, *count, sample);
    return sites;
}

char *without_site(const char *ptx, const Site *site) {
    char *text = strdup(ptx);
    memset(text + (site->cut - ptx), ' ', (size_t)(site->cut_end - site->cut));
    return text;
}

char *with_probes(const char *ptx, const Site *sites, int count, const uint8_t *flags) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (const Site *site = sites; site < sites + count; ptx = site++->start) {
        fwrite(ptx, 1, (size_t)(site->start - ptx), stream);
        if (site->predicate)
            fprintf(stream, "@%s%.*s ", site->masks_if_true ? "" : "!", (int)strcspn(site->predicate, " ;"),
                    site->predicate);
        fprintf(stream, "st.global.u8 [%p], 1; ", (const void *)(flags + (site - sites)));
    }
    fputs(ptx, stream);
    fclose(stream);
    return text;
}
