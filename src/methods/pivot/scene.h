/* One thing to decide: a picture, an instruction, the actions on offer, and the truth if known.
 * The picture is made only when someone wants to see it. */
#ifndef LATHE_METHODS_PIVOT_SCENE_H
#define LATHE_METHODS_PIVOT_SCENE_H

#include "methods/pivot/annotate.h"
#include "methods/pivot/tabletop.h"
#include "methods/pivot/world.h"
#include "run/config.h"

typedef enum {
    LATHE_PIVOT_AS_SENT,
    LATHE_PIVOT_FOR_VIEW,
    LATHE_PIVOT_THUMBNAIL,
    LATHE_PIVOT_SIZES
} lathe_pivot_picture_size;

/* Starts as {0}. */
typedef struct {
    lathe_pivot_space space;
    char *instruction;
    bool has_truth, has_box;
    double truth[3], box[4];
    double *candidates; /* [candidate_count, size], or NULL */
    int candidate_count;
    /* The picture is the file, or else the world's if that has things in it, or else the table. */
    char *path;
    lathe_pivot_world world;
    lathe_pivot_tabletop table;
    lathe_bitmap pictures[LATHE_PIVOT_SIZES];
} lathe_pivot_scene;

void lathe_pivot_scene_free(lathe_pivot_scene *scene); /* back to {0} */
/* These four frame the space by the keys `max_side` and `radius`, so set a move's box first. The
 * second is for a file whose size is known, and does not read it. */
bool lathe_pivot_scene_read(lathe_pivot_scene *scene, const char *path, const lathe_config *config,
                            lathe_error *error);
bool lathe_pivot_scene_frame(lathe_pivot_scene *scene, int width, int height,
                             const lathe_config *config, lathe_error *error);
bool lathe_pivot_scene_of_table(lathe_pivot_scene *scene, lathe_rng rng, int object,
                                const lathe_config *config, lathe_error *error);
bool lathe_pivot_scene_of_world(lathe_pivot_scene *scene, const lathe_pivot_world *world,
                                const lathe_config *config, lathe_error *error);
/* Checks x0, y0, x1, y1 against a picture's size. */
bool lathe_pivot_box_check(const double box[4], int width, int height, lathe_error *error);
void lathe_pivot_scene_set_box(lathe_pivot_scene *scene, const double box[4]);
bool lathe_pivot_scene_hit(const lathe_pivot_scene *scene, const double *pixel);
/* How many pixels from the box; 0 for a hit. */
double lathe_pivot_scene_outside(const lathe_pivot_scene *scene, const double *pixel);
bool lathe_pivot_scene_load_candidates(lathe_pivot_scene *scene, const char *path,
                                       lathe_error *error);

/* `out` is a new bitmap. */
bool lathe_pivot_scene_draw(lathe_pivot_scene *scene, lathe_pivot_picture_size size,
                            lathe_pivot_overlay overlay, lathe_bitmap *out, lathe_error *error);
bool lathe_pivot_scene_save(lathe_pivot_scene *scene, lathe_pivot_overlay overlay, const char *path,
                            lathe_error *error);

#endif
