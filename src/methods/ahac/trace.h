/* Arithmetic that records itself. Code written on terms runs once, when a robot is loaded, and
 * leaves a flat list of scalar operations, from which zeros, constant factors and repeated work
 * have dropped out. On constants alone it just computes, and needs no trace. */
#ifndef LATHE_METHODS_AHAC_TRACE_H
#define LATHE_METHODS_AHAC_TRACE_H

#include "base/memory.h"

/* With x = k * node a. */
typedef enum {
    AHAC_INPUT,
    AHAC_SUM,     /* x + l * node b */
    AHAC_PRODUCT, /* node a * node b */
    AHAC_INVERSE, /* 1 / x */
    AHAC_ROOT,
    AHAC_SINE,
    AHAC_COSINE,
    AHAC_RAMP, /* max(x, 0) */
    AHAC_STEP, /* 1 if x > 0, else 0 */
} lathe_ahac_operation;

typedef struct {
    lathe_ahac_operation operation;
    int a, b;
    double k, l;
} lathe_ahac_node;

/* Node 0 is the number 1, and the inputs follow it. */
typedef struct {
    lathe_ahac_node *nodes;
    size_t count;
    int *table; /* open addressing, to find a node that exists */
    size_t table_size;
} lathe_ahac_trace;

/* k * node. A constant has node 0 and no trace, so {0} is zero. */
typedef struct {
    lathe_ahac_trace *trace;
    int node;
    double k;
} lathe_ahac_term;

/* Returns the terms of the inputs, which the caller frees. */
lathe_ahac_term *lathe_ahac_trace_open(lathe_ahac_trace *trace, int inputs);
void lathe_ahac_trace_free(lathe_ahac_trace *trace);

lathe_ahac_term lathe_ahac_add(lathe_ahac_term a, lathe_ahac_term b);
lathe_ahac_term lathe_ahac_multiply(lathe_ahac_term a, lathe_ahac_term b);
lathe_ahac_term lathe_ahac_apply(lathe_ahac_operation operation, lathe_ahac_term x);

/* Reverse mode, itself recorded: gradient[i] = sum over j of seeds[j] d outputs[j] / d input i. */
void lathe_ahac_trace_reverse(lathe_ahac_trace *trace, const lathe_ahac_term *outputs,
                              const lathe_ahac_term *seeds, int output_count,
                              lathe_ahac_term *gradient, int input_count);

#endif
