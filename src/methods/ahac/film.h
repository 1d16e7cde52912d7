/* A robot's poses through time, and the pictures and files that are made of them. */
#ifndef LATHE_METHODS_AHAC_FILM_H
#define LATHE_METHODS_AHAC_FILM_H

#include "methods/ahac/simulator.h"
#include "run/run.h"

typedef struct {
    const lathe_ahac_robot *robot;
    double *frames; /* [capacity, nq + 1]: q, and the contact signal of the step that led there */
    int64_t count, capacity;
} lathe_ahac_film;

bool lathe_ahac_film_open(lathe_ahac_film *film, const lathe_ahac_robot *robot, int64_t capacity,
                          lathe_error *error);
void lathe_ahac_film_keep(lathe_ahac_film *film, lathe_run *run);
/* Adds the first environment's pose, if there is room. */
void lathe_ahac_film_add(lathe_ahac_film *film, const lathe_ahac_batch *batch);

/* The last pose from the side, with earlier ones faint behind it. */
lathe_view *lathe_ahac_film_scene(const lathe_ahac_film *film, const char *title);
/* The views `robot` and `contact`. */
void lathe_ahac_film_show(const lathe_ahac_film *film, lathe_run *run, const char *title);
/* The artefacts `trajectory` and `filmstrip`. */
void lathe_ahac_film_save(const lathe_ahac_film *film, lathe_run *run);

#endif
