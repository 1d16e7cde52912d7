/* Bodies, with their joints, shapes and masses. */
#include "methods/ahac/mjcf.h"

#include <math.h>

#define PLACED "pos,quat,euler,axisangle,xyaxes,zaxis"

enum { MOST_BODIES = 512, MOST_SHAPES = 1024 };

/* Adds a mass, whose inertia is given in its own axes, to the body's. */
static void add_mass(lathe_ahac_body *body, double mass, const lathe_ahac_placement *at,
                     const double *inertia) {
    if (mass <= 0)
        return;
    double total = body->mass + mass, reduced = body->mass * mass / total, gap[3], squared = 0;
    for (int i = 0; i < 3; i++) {
        gap[i] = at->position[i] - body->centre[i];
        squared += gap[i] * gap[i];
        body->centre[i] += mass / total * gap[i];
    }
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            body->inertia[3 * i + j] += reduced * ((i == j) * squared - gap[i] * gap[j]);
            for (int k = 0; k < 9; k++)
                body->inertia[3 * i + j] +=
                    at->rotation[3 * i + k / 3] * inertia[k] * at->rotation[3 * j + k % 3];
        }
    body->mass = total;
}

static void read_inertial(lathe_ahac_mjcf *file, const lathe_ahac_element *element,
                          lathe_ahac_body *body) {
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, NULL);
    lathe_ahac_tag_check(&tag, PLACED ",mass,diaginertia,fullinertia", NULL, NULL);
    lathe_ahac_placement at = lathe_ahac_tag_placement(&tag);
    double x[6] = {0}, mass = lathe_ahac_tag_amount(&tag, "mass", NAN);
    if (lathe_ahac_tag_numbers(&tag, "diaginertia", 3, 3, x) +
                lathe_ahac_tag_numbers(&tag, "fullinertia", 6, 6, x) >
            1 ||
        isnan(mass))
        lathe_ahac_mjcf_refuse(file, element,
                               "it needs a mass, and one of diaginertia and fullinertia");
    double minor = x[0] * x[1] - x[3] * x[3];
    double determinant =
        x[2] * minor - x[0] * x[5] * x[5] - x[1] * x[4] * x[4] + 2 * x[3] * x[4] * x[5];
    if (fmin(fmin(x[0], x[1]), fmin(x[2], fmin(minor, determinant))) < 0)
        lathe_ahac_mjcf_refuse(file, element, "an inertia cannot be negative");
    add_mass(body, mass, &at, (double[]){x[0], x[3], x[4], x[3], x[1], x[5], x[4], x[5], x[2]});
}

/* The volume, and the inertia of a unit mass. `half` is a box's half sizes, or 0, 0 and the
 * half-length of a capsule: a cylinder and two hemispheres. */
static double measure(double r, const double *half, double *inertia) {
    if (r == 0) {
        for (int i = 0; i < 3; i++)
            inertia[4 * i] = (pow(half[(i + 1) % 3], 2) + pow(half[(i + 2) % 3], 2)) / 3;
        return 8 * half[0] * half[1] * half[2];
    }
    double h = half[2], tube = 2 * M_PI * r * r * h, ends = 4 * M_PI * r * r * r / 3;
    inertia[0] = inertia[4] =
        (tube * (r * r / 4 + h * h / 3) + ends * (0.4 * r * r + h * h + 0.75 * r * h)) /
        (tube + ends);
    inertia[8] = (tube / 2 + 0.4 * ends) * r * r / (tube + ends);
    return tube + ends;
}

static void place_between(const lathe_ahac_tag *tag, bool box, lathe_ahac_placement *at,
                          double *size) {
    double ends[6], axis[3];
    if (!lathe_ahac_tag_numbers(tag, "fromto", 6, 6, ends))
        return;
    for (int i = 0; i < 3; i++) {
        at->position[i] = (ends[i] + ends[3 + i]) / 2;
        axis[i] = ends[i] - ends[3 + i];
    }
    size[1] = size[0];
    size[box ? 2 : 1] = lathe_ahac_normalise(axis, 3) / 2;
    lathe_ahac_rotation_to(axis, at->rotation);
}

static void read_geom(lathe_ahac_mjcf *file, const lathe_ahac_element *element, int index,
                      bool weighs) {
    lathe_ahac_robot *robot = file->robot;
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, "geom");
    const char *type = lathe_ahac_tag_text(&tag, "type", "sphere");
    bool moves = robot->bodies[index].moves, box = lathe_same(type, "box"),
         capsule = lathe_same(type, "capsule");
    bool collides = moves && lathe_ahac_tag_amount(&tag, "contype", 1) +
                                     lathe_ahac_tag_amount(&tag, "conaffinity", 1) >
                                 0;
    double density = lathe_ahac_tag_amount(&tag, "density", 1000),
           mass = lathe_ahac_tag_amount(&tag, "mass", NAN);
    bool fitted = lathe_ahac_tag_text(&tag, "mesh", NULL);
    if (fitted || !(box || capsule || lathe_same(type, "sphere"))) {
        if (collides || (moves && weighs && (isnan(mass) ? density : mass) > 0))
            lathe_ahac_mjcf_refuse(file, element,
                                   "a %.40s that %s is not supported; use a sphere, capsule or box",
                                   fitted ? "mesh" : type, collides ? "collides" : "gives mass");
        lathe_ahac_mjcf_ignore(file, moves ? "shapes that are only for looks" : "world geoms");
        return;
    }
    lathe_ahac_tag_check(
        &tag, PLACED ",type,size,fromto,density,mass,contype,conaffinity",
        "condim,friction,margin,gap,solref,solimp,solmix,priority,fluidshape,fluidcoef",
        "shellinertia");
    lathe_ahac_placement at = lathe_ahac_tag_placement(&tag);
    double size[3] = {0}, inertia[9] = {0};
    lathe_ahac_tag_numbers(&tag, "size", 1, 3, size);
    if (box || capsule)
        place_between(&tag, box, &at, size);
    else if (lathe_ahac_tag_text(&tag, "fromto", NULL))
        lathe_ahac_mjcf_refuse(file, element,
                               "fromto needs a capsule or a box, and this is a sphere");
    if (size[0] <= 0 || ((box || capsule) && size[1] <= 0) || (box && size[2] <= 0))
        lathe_ahac_mjcf_refuse(file, element, "a %s needs a size of %d above 0", type,
                               1 + capsule + 2 * box);
    if (robot->shape_count == MOST_SHAPES)
        lathe_ahac_mjcf_refuse(file, element, "there are more than %d shapes", MOST_SHAPES);
    const double *half = box ? size : (double[]){0, 0, capsule ? size[1] : 0};
    lathe_ahac_shape shape = {index, box ? 8 : 1 + capsule, .radius = box ? 0 : size[0],
                              .collides = collides};
    for (int p = 0; p < shape.count; p++)
        for (int i = 0; i < 3; i++) {
            shape.points[p][i] = at.position[i];
            for (int j = 0; j < 3; j++)
                shape.points[p][i] +=
                    at.rotation[3 * i + j] * half[j] * (p >> (box ? j : 0) & 1 ? 1 : -1);
            if (fabs(shape.points[p][i]) < 1e-15)
                shape.points[p][i] = 0;
        }
    *LATHE_PUSH(robot->shapes, robot->shape_count) = shape;
    double volume = measure(shape.radius, half, inertia);
    mass = isnan(mass) ? density * volume : mass;
    for (int i = 0; i < 9; i++)
        inertia[i] *= mass;
    if (weighs)
        add_mass(&robot->bodies[index], mass, &at, inertia);
}

/* A free body starts where the file places it. */
static void start_free(const lathe_ahac_placement *at, double *q) {
    const double *m = at->rotation;
    /* Each row is the quaternion times one of its entries; the largest is the most exact. */
    const double rows[4][4] = {{1 + m[0] + m[4] + m[8], m[7] - m[5], m[2] - m[6], m[3] - m[1]},
                               {m[7] - m[5], 1 + m[0] - m[4] - m[8], m[1] + m[3], m[2] + m[6]},
                               {m[2] - m[6], m[1] + m[3], 1 - m[0] + m[4] - m[8], m[5] + m[7]},
                               {m[3] - m[1], m[2] + m[6], m[5] + m[7], 1 - m[0] - m[4] + m[8]}};
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = rows[i][i] > rows[best][best] ? i : best;
    memcpy(q, at->position, sizeof at->position);
    for (int i = 0; i < 4; i++)
        q[3 + i] = rows[best][0] < 0 ? -rows[best][i] : rows[best][i];
}

static void read_joint(lathe_ahac_mjcf *file, const lathe_ahac_element *element, int index) {
    lathe_ahac_robot *robot = file->robot;
    lathe_ahac_body *body = &robot->bodies[index];
    bool bare = lathe_same(element->tag, "freejoint");
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, bare ? NULL : "joint");
    lathe_ahac_tag_check(
        &tag, "type,axis,pos,ref,range,limited,armature,damping,stiffness,springref",
        "margin,frictionloss,solreflimit,solimplimit,solreffriction,solimpfriction",
        "springdamper,actuatorfrcrange,actuatorfrclimited,actuatorgravcomp,align");
    lathe_ahac_joint joint = {.body = index, .q = robot->nq, .v = robot->nv, .axis = {0, 0, 1}};
    joint.kind =
        bare ? AHAC_FREE
             : (lathe_ahac_joint_kind)lathe_ahac_tag_choice(&tag, "type", "hinge,slide,free");
    bool is_free = joint.kind == AHAC_FREE;
    lathe_ahac_tag_numbers(&tag, "axis", 3, 3, joint.axis);
    lathe_ahac_tag_numbers(&tag, "pos", 3, 3, joint.position);
    lathe_ahac_tag_numbers(&tag, "ref", 1, 1, &joint.ref);
    lathe_ahac_tag_numbers(&tag, "springref", 1, 1, &joint.springref);
    joint.limited = !is_free && lathe_ahac_tag_limits(&tag, "limited", "range", joint.range);
    joint.armature = lathe_ahac_tag_amount(&tag, "armature", 0);
    joint.damping = lathe_ahac_tag_amount(&tag, "damping", 0);
    joint.stiffness = lathe_ahac_tag_amount(&tag, "stiffness", 0);
    double unit = joint.kind == AHAC_HINGE ? file->angle : 1;
    joint.ref *= unit;
    joint.springref *= unit;
    joint.range[0] *= unit;
    joint.range[1] *= unit;
    if (lathe_ahac_normalise(joint.axis, 3) < 1e-10 && !is_free)
        lathe_ahac_mjcf_refuse(file, element, "axis has no direction");
    if (is_free && joint.stiffness > 0)
        lathe_ahac_mjcf_refuse(file, element, "stiffness on a free joint is not supported");
    if (body->jointed ? is_free || robot->joints[robot->joint_count - 1].kind == AHAC_FREE
                      : is_free && body->parent >= 0)
        lathe_ahac_mjcf_refuse(file, element,
                               "a free joint must be the only joint of a top-level body");
    if (robot->nv + (is_free ? 6 : 1) > AHAC_MOST_DOFS)
        lathe_ahac_mjcf_refuse(file, element, "there are more than %d degrees of freedom",
                               AHAC_MOST_DOFS);
    if (file->error.code)
        return;
    robot->start[joint.q] = joint.ref;
    if (is_free)
        start_free(&body->placement, robot->start + joint.q);
    joint.name = lathe_copy(lathe_ahac_xml_get(element, "name"));
    *LATHE_PUSH(robot->joints, robot->joint_count) = joint;
    robot->nq += is_free ? 7 : 1;
    robot->nv += is_free ? 6 : 1;
    body->jointed = body->moves = true;
}

static void pass_over(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    if (lathe_listed("site,camera,light", element->tag))
        lathe_ahac_mjcf_ignore(file, element->tag);
    else
        lathe_ahac_mjcf_unsupported(file, element);
}

/* Returns its mass, with that of the bodies welded to it. */
static double read_body(lathe_ahac_mjcf *file, const lathe_ahac_element *element, int parent) {
    lathe_ahac_robot *robot = file->robot;
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, NULL);
    lathe_ahac_tag_check(&tag, PLACED ",childclass", NULL, "mocap,gravcomp");
    if (robot->body_count == MOST_BODIES)
        lathe_ahac_mjcf_refuse(file, element, "there are more than %d bodies", MOST_BODIES);
    if (file->error.code)
        return 0;
    int index = (int)robot->body_count;
    lathe_ahac_body body = {parent, lathe_ahac_tag_placement(&tag),
                            .moves = parent >= 0 && robot->bodies[parent].moves};
    *LATHE_PUSH(robot->bodies, robot->body_count) = body;
    bool from_geoms = !lathe_same(file->inertia_from_geom, "false");
    AHAC_EACH_CHILD (child, element) {
        if (lathe_listed("joint,freejoint", child->tag)) {
            read_joint(file, child, index);
        } else if (lathe_same(child->tag, "inertial") &&
                   !lathe_same(file->inertia_from_geom, "true")) {
            read_inertial(file, child, &robot->bodies[index]);
            from_geoms = false;
        } else if (!lathe_listed("body,geom,inertial", child->tag)) {
            pass_over(file, child);
        }
    }
    AHAC_EACH_CHILD (child, element)
        if (lathe_same(child->tag, "geom") && !file->error.code)
            read_geom(file, child, index, from_geoms);
    AHAC_EACH_CHILD (child, element) /* with no geom to weigh, it stands after all */
        if (lathe_same(child->tag, "inertial") && from_geoms && robot->bodies[index].mass == 0)
            read_inertial(file, child, &robot->bodies[index]);
    double mass = robot->bodies[index].mass;
    AHAC_EACH_CHILD (child, element)
        if (lathe_same(child->tag, "body"))
            mass += read_body(file, child, index);
    if (robot->bodies[index].jointed && !(mass > 1e-15))
        lathe_ahac_mjcf_refuse(file, element,
                               "it moves and has no mass; give it a geom or an inertial");
    return robot->bodies[index].jointed ? 0 : mass;
}

void lathe_ahac_mjcf_read_world(lathe_ahac_mjcf *file, const lathe_ahac_element *world) {
    AHAC_EACH_CHILD (child, world) {
        if (lathe_same(child->tag, "body"))
            read_body(file, child, -1);
        else if (lathe_same(child->tag, "geom"))
            lathe_ahac_mjcf_ignore(file, "world geoms");
        else
            pass_over(file, child);
    }
}
