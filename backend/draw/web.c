// A scene as SVG, and as a page that holds both colourings and lights up the thread pointed at.
#include "backend/draw/scene.h"
#include "lang/text.h"

#include <inttypes.h>

// In pixels. The font's characters are a little narrower than their places.
enum { CHARACTER = 7, LINE = 20, BASELINE = 14, BORDER = 10 };

static void put_escaped(Text *out, const char *text) {
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            text_printf(out, "&#%d;", *text);
        else
            text_append(out, text, 1);
    }
}

static void put_grid(Text *out, const Grid *grid, bool interactive) {
    const Panel *panel = grid->panel;
    int width = grid->cell_width * CHARACTER;
    text_put(out, "<g text-anchor=\"middle\"");
    if (interactive) {
        text_put(out, " data-shown-as=\"");
        for (int thread = 0; thread < panel->threads; thread++)
            text_printf(out, "%s%d", thread ? "," : "", panel->shown_as[thread]);
        text_put(out, "\"");
    }
    text_put(out, ">\n");
    for (int i = 0; i < panel->rows * panel->columns; i++) {
        const Cell *cell = &panel->cells[i];
        int x = grid->x * CHARACTER + i % panel->columns * width, y = (grid->y + i / panel->columns) * LINE;
        if (interactive) {
            text_printf(out, "<g class=\"cell\" data-offset=\"%" PRId64 "\" data-bank=\"%d\"", cell->offset,
                        cell->bank);
            if (panel->threads) text_printf(out, " data-thread=\"%d\"", cell->thread);
            text_put(out, ">");
        }
        text_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#%06x\" stroke=\"#666\"/>", x, y,
                    width, LINE, colour_rgb(grid->colours[i]));
        text_printf(out, "<text x=\"%d\" y=\"%d\">%s</text>%s\n", x + width / 2, y + BASELINE, grid->texts[i],
                    interactive ? "</g>" : "");
    }
    text_put(out, "</g>\n");
}

// Styles are attributes, since a style sheet would leak into a page or notebook that holds the picture.
static void put_svg(Text *out, Figures figures, DrawOptions options, bool interactive) {
    static const char *const styles[] = {
        [LABEL_TITLE] = " font-weight=\"bold\"", [LABEL_CAPTION] = "", [LABEL_INDEX] = " fill=\"#666\""};
    Scene scene = scene_make(out->ctx, figures, options);
    int width = scene.width * CHARACTER + 2 * BORDER, height = scene.height * LINE + 2 * BORDER;
    text_printf(
        out,
        "<svg%s width=\"%d\" height=\"%d\" viewBox=\"%d %d %d %d\" font-family=\"monospace\" font-size=\"11.5\">\n",
        interactive ? "" : " xmlns=\"http://www.w3.org/2000/svg\"", width, height, -BORDER, -BORDER, width, height);
    text_printf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"white\"/>\n", -BORDER, -BORDER, width,
                height);
    FOR_EACH (label, scene.labels) {
        text_printf(out, "<text x=\"%d\" y=\"%d\"%s>", label->x * CHARACTER, label->y * LINE + BASELINE,
                    styles[label->style]);
        put_escaped(out, label->text);
        text_put(out, "</text>\n");
    }
    FOR_EACH (grid, scene.grids) put_grid(out, grid, interactive);
    text_put(out, "</svg>\n");
}

const char *draw_svg(Context *ctx, Figures figures, DrawOptions options) {
    Text out = {.ctx = ctx};
    put_svg(&out, figures, options, false);
    return text_string(&out);
}

static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n<title>tlc show</title>\n<style>\n"
    "body { margin: 0; padding-top: 40px; background: white; color: black; font: 14px sans-serif; }\n"
    "header { position: fixed; top: 0; left: 0; right: 0; padding: 10px; background: #eee; }\n"
    "output { margin-left: 2em; }\n"
    ".cell { cursor: default; }\n"
    ".lit rect { fill: #111; }\n"
    ".lit text { fill: white; }\n"
    "</style>\n</head>\n<body>\n<header>Colour by\n";

// A grid shows only the lowest of the threads that hold the same elements, so it says which stands for each.
static const char page_script[] =
    "<script>\n"
    "const readout = document.querySelector('output');\n"
    "function light(cell) {\n"
    "  for (const lit of document.querySelectorAll('.lit')) lit.classList.remove('lit');\n"
    "  readout.value = '';\n"
    "  if (!cell) return;\n"
    "  const {thread, offset, bank} = cell.dataset, view = cell.closest('section');\n"
    "  readout.value = (thread ? `thread ${thread}, ` : '') + `offset ${offset}, bank ${bank}`;\n"
    "  for (const grid of view.querySelectorAll('[data-shown-as]')) {\n"
    "    if (!thread !== !grid.dataset.shownAs) continue;\n"
    "    const wanted = thread ? `[data-thread=\"${grid.dataset.shownAs.split(',')[thread]}\"]`\n"
    "      : view.id === 'bank' ? `[data-bank=\"${bank}\"]` : `[data-offset=\"${offset}\"]`;\n"
    "    for (const match of grid.querySelectorAll(wanted)) match.classList.add('lit');\n"
    "  }\n"
    "}\n"
    "document.addEventListener('mouseover', event => light(event.target.closest('.cell')));\n"
    "document.addEventListener('change', event => {\n"
    "  for (const view of document.querySelectorAll('section')) view.hidden = view.id !== event.target.value;\n"
    "});\n"
    "</script>\n";

const char *draw_html(Context *ctx, Figures figures, DrawOptions options) {
    static const char *const views[] = {[COLOUR_BY_THREAD] = "thread", [COLOUR_BY_BANK] = "bank"};
    Colouring first = options.colouring;
    Text out = {.ctx = ctx};
    text_put(&out, page_head);
    for (Colouring view = COLOUR_BY_THREAD; view <= COLOUR_BY_BANK; view++)
        text_printf(&out,
                    "<label><input type=\"radio\" name=\"view\" autocomplete=\"off\" value=\"%s\"%s> %s</label>\n",
                    views[view], view == first ? " checked" : "", views[view]);
    text_put(&out, "<output></output></header>\n");
    for (options.colouring = COLOUR_BY_THREAD; options.colouring <= COLOUR_BY_BANK; options.colouring++) {
        text_printf(&out, "<section id=\"%s\"%s>\n", views[options.colouring],
                    options.colouring == first ? "" : " hidden");
        put_svg(&out, figures, options, true);
        text_put(&out, "</section>\n");
    }
    text_printf(&out, "%s</body>\n</html>\n", page_script);
    return text_string(&out);
}
