// Finds the sites in the text of a module, and writes the module without one, or with a probe at each.
#include "tests/mutation/site.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A line that holds such a text is taken out whole. The first match counts.
static const struct {
    const char *text, *kind;
} removals[] = {{"bar.sync", "barrier"},        {"bar.warp.sync", "barrier"},  {"barrier.cluster", "barrier"},
                {"wait_group", "wait"},         {"@!done bra", "wait"},        {"fence", "fence"},
                {"commit_group", "signal"},     {"mbarrier.arrive", "signal"}, {"mbarrier.expect_tx", "signal"},
                {"tcgen05.wait", "wait"},       {"tcgen05.commit", "signal"},  {"tcgen05.dealloc", "free"},
                {"griddepcontrol.wait", "wait"}};
static const char *const accesses[] = {" ld.", " st.", " red.", " atom.", " cp.async.c"};
#define ATOMIC_ORDER ".acq_rel"

static const char *find(const Site *line, const char *text) {
    return memmem(line->start, (size_t)(line->end - line->start), text, strlen(text));
}

static Site cut_from(Site line, const char *kind, const char *start, const char *end) {
    line.kind = kind, line.cut = start, line.cut_end = end;
    return line;
}

static int length_of(const char *operand) {
    return (int)strcspn(operand, " ,;");
}

// A guard masks an access where it is false, and a branch round some accesses where it is true.
static Site guard_site(Site line, bool is_branch) {
    bool is_negated = line.start[1] == '!';
    const char *predicate = line.start + 1 + is_negated;
    snprintf(line.probe, sizeof line.probe, "@%s%.*s", is_negated == is_branch ? "!" : "", length_of(predicate),
             predicate);
    return cut_from(line, "mask", line.start, is_branch ? line.end : strchr(line.start, ' '));
}

// After a cp.async's size may come a predicate that says to read nothing, or the count of bytes to read.
static bool has_fill_site(Site line, Site *site) {
    if (!find(&line, "cp.async.c")) return false;
    char *cut;
    long size = strtol((const char *)memrchr(line.start, ']', (size_t)(line.end - line.start)) + 2, &cut, 10);
    if (*cut != ',' || !strncmp(cut, ", %rd", 5)) return false;
    const char *limit = cut + 2;
    if (!strncmp(limit, "%p", 2))
        snprintf(line.probe, sizeof line.probe, "@%.*s", length_of(limit), limit);
    else
        snprintf(line.probe, sizeof line.probe, "setp.lt.u32 cuts, %.*s, %ld; @cuts", length_of(limit), limit, size);
    *site = cut_from(line, "mask", cut, limit + length_of(limit));
    return true;
}

static int sites_of_line(Site line, Site *sites) {
    for (size_t i = 0; i < sizeof removals / sizeof *removals; i++) {
        if (!find(&line, removals[i].text)) continue;
        sites[0] = cut_from(line, removals[i].kind, line.start, line.end);
        return 1;
    }
    int count = 0;
    bool is_guarded = *line.start == '@';
    for (size_t i = 0; is_guarded && i < sizeof accesses / sizeof *accesses; i++)
        if (find(&line, accesses[i])) sites[count++] = guard_site(line, false);
    if (is_guarded && find(&line, " bra ")) sites[count++] = guard_site(line, true);
    const char *order = find(&line, ATOMIC_ORDER);
    if (order) sites[count++] = cut_from(line, "fence", order, order + strlen(ATOMIC_ORDER));
    return count + has_fill_site(line, sites + count);
}

// Selection sampling, within each kind.
static int keep_sample(Site *sites, int count, int sample) {
    unsigned seed = 1;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        int wanted = sample, left = 1;
        for (int j = 0; j < kept; j++) wanted -= !strcmp(sites[j].kind, sites[i].kind);
        for (int j = i + 1; j < count; j++) left += !strcmp(sites[j].kind, sites[i].kind);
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
    memcpy(text + (site->cut - ptx), site->cut_end, strlen(site->cut_end) + 1);
    return text;
}

char *with_probes(const char *ptx, const Site *sites, int count, const uint8_t *flags) {
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    for (const Site *site = sites; site < sites + count; ptx = site++->start) {
        fwrite(ptx, 1, (size_t)(site->start - ptx), stream);
        fprintf(stream, "{ .reg .pred cuts; %s st.global.u8 [%p], 1; } ", site->probe,
                (const void *)(flags + (site - sites)));
    }
    fputs(ptx, stream);
    fclose(stream);
    // Every thread stores to the same flag, which inside a scatter would count as a duplicate index.
    for (char *mark = text; (mark = strstr(mark, "//@scatter"));) mark[2] = ' ';
    return text;
}
