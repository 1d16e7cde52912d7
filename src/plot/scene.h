/* A drawing to scale, worked out up to the point where cells and pixels differ. */
#ifndef LATHE_PLOT_SCENE_H
#define LATHE_PLOT_SCENE_H

#include "plot/scale.h"
#include "run/view.h"

/* Places are in dots or pixels, from the bottom left of the area. */
typedef struct {
    double left, bottom, zoom; /* zoom: dots to a unit; 0 if there is nothing to draw */
    lathe_scale x;
} lathe_scene;

typedef struct {
    double x0, y0, x1, y1, radius;
} lathe_scene_stroke;

lathe_scene lathe_scene_fit(const lathe_view *view, double width, double height);
/* The stroke that ends at a point: from the one before, or a disc. False if there is none. */
bool lathe_scene_stroke_at(const lathe_scene *scene, const lathe_series *series, size_t index,
                           lathe_scene_stroke *stroke);

#endif
