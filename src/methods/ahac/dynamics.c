/* (M + armature) qacc = tau - bias + J^T f, by recursive Newton-Euler, composite rigid bodies and a
 * sparse L^T D L (Featherstone 2008). Spatial vectors have the world's axes, and are taken at the
 * place where their tree's first body now is, so that nothing grows with the distance walked. */
#include "methods/ahac/dynamics.h"

#include "methods/ahac/algebra.h"

#include <math.h>

static const double LIMIT_STIFFNESS = 1000;

typedef struct {
    vec angular, linear;
} spatial;

typedef struct {
    double mass;
    vec moment; /* mass times the centre */
    mat rotational;
} inertia;

typedef struct {
    vec origin, position; /* the second is from the first */
    mat rotation;
    spatial velocity, acceleration; /* the second at qacc = 0, with gravity as a lift */
    spatial force;
    inertia inertia;
    int last_dof; /* of it or its nearest ancestor with one; else -1 */
} link;

typedef struct {
    spatial motion;
    int parent, body;
    const lathe_ahac_joint *joint;
} dof;

typedef struct {
    const lathe_ahac_robot *robot;
    link *links;
    dof *dofs;
    term *mass; /* [nv, nv], below the diagonal; then its factors, with 1 / D on the diagonal */
} tree;

static spatial spatial_add(spatial a, spatial b) {
    vec angular = vec_add(a.angular, b.angular);
    return (spatial){angular, vec_add(a.linear, b.linear)};
}

static spatial spatial_scale(term k, spatial a) {
    vec angular = vec_scale(k, a.angular);
    return (spatial){angular, vec_scale(k, a.linear)};
}

static term power(spatial motion, spatial force) {
    return add(dot(motion.angular, force.angular), dot(motion.linear, force.linear));
}

static spatial momentum(const inertia *i, spatial v) {
    vec angular = vec_add(mat_apply(&i->rotational, v.angular), cross(i->moment, v.linear));
    return (spatial){angular,
                     vec_sub(vec_scale(constant(i->mass), v.linear), cross(i->moment, v.angular))};
}

static vec velocity_at(spatial v, vec point) {
    return vec_add(v.linear, cross(v.angular, point));
}

static vec place_on(const link *l, const double *point) {
    return vec_add(l->position, mat_apply(&l->rotation, vec_of(point)));
}

/* Moves a link through a joint, whose motions it notes about the link's present origin. */
static void pass_joint(tree *t, link *l, const lathe_ahac_joint *joint, const term *q) {
    dof *d = &t->dofs[joint->v];
    for (int i = 0; i < (joint->kind == AHAC_FREE ? 6 : 1); i++) {
        d[i] = (dof){.parent = l->last_dof, .body = joint->body, .joint = joint};
        l->last_dof = joint->v + i;
    }
    if (joint->kind == AHAC_FREE) {
        l->position = vec_at(q);
        l->rotation = mat_of_quaternion(q + 3);
        for (int i = 0; i < 3; i++) {
            d[i].motion.linear.at[i] = constant(1);
            d[3 + i].motion.angular = column(&l->rotation, i);
            d[3 + i].motion.linear = l->position;
        }
        return;
    }
    vec axis = mat_apply(&l->rotation, vec_of(joint->axis));
    term moved = shift(*q, -joint->ref);
    if (joint->kind == AHAC_SLIDE) {
        d->motion.linear = axis;
        l->position = vec_add(l->position, vec_scale(moved, axis));
        return;
    }
    vec anchor = place_on(l, joint->position);
    mat turn = mat_of_turn(joint->axis, moved);
    l->rotation = mat_mul(&l->rotation, &turn);
    l->position = vec_sub(anchor, mat_apply(&l->rotation, vec_of(joint->position)));
    d->motion = (spatial){axis, anchor};
}

static bool turns(const dof *d, int index) {
    return d->joint->kind == AHAC_HINGE || index - d->joint->v >= 3;
}

static tree place_links(const lathe_ahac_robot *robot, const term *q) {
    tree t = {robot, lathe_alloc(robot->body_count, sizeof(link)),
              lathe_alloc((size_t)robot->nv, sizeof(dof)), NULL};
    const link world = {.rotation = mat_of((double[]){1, 0, 0, 0, 1, 0, 0, 0, 1}), .last_dof = -1};
    for (size_t b = 0, j = 0, d = 0; b < robot->body_count; b++) {
        const lathe_ahac_body *body = &robot->bodies[b];
        const link *parent = body->parent < 0 ? &world : &t.links[body->parent];
        mat turn = mat_of(body->placement.rotation);
        link *l = &t.links[b];
        *l = (link){parent->origin, place_on(parent, body->placement.position),
                    .last_dof = parent->last_dof};
        l->rotation = mat_mul(&parent->rotation, &turn);
        for (; j < robot->joint_count && robot->joints[j].body == (int)b; j++)
            pass_joint(&t, l, &robot->joints[j], q + robot->joints[j].q);
        vec moved = {0};
        if (body->parent < 0) {
            moved = l->origin = l->position;
            l->position = (vec){0};
        }
        /* Until here, the linear part of a turning motion has held its anchor. */
        for (; body->jointed && (int)d <= l->last_dof; d++) {
            spatial *motion = &t.dofs[d].motion;
            if (turns(&t.dofs[d], (int)d))
                motion->linear = cross(vec_sub(motion->linear, moved), motion->angular);
        }
    }
    return t;
}

static void free_tree(tree *t) {
    free(t->links);
    free(t->dofs);
    free(t->mass);
}

static void move_links(tree *t, const term *v) {
    const link world = {.acceleration.linear = vec_scale(constant(-1), vec_of(t->robot->gravity))};
    for (int b = 0, d = 0; b < (int)t->robot->body_count; b++) {
        int parent = t->robot->bodies[b].parent;
        link *l = &t->links[b];
        l->velocity = (parent < 0 ? &world : &t->links[parent])->velocity;
        l->acceleration = (parent < 0 ? &world : &t->links[parent])->acceleration;
        while (d < t->robot->nv && t->dofs[d].body == b) {
            spatial own = {0}, before = l->velocity;
            /* A free joint's three turns happen at once, and not one after another. */
            for (int end = d + (t->dofs[d].joint->kind == AHAC_FREE ? 3 : 1); d < end; d++)
                own = spatial_add(own, spatial_scale(v[d], t->dofs[d].motion));
            spatial drift = {.angular = cross(before.angular, own.angular)};
            drift.linear =
                vec_add(cross(before.angular, own.linear), cross(before.linear, own.angular));
            l->acceleration = spatial_add(l->acceleration, drift);
            l->velocity = spatial_add(before, own);
        }
    }
}

/* R I R^T = s + R (I - s) R^T, and with s the middle of I's diagonal, little is left to turn. */
static inertia inertia_of(const lathe_ahac_body *body, const link *l) {
    const double *own = body->inertia;
    double s = fmax(fmin(own[0], own[4]), fmin(fmax(own[0], own[4]), own[8])), rest[9];
    for (int i = 0; i < 9; i++) {
        rest[i] = own[i] - (i % 4 ? 0 : s);
        rest[i] = fabs(rest[i]) < 1e-15 * s ? 0 : rest[i];
    }
    mat local = mat_of(rest), half = mat_mul(&l->rotation, &local);
    vec c = place_on(l, body->centre);
    inertia result = {body->mass, .moment = vec_scale(constant(body->mass), c)};
    for (int i = 0; i < 3; i++)
        for (int j = 0; j <= i; j++) {
            term offset = i == j ? add(square(c.at[(i + 1) % 3]), square(c.at[(i + 2) % 3]))
                                 : times(-1, mul(c.at[i], c.at[j]));
            term entry = add(dot(half.row[i], l->rotation.row[j]), times(body->mass, offset));
            result.rotational.row[i].at[j] = result.rotational.row[j].at[i] =
                shift(entry, i == j ? s : 0);
        }
    return result;
}

static void weigh_links(tree *t) {
    for (size_t b = 0; b < t->robot->body_count; b++) {
        link *l = &t->links[b];
        l->inertia = inertia_of(&t->robot->bodies[b], l);
        spatial v = l->velocity, p = momentum(&l->inertia, v);
        spatial turning = {.linear = cross(v.angular, p.linear)};
        turning.angular = vec_add(cross(v.angular, p.angular), cross(v.linear, p.linear));
        l->force = spatial_add(momentum(&l->inertia, l->acceleration), turning);
    }
}

term lathe_ahac_normal_force(const lathe_ahac_physics *physics, term depth, term speed) {
    return mul(depth, shift(times(physics->kd, ramp(times(-1, speed))), physics->ke));
}

term lathe_ahac_sliding_drag(const lathe_ahac_physics *physics, term depth, term squared_speed) {
    term coulomb =
        times(physics->mu * physics->ke, mul(depth, inverse(root(shift(squared_speed, 1e-12)))));
    return sub(constant(physics->kf), ramp(sub(constant(physics->kf), coulomb))); /* the lesser */
}

/* Returns the ground's total force. */
static vec touch_ground(tree *t, const lathe_ahac_physics *physics) {
    vec total = {0};
    for (size_t s = 0; s < t->robot->shape_count; s++) {
        const lathe_ahac_shape *shape = &t->robot->shapes[s];
        link *l = &t->links[shape->body];
        for (int p = 0; shape->collides && p < shape->count; p++) {
            vec at = place_on(l, shape->points[p]);
            at.at[2] = shift(at.at[2], -shape->radius);
            term depth = ramp(times(-1, add(at.at[2], l->origin.at[2])));
            vec w = velocity_at(l->velocity, at);
            term drag =
                lathe_ahac_sliding_drag(physics, depth, add(square(w.at[0]), square(w.at[1])));
            vec f = vec_scale(times(-1, drag), w);
            f.at[2] = lathe_ahac_normal_force(physics, depth, w.at[2]);
            l->force.angular = vec_sub(l->force.angular, cross(at, f));
            l->force.linear = vec_sub(l->force.linear, f);
            total = vec_add(total, f);
        }
    }
    return total;
}

/* After it each link has the force and the inertia of all that it carries. */
static void gather_links(tree *t) {
    for (size_t b = t->robot->body_count; b--;) {
        if (t->robot->bodies[b].parent < 0)
            continue;
        link *l = &t->links[b], *parent = &t->links[t->robot->bodies[b].parent];
        parent->force = spatial_add(parent->force, l->force);
        parent->inertia.mass += l->inertia.mass;
        parent->inertia.moment = vec_add(parent->inertia.moment, l->inertia.moment);
        for (int i = 0; i < 3; i++)
            parent->inertia.rotational.row[i] =
                vec_add(parent->inertia.rotational.row[i], l->inertia.rotational.row[i]);
    }
}

static void factor_mass(tree *t) {
    int n = t->robot->nv;
    term *m = t->mass = lathe_alloc((size_t)n * (size_t)n, sizeof *m);
    for (int i = 0; i < n; i++) {
        spatial f = momentum(&t->links[t->dofs[i].body].inertia, t->dofs[i].motion);
        for (int j = i; j >= 0; j = t->dofs[j].parent)
            m[i * n + j] =
                shift(power(t->dofs[j].motion, f), i == j ? t->dofs[i].joint->armature : 0);
    }
    for (int k = n - 1; k >= 0; k--) {
        m[k * n + k] = inverse(m[k * n + k]);
        for (int i = t->dofs[k].parent; i >= 0; i = t->dofs[i].parent) {
            term ratio = mul(m[k * n + i], m[k * n + k]);
            for (int j = i; j >= 0; j = t->dofs[j].parent)
                m[i * n + j] = sub(m[i * n + j], mul(ratio, m[k * n + j]));
            m[k * n + i] = ratio;
        }
    }
}

static void solve(const tree *t, term *x) {
    int n = t->robot->nv;
    for (int i = n - 1; i >= 0; i--)
        for (int j = t->dofs[i].parent; j >= 0; j = t->dofs[j].parent)
            x[j] = sub(x[j], mul(t->mass[i * n + j], x[i]));
    for (int i = 0; i < n; i++) {
        x[i] = mul(x[i], t->mass[i * n + i]);
        for (int j = t->dofs[i].parent; j >= 0; j = t->dofs[j].parent)
            x[i] = sub(x[i], mul(t->mass[i * n + j], x[j]));
    }
}

/* Returns the ground's total force. */
static vec accelerate(const lathe_ahac_robot *robot, const lathe_ahac_physics *physics,
                      const term *state, term *qacc) {
    const term *v = state + robot->nq, *ctrl = state + lathe_ahac_ctrl_at(robot);
    tree t = place_links(robot, state);
    move_links(&t, v);
    weigh_links(&t);
    vec ground = physics->contact ? touch_ground(&t, physics) : (vec){0};
    gather_links(&t);
    for (int i = 0; i < robot->nv; i++) {
        const lathe_ahac_joint *joint = t.dofs[i].joint;
        term q = state[joint->q];
        term tau = add(times(-joint->damping, v[i]),
                       times(-joint->stiffness, shift(q, -joint->springref)));
        if (joint->limited)
            tau = add(tau, times(LIMIT_STIFFNESS, excess(q, joint->range[0], joint->range[1])));
        qacc[i] = sub(tau, power(t.dofs[i].motion, t.links[joint->body].force));
    }
    for (size_t i = 0; i < robot->motor_count; i++) {
        const lathe_ahac_motor *motor = &robot->motors[i];
        term u = motor->limited ? add(ctrl[i], excess(ctrl[i], motor->range[0], motor->range[1]))
                                : ctrl[i];
        qacc[motor->v] = add(qacc[motor->v], times(motor->gear, u));
    }
    factor_mass(&t);
    solve(&t, qacc);
    free_tree(&t);
    return ground;
}

/* normalise(p + (h / 2) p * (0, omega)) */
static void turn_quaternion(const term *p, vec omega, double h, term *next) {
    vec axis = vec_at(p + 1), change = vec_add(vec_scale(p[0], omega), cross(axis, omega));
    term w = sub(p[0], times(h / 2, dot(axis, omega)));
    axis = vec_add(axis, vec_scale(constant(h / 2), change));
    term scale = inverse(root(add(square(w), dot(axis, axis))));
    for (int i = 0; i < 4; i++)
        next[i] = mul(scale, i ? axis.at[i - 1] : w);
}

void lathe_ahac_substep(const lathe_ahac_robot *robot, const lathe_ahac_physics *physics,
                        const term *state, term *next) {
    double h = 1.0 / (AHAC_RATE * physics->substeps);
    term *v = next + robot->nq;
    memcpy(next, state, (size_t)lathe_ahac_state_size(robot) * sizeof *next);
    vec ground = accelerate(robot, physics, state, v);
    for (int i = 0; i < robot->nv; i++)
        v[i] = add(state[robot->nq + i], times(h, v[i]));
    for (size_t j = 0; j < robot->joint_count; j++) {
        const lathe_ahac_joint *joint = &robot->joints[j];
        for (int i = 0; i < (joint->kind == AHAC_FREE ? 3 : 1); i++)
            next[joint->q + i] = add(state[joint->q + i], times(h, v[joint->v + i]));
        if (joint->kind == AHAC_FREE)
            turn_quaternion(state + joint->q + 3, vec_at(v + joint->v + 3), h, next + joint->q + 3);
    }
    term *tallies = next + lathe_ahac_tallies_at(robot);
    tallies[AHAC_SQUARED_FORCE] =
        add(tallies[AHAC_SQUARED_FORCE], times(1.0 / physics->substeps, dot(ground, ground)));
    tallies[AHAC_LAST_FORCE] = ground.at[2];
}

term lathe_ahac_contact_signal(const lathe_ahac_robot *robot, const term *state) {
    double gravity = hypot(hypot(robot->gravity[0], robot->gravity[1]), robot->gravity[2]);
    term force = root(shift(state[lathe_ahac_tallies_at(robot) + AHAC_SQUARED_FORCE], 1e-12));
    return times(1 / (robot->mass * (gravity > 0 ? gravity : 9.81)), force);
}

lathe_ahac_torso lathe_ahac_torso_of(const lathe_ahac_robot *robot, const term *state) {
    tree t = place_links(robot, state);
    move_links(&t, state + robot->nq);
    const link *l = &t.links[robot->joints[0].body];
    vec at = vec_add(l->origin, l->position);
    lathe_ahac_torso torso = {at.at[0], at.at[2], velocity_at(l->velocity, l->position).at[0],
                              l->rotation.row[2].at[2], l->rotation.row[0].at[0]};
    free_tree(&t);
    return torso;
}

term *lathe_ahac_constants(const double *numbers, int count) {
    term *terms = lathe_alloc((size_t)count, sizeof *terms);
    for (int i = 0; i < count; i++)
        terms[i] = constant(numbers[i]);
    return terms;
}

void lathe_ahac_accelerations(const lathe_ahac_robot *robot, const lathe_ahac_physics *physics,
                              const double *state, double *qacc) {
    term *terms = lathe_ahac_constants(state, lathe_ahac_state_size(robot)),
         result[AHAC_MOST_DOFS] = {0};
    accelerate(robot, physics, terms, result);
    for (int i = 0; i < robot->nv; i++)
        qacc[i] = result[i].k;
    free(terms);
}

lathe_ahac_shape *lathe_ahac_pose(const lathe_ahac_robot *robot, const double *q) {
    term *terms = lathe_ahac_constants(q, robot->nq);
    tree t = place_links(robot, terms);
    lathe_ahac_shape *shapes = lathe_alloc(robot->shape_count, sizeof *shapes);
    for (size_t s = 0; s < robot->shape_count; s++) {
        shapes[s] = robot->shapes[s];
        const link *l = &t.links[shapes[s].body];
        for (int p = 0; p < shapes[s].count; p++) {
            vec at = vec_add(l->origin, place_on(l, shapes[s].points[p]));
            for (int i = 0; i < 3; i++)
                shapes[s].points[p][i] = at.at[i].k;
        }
    }
    free_tree(&t);
    free(terms);
    return shapes;
}

/* trace(J A J^T): how readily a point gives way. */
static double mobility(const tree *t, const link *l, vec point) {
    double total = 0;
    for (int axis = 0; axis < 3; axis++) {
        term row[AHAC_MOST_DOFS] = {0}, x[AHAC_MOST_DOFS] = {0};
        for (int d = l->last_dof; d >= 0; d = t->dofs[d].parent)
            x[d] = row[d] = velocity_at(t->dofs[d].motion, point).at[axis];
        solve(t, x);
        for (int d = 0; d < t->robot->nv; d++)
            total += row[d].k * x[d].k;
    }
    return total;
}

lathe_ahac_stiffness lathe_ahac_stiffness_of(const lathe_ahac_robot *robot,
                                             const lathe_ahac_physics *physics) {
    term *q = lathe_ahac_constants(robot->start, robot->nq);
    tree t = place_links(robot, q);
    weigh_links(&t);
    gather_links(&t);
    factor_mass(&t);
    double most = 0, joints = 0;
    bool singular = false;
    for (size_t s = 0; s < robot->shape_count; s++) {
        const lathe_ahac_shape *shape = &robot->shapes[s];
        const link *l = &t.links[shape->body];
        for (int p = 0; shape->collides && p < shape->count; p++)
            most = fmax(most, mobility(&t, l, place_on(l, shape->points[p])));
    }
    for (int i = 0; i < robot->nv; i++) {
        const lathe_ahac_joint *joint = t.dofs[i].joint;
        term x[AHAC_MOST_DOFS] = {0};
        x[i] = constant(1);
        solve(&t, x);
        singular |= !(x[i].k > 0 && x[i].k < 1e14);
        double spring = joint->stiffness + (joint->limited ? LIMIT_STIFFNESS : 0);
        joints = fmax(joints, fmax(joint->damping * x[i].k, sqrt(spring * x[i].k)));
    }
    free_tree(&t);
    free(q);
    return (lathe_ahac_stiffness){physics->kf * most / AHAC_RATE,
                                  sqrt(physics->ke * most) / AHAC_RATE,
                                  singular ? NAN : joints / AHAC_RATE};
}
