#include "methods/prune/evolve.h"

#include <math.h>

const lathe_json *lathe_evolution_member(const lathe_evolution *evolution, size_t rank) {
    double place = lathe_json_to_number(lathe_json_at(evolution->population, rank), -1);
    return place >= 0 && place < 0x1p53 ? lathe_json_at(evolution->history, (size_t)place) : NULL;
}

const lathe_json *lathe_evolution_find(const lathe_evolution *evolution, const char *key,
                                       const char *text) {
    LATHE_JSON_EACH (candidate, evolution->history)
        if (lathe_same(lathe_json_get_text(candidate, key, NULL), text))
            return candidate;
    return NULL;
}

bool lathe_evolution_has_seen(const lathe_evolution *evolution, const lathe_formula *formula) {
    char *text = lathe_formula_text(formula);
    bool seen = lathe_evolution_find(evolution, "formula", text);
    free(text);
    return seen;
}

static int draw(lathe_rng *rng, int first, int last) {
    return first + (int)lathe_rng_below(rng, (uint64_t)last - (uint64_t)first + 1);
}

/* The primitives of each arity. The search leaves out numbers, rowsum and colsum. */
static const int primitives[3][2] = {
    {LATHE_OP_W, LATHE_OP_X}, {LATHE_OP_SQR, LATHE_OP_NORM2}, {LATHE_OP_ADD, LATHE_OP_DIV}};

static void grow(lathe_formula *tree, int depth, int deepest, bool full, lathe_rng *rng) {
    bool leaf = depth == deepest || (!full && depth >= 2 && lathe_rng_below(rng, 2));
    /* The arity comes first: there are so many functions that few trees would join two leaves. */
    const int *range = primitives[leaf ? 0 : draw(rng, 1, 2)];
    lathe_formula_op op = draw(rng, range[0], range[1]);
    lathe_formula_add(tree, op, 0);
    for (int i = 0; i < lathe_formula_arity(op); i++)
        grow(tree, depth + 1, deepest, full, rng);
}

void lathe_evolve_random(const lathe_evolution *evolution, const lathe_evolve_settings *settings,
                         bool full, lathe_rng *rng, lathe_formula *tree) {
    do {
        tree->count = 0;
        grow(tree, 0, draw(rng, 2, 4), full, rng);
        if (settings->simplify)
            lathe_formula_simplify(tree);
    } while (lathe_evolution_has_seen(evolution, tree));
}

/* Two of the best `top_k` in a random half of the population; they differ where they can. */
static void choose_parents(const lathe_evolution *evolution, int64_t top_k, lathe_rng *rng,
                           lathe_formula parents[2]) {
    int size = (int)evolution->population->count, wanted = (size + 1) / 2;
    int best = top_k < wanted ? (int)top_k : wanted;
    int places[2] = {draw(rng, 0, best - 1)};
    places[1] = best > 1 ? (places[0] + draw(rng, 1, best - 1)) % best : 0;
    /* Selection sampling meets the half in the order of rank. */
    for (int rank = 0, taken = 0; taken < best; rank++) {
        if (draw(rng, 0, size - rank - 1) >= wanted - taken)
            continue;
        const lathe_json *member = lathe_evolution_member(evolution, (size_t)rank);
        for (int i = 0; i < 2; i++)
            if (places[i] == taken &&
                !lathe_formula_parse(&parents[i], lathe_json_get_text(member, "formula", ""), NULL))
                lathe_formula_parse(&parents[i], "W", NULL); /* from a damaged checkpoint */
        taken++;
    }
}

static void mutate(lathe_formula *tree, lathe_rng *rng) {
    lathe_formula_node *node = &tree->nodes[draw(rng, 0, tree->count - 1)];
    const int *range = primitives[lathe_formula_arity(node->op)];
    lathe_formula_op other;
    do
        other = draw(rng, range[0], range[1]);
    while (other == node->op);
    *node = (lathe_formula_node){other, 0};
}

const char *lathe_evolve_child(lathe_evolution *evolution, const lathe_evolve_settings *settings,
                               lathe_rng *rng, lathe_formula *child) {
    lathe_formula parents[2] = {0};
    choose_parents(evolution, settings->top_k, rng, parents);
    *child = parents[0];
    int at = draw(rng, 0, child->count - 1), from = draw(rng, 0, parents[1].count - 1);
    bool fits = lathe_formula_graft(child, at, &parents[1], from);
    bool mutated = lathe_rng_uniform(rng) < settings->mutation;
    if (mutated)
        mutate(child, rng);
    if (settings->simplify)
        lathe_formula_simplify(child);
    bool seen = fits && lathe_evolution_has_seen(evolution, child);
    evolution->duplicates += seen;
    if (fits && !seen && lathe_formula_depth(child) <= LATHE_EVOLVE_DEEPEST)
        return mutated ? "mutation" : "crossover";
    lathe_evolve_random(evolution, settings, lathe_rng_below(rng, 2), rng, child);
    return "random";
}

static double fitness_at(const lathe_evolution *evolution, size_t rank) {
    return lathe_json_get_number(lathe_evolution_member(evolution, rank), "fitness", INFINITY);
}

lathe_json *lathe_evolution_admit(lathe_evolution *evolution, int64_t size,
                                  const lathe_formula *formula, double fitness, const char *origin,
                                  int64_t iteration) {
    lathe_json *population = evolution->population;
    fitness = isfinite(fitness) ? fitness : INFINITY;
    lathe_json_push(population, lathe_json_number((double)evolution->history->count));
    lathe_json *entry = lathe_json_push(evolution->history, lathe_json_object());
    char *text = lathe_formula_text(formula);
    lathe_json_set_number(entry, "iteration", (double)iteration);
    lathe_json_set_text(entry, "origin", origin);
    lathe_json_set_text(entry, "formula", text);
    lathe_json_set_number(entry, "fitness", fitness);
    free(text);
    /* Among equals the elder stays ahead. */
    for (size_t at = population->count - 1; at && fitness_at(evolution, at - 1) > fitness; at--) {
        lathe_json *newcomer = population->items[at];
        population->items[at] = population->items[at - 1];
        population->items[at - 1] = newcomer;
    }
    if ((int64_t)population->count > size)
        lathe_json_free(lathe_json_take_at(population, population->count - 1));
    size_t count = population->count;
    lathe_json_set_number(entry, "best", fitness_at(evolution, 0));
    lathe_json_set_number(
        entry, "median",
        (fitness_at(evolution, count / 2) + fitness_at(evolution, (count - 1) / 2)) / 2);
    return entry;
}
