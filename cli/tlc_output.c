// Every form is made in memory first, so that the files are replaced together or not at all.
#include "cli/tlc_output.h"

#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/replace.h"
#include "cli/command.h"
#include "cli/sources.h"
#include "runtime/error.h"
#include "runtime/file.h"
#include "runtime/module.h"

typedef struct Bytes {
    char *data; // from malloc
    size_t size;
} Bytes;

TlError *write_text(const char *path, const char *text) {
    if (path) return file_replace(path, text, strlen(text));
    return fputs(text, stdout) == EOF || fflush(stdout) != 0 ? error_from_errno("write", "the standard output") : NULL;
}

static TlError *run_ptxas(const char *target, const char *ptx_path, const char *cubin_path) {
    const char *words[] = {"ptxas", "-arch", target, "-lineinfo", ptx_path, "-o", cubin_path, NULL};
    pid_t child;
    int status, failure = posix_spawnp(&child, words[0], NULL, NULL, (char **)words, environ);
    if (failure)
        return error_new(TL_ERROR_SYSTEM, "a .cubin needs the CUDA Toolkit's ptxas on the PATH: %s", strerror(failure));
    return waitpid(child, &status, 0) == child && status == 0 ? NULL : error_new(TL_ERROR_SYSTEM, "ptxas failed");
}

static TlError *assemble(const TlModule *module, Bytes *cubin) {
    const char *parent = getenv("TMPDIR");
    char folder[PATH_MAX], ptx_path[PATH_MAX + 16], cubin_path[PATH_MAX + 16];
    snprintf(folder, sizeof folder, "%s/tlc-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder)) return error_from_errno("create", folder);
    snprintf(ptx_path, sizeof ptx_path, "%s/kernel.ptx", folder);
    snprintf(cubin_path, sizeof cubin_path, "%s/kernel.cubin", folder);
    TlError *error = write_text(ptx_path, module->ptx);
    if (!error) error = run_ptxas(module->header.target, ptx_path, cubin_path);
    if (!error) error = file_read(cubin_path, SIZE_MAX, &cubin->data, &cubin->size);
    unlink(ptx_path);
    unlink(cubin_path);
    rmdir(folder);
    return error;
}

static TlError *make_header(const TlModule *module, Bytes *header) {
    FILE *file = open_memstream(&header->data, &header->size);
    if (file) print_c_header(file, module);
    return file && fclose(file) == 0 ? NULL : error_no_memory();
}

static TlError *make_product(const char *ptx, const Output *output, Bytes *product) {
    if (!output->header && !(output->path && has_suffix(output->path, ".cubin"))) {
        *product = (Bytes){strdup(ptx), strlen(ptx)};
        return product->data ? NULL : error_no_memory();
    }
    TlModule *module;
    TRY(tl_load(ptx, &module));
    TlError *error = output->header ? make_header(module, product) : assemble(module, product);
    tl_free(module);
    return error;
}

static void print_for_make(FILE *file, const char *before, const char *name, const char *after) {
    fputs(before, file);
    for (; *name; name++) {
        if (strchr(" #:*?[", *name)) fputc('\\', file);
        if (*name == '$') fputc('$', file);
        fputc(*name, file);
    }
    fputs(after, file);
}

// Each import is also a target with no recipe, so that removing one does not stop make.
static TlError *make_rule(const Compilation *compilation, const char *target, Bytes *rule) {
    for (int i = -1; i < compilation->file_count; i++) {
        const char *name = i < 0 ? target : compilation->files[i];
        if (strpbrk(name, "\n\t\\;=|%")) return error_new(TL_ERROR_ARGUMENT, "-MD cannot spell '%s' for make", name);
    }
    FILE *file = open_memstream(&rule->data, &rule->size);
    if (!file) return error_no_memory();
    print_for_make(file, "", target, ":");
    for (int i = 0; i < compilation->file_count; i++) print_for_make(file, " ", compilation->files[i], "");
    fputc('\n', file);
    for (int i = 1; i < compilation->file_count; i++) print_for_make(file, "", compilation->files[i], ":\n");
    return fclose(file) == 0 ? NULL : error_no_memory();
}

static TlError *write_made(const Compilation *compilation, const Output *output, Bytes *product, Bytes *rule) {
    TRY(make_product(compilation->ptx, output, product));
    const char *path = output->path;
    if (!path) return write_text(NULL, product->data);
    char rule_path[PATH_MAX + 2];
    snprintf(rule_path, sizeof rule_path, "%.*s.d", (int)(suffix_of(path) - path), path);
    if (output->rule && is_same_file(rule_path, path))
        return error_new(TL_ERROR_ARGUMENT, "-MD would write its rule over the output %s", path);
    if (output->rule) TRY(make_rule(compilation, path, rule));
    NewFile files[] = {{path, product->data, product->size}, {rule_path, rule->data, rule->size}};
    int count = output->rule ? 2 : 1;
    for (int i = 0; i < count; i++)
        for (int j = 0; j < compilation->file_count; j++) TRY(spare_source(files[i].path, compilation->files[j]));
    return files_replace(files, count);
}

TlError *write_compilation(const Compilation *compilation, const Output *output) {
    Bytes product = {0}, rule = {0};
    TlError *error = write_made(compilation, output, &product, &rule);
    free(product.data);
    free(rule.data);
    return error;
}
