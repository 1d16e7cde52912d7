/* The network simplex method on a complete bipartite graph.
 *
 * A basis is a spanning tree, hung from an extra root through which all mass passes at first, at a
 * price above any direct route. Each node stores the arc to its parent. Arcs run from sources to
 * targets, so a source's arc points up the tree and a target's down. Ties for the leaving arc
 * follow Cunningham's rule, which keeps the tree strongly feasible and so rules out cycling. */
#include "numeric/transport.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { NONE = -1 };

typedef struct {
    int64_t parent, depth, first_child, next, previous;
    double flow, cost; /* of the arc to the parent */
} node;

typedef struct {
    const lathe_transport *problem;
    int64_t root; /* sources come first, then targets, then the root */
    node *nodes;
    double *potential; /* an arc's reduced cost is cost + potential[source] - potential[target] */
    double tolerance;
    int64_t next_row, rows_per_block;
} simplex;

static bool is_source(const simplex *s, int64_t at) {
    return at < s->problem->sources;
}

static void attach(node *nodes, int64_t child, int64_t parent) {
    nodes[child].parent = parent;
    nodes[child].previous = NONE;
    nodes[child].next = nodes[parent].first_child;
    if (nodes[child].next != NONE)
        nodes[nodes[child].next].previous = child;
    nodes[parent].first_child = child;
}

static void detach(node *nodes, int64_t child) {
    const node *leaving = &nodes[child];
    if (leaving->previous == NONE)
        nodes[leaving->parent].first_child = leaving->next;
    else
        nodes[leaving->previous].next = leaving->next;
    if (leaving->next != NONE)
        nodes[leaving->next].previous = leaving->previous;
}

/* Sets depths and potentials in the subtree of `top`, so that its arcs' reduced costs are zero. */
static void settle(simplex *s, int64_t top) {
    node *nodes = s->nodes;
    for (int64_t at = top;;) {
        node *here = &nodes[at];
        here->depth = nodes[here->parent].depth + 1;
        s->potential[at] =
            s->potential[here->parent] + (is_source(s, at) ? -here->cost : here->cost);
        if (here->first_child != NONE) {
            at = here->first_child;
            continue;
        }
        while (at != top && nodes[at].next == NONE)
            at = nodes[at].parent;
        if (at == top)
            return;
        at = nodes[at].next;
    }
}

static void plant(simplex *s) {
    const lathe_transport *p = s->problem;
    double largest = 0;
    for (int64_t i = 0; i < p->sources * p->targets; i++)
        largest = fabs(p->cost[i]) > largest ? fabs(p->cost[i]) : largest;
    s->tolerance = 1e-14 * largest;
    s->rows_per_block = (int64_t)ceil(sqrt((double)p->sources / (double)p->targets));
    s->nodes[s->root] = (node){.parent = NONE, .first_child = NONE};
    for (int64_t at = 0; at < s->root; at++) {
        bool source = is_source(s, at);
        s->nodes[at] = (node){.first_child = NONE,
                              .flow = source ? lathe_mass_at(p->from, p->sources, at)
                                             : lathe_mass_at(p->to, p->targets, at - p->sources),
                              .cost = source ? 0 : (largest > 0 ? 2 * largest : 1)};
        attach(s->nodes, at, s->root);
        settle(s, at);
    }
}

/* The arc with the most negative reduced cost in the next block of rows that has one. A target
 * without mass stays a leaf of the root, where its empty arc cannot block a pivot. */
static bool find_entering(simplex *s, int64_t *source, int64_t *target) {
    const lathe_transport *p = s->problem;
    const double *at_target = s->potential + p->sources;
    double best = -s->tolerance;
    bool found = false;
    for (int64_t seen = 1; seen <= p->sources; seen++) {
        int64_t i = s->next_row;
        const double *cost = p->cost + i * p->targets;
        for (int64_t j = 0; j < p->targets; j++) {
            double reduced = cost[j] + s->potential[i] - at_target[j];
            if (reduced < best && (!p->to || p->to[j] > 0)) {
                best = reduced;
                *source = i;
                *target = p->sources + j;
                found = true;
            }
        }
        s->next_row = i + 1 < p->sources ? i + 1 : 0;
        if (found && seen % s->rows_per_block == 0)
            break;
    }
    return found;
}

/* Cuts the arc above `leaving`, and hangs that subtree by its node `inner` from `outer`. */
static void rehang(simplex *s, int64_t inner, int64_t outer, int64_t leaving, double flow,
                   double cost) {
    for (int64_t at = inner, parent = outer;;) {
        node old = s->nodes[at];
        detach(s->nodes, at);
        attach(s->nodes, at, parent);
        s->nodes[at].flow = flow;
        s->nodes[at].cost = cost;
        if (at == leaving)
            break;
        parent = at;
        at = old.parent;
        flow = old.flow;
        cost = old.cost;
    }
    settle(s, inner);
}

/* Pushes as much as can go along source -> target, up to their common ancestor and down again. */
static void pivot(simplex *s, int64_t source, int64_t target) {
    node *nodes = s->nodes;
    int64_t join = source, leaving = source;
    for (int64_t other = target; join != other;)
        if (nodes[join].depth > nodes[other].depth)
            join = nodes[join].parent;
        else
            other = nodes[other].parent;
    double amount = INFINITY;
    bool by_target = false;
    for (int64_t at = source; at != join; at = nodes[at].parent)
        if (is_source(s, at) && nodes[at].flow < amount)
            amount = nodes[leaving = at].flow;
    for (int64_t at = target; at != join; at = nodes[at].parent)
        if (!is_source(s, at) && nodes[at].flow <= amount) {
            amount = nodes[leaving = at].flow;
            by_target = true;
        }
    for (int64_t at = source; at != join; at = nodes[at].parent)
        nodes[at].flow += is_source(s, at) ? -amount : amount;
    for (int64_t at = target; at != join; at = nodes[at].parent)
        nodes[at].flow += is_source(s, at) ? amount : -amount;
    double cost = s->problem->cost[source * s->problem->targets + target - s->problem->sources];
    rehang(s, by_target ? target : source, by_target ? source : target, leaving, amount, cost);
}

static double read_plan(const simplex *s, double *plan) {
    const lathe_transport *p = s->problem;
    double total = 0;
    if (plan)
        memset(plan, 0, (size_t)(p->sources * p->targets) * sizeof *plan);
    for (int64_t at = 0; at < s->root; at++) {
        const node *arc = &s->nodes[at];
        if (arc->parent == s->root) /* only rounding error is left on it */
            continue;
        int64_t source = is_source(s, at) ? at : arc->parent, target = at + arc->parent - source;
        total += arc->flow * arc->cost;
        if (plan)
            plan[source * p->targets + target - p->sources] = arc->flow;
    }
    return total;
}

double lathe_transport_exact(const lathe_transport *problem, double *plan) {
    if (problem->sources < 1 || problem->targets < 1)
        return 0;
    simplex s = {.problem = problem, .root = problem->sources + problem->targets};
    s.nodes = lathe_alloc((size_t)s.root + 1, sizeof *s.nodes);
    s.potential = lathe_alloc((size_t)s.root + 1, sizeof *s.potential);
    plant(&s);
    bool cancelled = false;
    for (int64_t source, target; !cancelled && find_entering(&s, &source, &target);) {
        pivot(&s, source, target);
        cancelled = problem->cancel && atomic_load_explicit(problem->cancel, memory_order_relaxed);
    }
    double total = cancelled ? NAN : read_plan(&s, plan);
    free(s.nodes);
    free(s.potential);
    return total;
}
