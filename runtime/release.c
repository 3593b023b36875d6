// The rows are from the release notes of the PTX ISA.
#include "runtime/release.h"

#include <stdlib.h>
#include <string.h>

static const Release releases[] = {
    {80, 12000, 525}, {81, 12010, 530}, {82, 12020, 535}, {83, 12030, 545}, {84, 12040, 550},
    {85, 12050, 555}, {86, 12070, 565}, {87, 12080, 570}, {88, 12090, 575}, {90, 13000, 580},
};

const Release *release_for_ptx(const char *ptx) {
    static const char directive[] = "\n.version ";
    const char *stated = strstr(ptx, directive);
    if (!stated) return NULL;
    char *dot;
    long major = strtol(stated + strlen(directive), &dot, 10), minor = *dot == '.' ? strtol(dot + 1, NULL, 10) : 0;
    for (const Release *it = releases; it != releases + sizeof releases / sizeof *releases; it++)
        if (major < it->ptx_version / 10 || (major == it->ptx_version / 10 && minor <= it->ptx_version % 10)) return it;
    return NULL;
}
