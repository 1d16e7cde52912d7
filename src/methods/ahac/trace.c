#include "methods/ahac/algebra.h"

#include <math.h>
#include <string.h>

term *lathe_ahac_trace_open(lathe_ahac_trace *trace, int inputs) {
    *trace = (lathe_ahac_trace){0};
    term *terms = lathe_alloc((size_t)inputs, sizeof *terms);
    for (int i = 0; i <= inputs; i++)
        *LATHE_PUSH(trace->nodes, trace->count) = (lathe_ahac_node){.operation = AHAC_INPUT};
    for (int i = 0; i < inputs; i++)
        terms[i] = (term){trace, i + 1, 1};
    return terms;
}

void lathe_ahac_trace_free(lathe_ahac_trace *trace) {
    free(trace->nodes);
    free(trace->table);
}

/* Where a node is in the table, or the empty place that it would take. */
static int *place_of(const lathe_ahac_trace *trace, const lathe_ahac_node *node) {
    uint64_t hash = ((uint64_t)node->a * 1000003 + (uint64_t)node->b) * 16 + node->operation;
    for (hash = hash * 0x9e3779b97f4a7c15 >> 32;; hash++) {
        int *place = &trace->table[hash & (trace->table_size - 1)];
        const lathe_ahac_node *other = &trace->nodes[*place];
        if (!*place || (other->operation == node->operation && other->a == node->a &&
                        other->b == node->b && other->k == node->k && other->l == node->l))
            return place;
    }
}

static term record(lathe_ahac_trace *trace, lathe_ahac_node node, double k) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every node but 0 has its trace
    if (2 * trace->count >= trace->table_size) {
        free(trace->table);
        for (trace->table_size = 1024; trace->table_size < 4 * trace->count;)
            trace->table_size *= 2;
        trace->table = lathe_alloc(trace->table_size, sizeof *trace->table);
        for (size_t i = 0; i < trace->count; i++)
            if (trace->nodes[i].operation != AHAC_INPUT)
                *place_of(trace, &trace->nodes[i]) = (int)i;
    }
    int *place = place_of(trace, &node);
    if (!*place) {
        *place = (int)trace->count;
        *LATHE_PUSH(trace->nodes, trace->count) = node;
    }
    return (term){trace, *place, k};
}

static term scaled(term a, double k) {
    return k == 0 ? constant(0) : (term){a.trace, a.node, k};
}

term lathe_ahac_add(term a, term b) {
    if (a.k == 0 || b.k == 0)
        return a.k == 0 ? b : a;
    if (a.node == b.node)
        return scaled(a, a.k + b.k);
    term late = a.node > b.node ? a : b, early = a.node > b.node ? b : a;
    double sign = late.k < 0 ? -1 : 1; /* so that a - b and b - a share a node */
    return record(late.trace,
                  (lathe_ahac_node){AHAC_SUM, late.node, early.node, sign * late.k, sign * early.k},
                  sign);
}

term lathe_ahac_multiply(term a, term b) {
    term late = a.node > b.node ? a : b, early = a.node > b.node ? b : a;
    if (!early.node)
        return scaled(late, a.k * b.k);
    return record(late.trace, (lathe_ahac_node){AHAC_PRODUCT, late.node, early.node, 1, 0},
                  a.k * b.k);
}

term lathe_ahac_apply(lathe_ahac_operation operation, term x) {
    if (x.node)
        return record(x.trace, (lathe_ahac_node){operation, x.node, 0, x.k, 0}, 1);
    switch (operation) {
    case AHAC_INVERSE:
        return constant(1 / x.k);
    case AHAC_ROOT:
        return constant(sqrt(x.k));
    case AHAC_SINE:
        return constant(sin(x.k));
    case AHAC_COSINE:
        return constant(cos(x.k));
    case AHAC_RAMP:
        return constant(x.k < 0 ? 0 : x.k);
    default:
        return constant(x.k > 0);
    }
}

/* dy / dx, for y = operation(x). */
static term slope(lathe_ahac_operation operation, term x, term y) {
    switch (operation) {
    case AHAC_INVERSE:
        return times(-1, square(y));
    case AHAC_ROOT:
        return times(0.5, inverse(y));
    case AHAC_SINE:
        return lathe_ahac_apply(AHAC_COSINE, x);
    case AHAC_COSINE:
        return times(-1, lathe_ahac_apply(AHAC_SINE, x));
    case AHAC_RAMP:
        return positive(x);
    default:
        return constant(0);
    }
}

static void credit(term *adjoints, int node, term amount) {
    if (node)
        adjoints[node] = add(adjoints[node], amount);
}

void lathe_ahac_trace_reverse(lathe_ahac_trace *trace, const term *outputs, const term *seeds,
                              int output_count, term *gradient, int input_count) {
    int count = (int)trace->count;
    term *adjoints = lathe_alloc((size_t)count, sizeof *adjoints);
    for (int j = 0; j < output_count; j++)
        credit(adjoints, outputs[j].node, times(outputs[j].k, seeds[j]));
    for (int i = count - 1; trace->nodes[i].operation != AHAC_INPUT; i--) {
        lathe_ahac_node node = trace->nodes[i];
        term g = adjoints[i];
        if (g.k == 0)
            continue;
        if (node.operation == AHAC_SUM) {
            credit(adjoints, node.a, times(node.k, g));
            credit(adjoints, node.b, times(node.l, g));
        } else if (node.operation == AHAC_PRODUCT) {
            credit(adjoints, node.a, mul(g, (term){trace, node.b, 1}));
            credit(adjoints, node.b, mul(g, (term){trace, node.a, 1}));
        } else {
            term dy = slope(node.operation, (term){trace, node.a, node.k}, (term){trace, i, 1});
            credit(adjoints, node.a, times(node.k, mul(g, dy)));
        }
    }
    memcpy(gradient, adjoints + 1, (size_t)input_count * sizeof *gradient);
    free(adjoints);
}
