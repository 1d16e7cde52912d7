/* Short names for sums, vectors and rotations of terms, for the files that hold equations. */
#ifndef LATHE_METHODS_AHAC_ALGEBRA_H
#define LATHE_METHODS_AHAC_ALGEBRA_H

#include "methods/ahac/trace.h"

typedef lathe_ahac_term term;
typedef struct {
    term at[3];
} vec;
typedef struct {
    vec row[3];
} mat;

static inline term constant(double k) {
    return (term){.k = k};
}

static inline term add(term a, term b) {
    return lathe_ahac_add(a, b);
}

static inline term mul(term a, term b) {
    return lathe_ahac_multiply(a, b);
}

static inline term times(double k, term a) {
    return mul(constant(k), a);
}

static inline term sub(term a, term b) {
    return add(a, times(-1, b));
}

static inline term shift(term a, double k) {
    return add(a, constant(k));
}

static inline term square(term a) {
    return mul(a, a);
}

static inline term inverse(term a) {
    return lathe_ahac_apply(AHAC_INVERSE, a);
}

static inline term root(term a) {
    return lathe_ahac_apply(AHAC_ROOT, a);
}

static inline term ramp(term a) {
    return lathe_ahac_apply(AHAC_RAMP, a);
}

static inline term positive(term a) {
    return lathe_ahac_apply(AHAC_STEP, a);
}

/* clamp(a, low, high) - a */
static inline term excess(term a, double low, double high) {
    return sub(ramp(sub(constant(low), a)), ramp(shift(a, -high)));
}

static inline vec vec_of(const double *x) {
    return (vec){{constant(x[0]), constant(x[1]), constant(x[2])}};
}

static inline vec vec_at(const term *x) {
    return (vec){{x[0], x[1], x[2]}};
}

static inline vec vec_add(vec a, vec b) {
    for (int i = 0; i < 3; i++)
        a.at[i] = add(a.at[i], b.at[i]);
    return a;
}

static inline vec vec_scale(term k, vec a) {
    for (int i = 0; i < 3; i++)
        a.at[i] = mul(k, a.at[i]);
    return a;
}

static inline vec vec_sub(vec a, vec b) {
    return vec_add(a, vec_scale(constant(-1), b));
}

static inline term dot(vec a, vec b) {
    term sum = {0};
    for (int i = 0; i < 3; i++)
        sum = add(sum, mul(a.at[i], b.at[i]));
    return sum;
}

static inline vec cross(vec a, vec b) {
    vec c;
    for (int i = 0; i < 3; i++) {
        term first = mul(a.at[(i + 1) % 3], b.at[(i + 2) % 3]);
        c.at[i] = sub(first, mul(a.at[(i + 2) % 3], b.at[(i + 1) % 3]));
    }
    return c;
}

static inline mat mat_of(const double *m) {
    return (mat){{vec_of(m), vec_of(m + 3), vec_of(m + 6)}};
}

static inline vec column(const mat *m, int j) {
    return (vec){{m->row[0].at[j], m->row[1].at[j], m->row[2].at[j]}};
}

static inline vec mat_apply(const mat *m, vec a) {
    vec b;
    for (int i = 0; i < 3; i++)
        b.at[i] = dot(m->row[i], a);
    return b;
}

static inline mat mat_mul(const mat *a, const mat *b) {
    mat c;
    for (int i = 0; i < 9; i++)
        c.row[i / 3].at[i % 3] = dot(a->row[i / 3], column(b, i % 3));
    return c;
}

/* Of a unit quaternion, w first. */
static inline mat mat_of_quaternion(const term *p) {
    mat m;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        term both = mul(p[1 + i], p[1 + j]), turn = mul(p[0], p[1 + k]);
        m.row[i].at[i] = shift(times(-2, add(square(p[1 + j]), square(p[1 + k]))), 1);
        m.row[i].at[j] = times(2, sub(both, turn));
        m.row[j].at[i] = times(2, add(both, turn));
    }
    return m;
}

/* Rodrigues' rotation about a constant unit axis. */
static inline mat mat_of_turn(const double *axis, term angle) {
    term c = lathe_ahac_apply(AHAC_COSINE, angle), s = lathe_ahac_apply(AHAC_SINE, angle);
    mat m;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            double along = axis[i] * axis[j];
            double skew = i == j ? 0 : (j == (i + 1) % 3 ? -1 : 1) * axis[3 - i - j];
            m.row[i].at[j] = add(shift(times((i == j) - along, c), along), times(skew, s));
        }
    return m;
}

#endif
