// A scene as a LaTeX document with one TikZ picture on a page of its size. Each row of cells is one node, since a node
// for each cell would exhaust TeX's memory on a large tile.
#include "backend/draw/scene.h"
#include "lang/text.h"

#include <ctype.h>
#include <string.h>

// In points. A page may be 200 inches each way, so a larger scene is drawn smaller.
static const double character_width = 5.25, line_height = 15, font_size = 10, page_limit = 14000;
enum { BORDER = 10, MOST_SHRINKING = 8, COLOURS = 256 };

static void put_escaped(Text *out, const char *text) {
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr(" (),.:=+-*/[]", *text))
            text_append(out, text, 1);
        else
            text_printf(out, "{\\char%d}", *text);
    }
}

static void define_colours(Text *out, const Scene *scene) {
    bool defined[COLOURS] = {0};
    FOR_EACH (grid, scene->grids)
        for (int i = 0; i < grid->panel->rows * grid->panel->columns; i++) {
            uint8_t colour = grid->colours[i];
            if (!defined[colour]) text_printf(out, "\\definecolor{c%d}{HTML}{%06X}\n", colour, colour_rgb(colour));
            defined[colour] = true;
        }
}

static void put_grid(Text *out, const Grid *grid) {
    int rows = grid->panel->rows, columns = grid->panel->columns;
    text_printf(out, "\\cellwidth=%d\\character\n", grid->cell_width);
    for (int row = 0; row < rows; row++) {
        text_printf(out, "\\node at (%d,%d.7) {%%\n", grid->x, grid->y + row);
        for (int i = row * columns; i < (row + 1) * columns; i++)
            text_printf(out, "\\cell{c%d}{%s}%%\n", grid->colours[i], grid->texts[i]);
        text_put(out, "};\n");
    }
    text_printf(out, "\\draw[gray, shift={(%d,%d)}] (0,0) rectangle (%d,%d)\n", grid->x, grid->y,
                columns * grid->cell_width, rows);
    for (int row = 1; row < rows; row++) text_printf(out, "(0,%d) -- +(%d,0)\n", row, columns * grid->cell_width);
    for (int column = 1; column < columns; column++)
        text_printf(out, "(%d,0) -- +(0,%d)\n", column * grid->cell_width, rows);
    text_put(out, ";\n");
}

// By trial, pdflatex has the memory for this many cells but not for 32,768, and a node takes as much as several.
static void require_room_in_tex(Context *ctx, const Scene *scene, int shrinking) {
    enum { MOST_CELLS = 27000, CELLS_PER_NODE = 6 };
    int load = CELLS_PER_NODE * scene->labels.count;
    FOR_EACH (grid, scene->grids) load += grid->panel->rows * (grid->panel->columns + CELLS_PER_NODE);
    if (load > MOST_CELLS || shrinking > MOST_SHRINKING)
        fail(ctx, "this drawing is too large for TeX; draw it as SVG or HTML");
}

const char *draw_tikz(Context *ctx, Figures figures, DrawOptions options) {
    static const char *const styles[] = {[LABEL_TITLE] = "", [LABEL_CAPTION] = "[darkgray]", [LABEL_INDEX] = "[gray]"};
    Scene scene = scene_make(ctx, figures, options);
    double width = scene.width * character_width, height = scene.height * line_height;
    int shrinking = 1 + (int)((width > height ? width : height) / page_limit);
    require_room_in_tex(ctx, &scene, shrinking);

    // TeX does the dividing, which keeps the locale's decimal mark out.
    Text out = {.ctx = ctx};
    text_printf(&out,
                "\\documentclass{article}\n\\usepackage[paperwidth=%dpt, paperheight=%dpt, margin=%dpt]{geometry}\n",
                (int)(width / shrinking) + 2 * BORDER + 2, (int)(height / shrinking) + 2 * BORDER + 2, BORDER);
    text_put(&out, "\\usepackage{tikz}\n\\pagestyle{empty}\n\\newdimen\\cellwidth\n");
    text_printf(&out, "\\newdimen\\character \\character=%dpt \\divide\\character by %d\n", (int)(4 * character_width),
                4 * shrinking);
    text_printf(&out, "\\newdimen\\lineheight \\lineheight=%dpt \\divide\\lineheight by %d\n", (int)line_height,
                shrinking);
    text_printf(&out, "\\font\\cellfont=cmtt10 at \\dimexpr %dpt/%d\\relax\n", (int)font_size, shrinking);
    text_put(&out,
             "\\newcommand{\\cell}[2]{{\\color{#1}\\vrule width\\cellwidth height.7\\lineheight depth.3\\lineheight}%\n"
             "  \\kern-\\cellwidth\\hbox to\\cellwidth{\\hss#2\\hss}}\n");
    define_colours(&out, &scene);
    text_put(&out,
             "\\begin{document}\n\\noindent\\begin{tikzpicture}[x=\\character, y=-\\lineheight,\n"
             "  every node/.style={anchor=base west, inner sep=0, outer sep=0, font=\\cellfont\\frenchspacing}]\n");
    FOR_EACH (label, scene.labels) {
        text_printf(&out, "\\node%s at (%d,%d.7) {", styles[label->style], label->x, label->y);
        put_escaped(&out, label->text);
        text_put(&out, "};\n");
    }
    FOR_EACH (grid, scene.grids) put_grid(&out, grid);
    text_put(&out, "\\end{tikzpicture}\n\\end{document}\n");
    return text_string(&out);
}
