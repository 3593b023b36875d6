// tlc show: draws expressions, or the constants of a file, in the terminal or into a file.
#include "cli/tlc_show.h"
#include "api/show.h"
#include "cli/command.h"
#include "cli/sources.h"
#include "cli/tlc_output.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char help[] =
    "Usage: tlc show [FILE.tl] [EXPR]... [OPTION]...\n"
    "Draws layouts, swizzles, atoms, tiled mmas and tiled copies side by side.\n"
    "The expressions may use the file's names. With none, the file's constants are drawn.\n"
    "\n"
    "  -o OUT            write OUT.svg, OUT.tex (TikZ), OUT.html or OUT.txt; OUT.ans is text with colours\n"
    "  --by thread|bank  what the colours show; the default is thread\n"
    "  --type TYPE       the element type, where the thing drawn has none of its own; the default is f16\n"
    "  --memory LAYOUT   where the threads' tiles lie, which decides their banks; the default is row-major\n"
    "  --color WHEN      always, never, or auto: on a terminal, unless NO_COLOR is set\n"
    "  -D NAME=EXPR      override a const of the file\n";

typedef struct ShowOptions {
    TlDrawing drawing;
    TlSource source;
    const char *output, *colour;
} ShowOptions;

static int choose_format(ShowOptions *options) {
    static const char *const endings[] = {[TL_DRAW_TEXT] = ".txt",
                                          [TL_DRAW_ANSI] = ".ans",
                                          [TL_DRAW_SVG] = ".svg",
                                          [TL_DRAW_TIKZ] = ".tex",
                                          [TL_DRAW_HTML] = ".html"};
    TlDrawing *drawing = &options->drawing;
    bool is_auto = !strcmp(options->colour, "auto"), is_always = !strcmp(options->colour, "always");
    if (!is_auto && !is_always && strcmp(options->colour, "never") != 0)
        return usage_error("--color takes always, never or auto, not ", options->colour);
    if (options->output) {
        for (drawing->format = TL_DRAW_TEXT; drawing->format <= TL_DRAW_HTML; drawing->format++)
            if (has_suffix(options->output, endings[drawing->format])) return KEEP_GOING;
        return usage_error("-o takes a name that ends in .svg, .tex, .html or .txt, not ", options->output);
    }
    struct winsize window = {0};
    bool is_terminal = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0;
    const char *no_colour = getenv("NO_COLOR");
    drawing->format = is_always || (is_auto && is_terminal && !(no_colour && *no_colour)) ? TL_DRAW_ANSI : TL_DRAW_TEXT;
    drawing->width = window.ws_col;
    return KEEP_GOING;
}

// Returns KEEP_GOING or an exit status. `defines` has room for every word.
static int read_options(int count, char **words, ShowOptions *options, const char **defines) {
    static const struct option long_options[] = {
        {"by", required_argument, NULL, 'b'},     {"type", required_argument, NULL, 't'},
        {"memory", required_argument, NULL, 'm'}, {"color", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    TlDrawing *drawing = &options->drawing;
    options->source.defines = defines;
    for (int option; (option = getopt_long(count, words, ":o:D:h", long_options, NULL)) != -1;) {
        switch (option) {
        case 'o': options->output = optarg; break;
        case 'c': options->colour = optarg; break;
        case 't': drawing->type = optarg; break;
        case 'm': drawing->memory = optarg; break;
        case 'D':
            if (!is_assignment(optarg)) return define_error(optarg);
            defines[options->source.define_count++] = optarg;
            break;
        case 'b':
            drawing->by_bank = !strcmp(optarg, "bank");
            if (!drawing->by_bank && strcmp(optarg, "thread") != 0)
                return usage_error("--by takes thread or bank, not ", optarg);
            break;
        case 'h': fputs(help, stdout); return EXIT_SUCCESS;
        default: return option_error(option, words);
        }
    }
    if (optind == count) return usage_error("no expression or .tl file is named", "");
    if (has_suffix(words[optind], ".tl")) {
        options->source.path = words[optind++];
        drawing->source = &options->source;
    }
    if (options->source.define_count && !drawing->source) return usage_error("-D needs a .tl file", "");
    drawing->expressions = (const char *const *)words + optind;
    drawing->expression_count = count - optind;
    return choose_format(options);
}

int show_command(int count, char **words) {
    ShowOptions options = {.colour = "auto"};
    const char *defines[count];
    int status = read_options(count, words, &options, defines);
    if (status != KEEP_GOING) return status;
    char *text;
    TlError *error = tl_show(&options.drawing, &text);
    if (!error) error = spare_source_and_imports(options.output, options.drawing.source);
    if (!error) error = write_text(options.output, text);
    free(text);
    return conclude(error);
}
