// A scene: figures placed on a page of characters and lines, with every label and colour decided. The formats only
// scale it and spell it. All its text is printable ASCII.
#ifndef TL_BACKEND_DRAW_SCENE_H
#define TL_BACKEND_DRAW_SCENE_H

#include "backend/draw/draw.h"

typedef enum LabelStyle { LABEL_TITLE, LABEL_CAPTION, LABEL_INDEX } LabelStyle;

typedef struct Label {
    int x, y;
    LabelStyle style;
    const char *text;
} Label;

// A cell is one line high.
typedef struct Grid {
    int x, y, cell_width;
    const Panel *panel;
    const char **texts; // for each cell
    uint8_t *colours;   // for each cell, as a number of the 256-colour terminal palette
} Grid;

typedef struct Scene {
    int width, height;
    VEC(Label) labels;
    VEC(Grid) grids;
} Scene;

Scene scene_make(Context *ctx, Figures figures, DrawOptions options);
unsigned colour_rgb(uint8_t colour); // as 0xrrggbb

#endif
