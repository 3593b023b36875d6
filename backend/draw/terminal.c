// A scene as lines of text, with ANSI colours if they are wanted.
#include "backend/draw/scene.h"
#include "lang/text.h"

#include <stdlib.h>
#include <string.h>

// Text on one line of the page.
typedef struct Piece {
    int x, y;
    const char *text;
    const char *attributes; // of an ANSI escape, or NULL
} Piece;

static int compare_places(const void *left, const void *right) {
    const Piece *a = left, *b = right;
    return a->y != b->y ? a->y - b->y : a->x - b->x;
}

const char *draw_terminal(Context *ctx, Figures figures, DrawOptions options) {
    static const char *const label_attributes[] = {[LABEL_TITLE] = "1", [LABEL_CAPTION] = NULL, [LABEL_INDEX] = "2"};
    Scene scene = scene_make(ctx, figures, options);
    VEC(Piece) pieces = {0};
    FOR_EACH (label, scene.labels)
        PUSH(ctx, pieces, (Piece){label->x, label->y, label->text, label_attributes[label->style]});
    FOR_EACH (grid, scene.grids)
        for (int i = 0, columns = grid->panel->columns; i < grid->panel->rows * columns; i++) {
            // Without colour, a bar keeps the cells apart.
            const char *text = format(ctx, "%c%-*s", options.ansi ? ' ' : '|', grid->cell_width - 1, grid->texts[i]);
            PUSH(ctx, pieces,
                 (Piece){grid->x + i % columns * grid->cell_width, grid->y + i / columns, text,
                         format(ctx, "38;5;16;48;5;%d", grid->colours[i])});
        }
    if (pieces.count) qsort(pieces.items, (size_t)pieces.count, sizeof(Piece), compare_places);

    Text out = {.ctx = ctx};
    int x = 0, y = 0;
    FOR_EACH (piece, pieces) {
        for (; y < piece->y; y++, x = 0) text_put(&out, "\n");
        text_printf(&out, "%*s", piece->x - x, "");
        if (options.ansi && piece->attributes)
            text_printf(&out, "\033[%sm%s\033[0m", piece->attributes, piece->text);
        else
            text_put(&out, piece->text);
        x = piece->x + (int)strlen(piece->text);
    }
    text_put(&out, "\n");
    return text_string(&out);
}
