/* What the parts of the MJCF reader share. The first refusal sticks, and reading goes on harmlessly
 * with whatever values were there. */
#ifndef LATHE_METHODS_AHAC_MJCF_H
#define LATHE_METHODS_AHAC_MJCF_H

#include "methods/ahac/robot.h"
#include "methods/ahac/xml.h"

typedef struct {
    lathe_ahac_robot *robot;
    lathe_error error;
    const lathe_ahac_element **classes; /* the <default> elements */
    size_t class_count;
    double angle; /* radians in the file's unit */
    const char *euler_order, *inertia_from_geom;
    double total_mass;
} lathe_ahac_mjcf;

enum { AHAC_MOST_LAYERS = 64 };

/* An element, and under it what its class and that one's ancestors say of its kind. */
typedef struct {
    lathe_ahac_mjcf *file;
    const lathe_ahac_element *layers[AHAC_MOST_LAYERS];
    int count;
} lathe_ahac_tag;

/* `kinds` lists the tags in a class that apply, or is NULL for an element that takes no defaults.
 */
lathe_ahac_tag lathe_ahac_tag_of(lathe_ahac_mjcf *file, const lathe_ahac_element *element,
                                 const char *kinds);
const char *lathe_ahac_tag_text(const lathe_ahac_tag *tag, const char *name, const char *fallback);
/* Lays from `least` to `most` numbers over `values`. False if no layer has the attribute. */
bool lathe_ahac_tag_numbers(const lathe_ahac_tag *tag, const char *name, int least, int most,
                            double *values);
double lathe_ahac_tag_amount(const lathe_ahac_tag *tag, const char *name,
                             double fallback); /* not negative */
int lathe_ahac_tag_choice(const lathe_ahac_tag *tag, const char *name,
                          const char *choices); /* the first if absent */
/* Whether `range` applies, by the attribute `flag` or else by being there. */
bool lathe_ahac_tag_limits(const lathe_ahac_tag *tag, const char *flag, const char *name,
                           double *range);
lathe_ahac_placement lathe_ahac_tag_placement(const lathe_ahac_tag *tag);
/* Notes the attributes in `ignored`, and refuses any other that is not in `read`, unless it is in
 * `inert` and is zero or false. */
void lathe_ahac_tag_check(const lathe_ahac_tag *tag, const char *read, const char *ignored,
                          const char *inert);

bool lathe_ahac_mjcf_refuse(lathe_ahac_mjcf *file, const lathe_ahac_element *element,
                            const char *format, ...) LATHE_PRINTF(3, 4);
void lathe_ahac_mjcf_unsupported(lathe_ahac_mjcf *file, const lathe_ahac_element *element);
void lathe_ahac_mjcf_ignore(lathe_ahac_mjcf *file, const char *what);
/* Adds the bodies under <worldbody>, with their joints and shapes. */
void lathe_ahac_mjcf_read_world(lathe_ahac_mjcf *file, const lathe_ahac_element *world);

/* Returns the length that it had. */
double lathe_ahac_normalise(double *x, int count);
/* The least rotation that takes z to a unit vector. */
void lathe_ahac_rotation_to(const double *z, double *rotation);

#endif
