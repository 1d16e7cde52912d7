#include "methods/prune/search_views.h"

#include "base/number.h"
#include "methods/prune/inspector.h"
#include "numeric/order.h"
#include "run/reporting.h"

#include <math.h>

/* Random trees are many times worse than good ones, which differ by a percent. So the axis closes
 * in as the population does, but keeps the best member's course in sight. */
static void follow_population(lathe_view *view, const lathe_series *best,
                              const lathe_series *median, double wanda) {
    double low = fmin(best->y[best->count - 1], wanda);
    double high = fmax(median->y[median->count - 1], wanda);
    double ceiling = high * fmax(pow(high / low, 2), 1.02);
    ceiling = fmax(ceiling, 1.01 * fmin(best->y[0], 2 * high));
    if (ceiling < median->y[0])
        view->y.max = ceiling;
}

lathe_view *lathe_prune_fitness_view(const lathe_evolution *evolution, double wanda) {
    lathe_view *view = lathe_view_new(LATHE_VIEW_LINES, "Fitness");
    lathe_view_label(view, "iteration", "perplexity");
    lathe_replace(&view->caption, "Lower is better. The axis leaves out the worst.");
    lathe_series *best = lathe_view_add_series(view, "best", LATHE_STYLE_LINE);
    lathe_series *median = lathe_view_add_series(view, "median", LATHE_STYLE_LINE);
    view->x.min = 0;
    view->y.log = true;
    for (size_t i = 0; i < evolution->history->count; i++) {
        const lathe_json *entry = evolution->history->items[i];
        double at = lathe_json_get_number(entry, "iteration", 0);
        if (lathe_same(lathe_json_get_text(entry, "origin", NULL), "injected"))
            lathe_view_mark(view, LATHE_MARK_EDIT, at, 0, "injected");
        if (lathe_json_get_number(lathe_json_at(evolution->history, i + 1), "iteration", -1) == at)
            continue;
        lathe_series_add(best, at, lathe_json_get_number(entry, "best", NAN));
        lathe_series_add(median, at, lathe_json_get_number(entry, "median", NAN));
    }
    lathe_view_mark(view, LATHE_MARK_Y_RULE, 0, wanda, "Wanda");
    if (best->count)
        follow_population(view, best, median, wanda);
    return view;
}

/* `remark` tells the operands of - and / apart, as a layout may swap them. */
static size_t add_subtree(lathe_view *view, const lathe_formula *formula, int *at,
                          const char *remark) {
    lathe_formula_node node = formula->nodes[(*at)++];
    lathe_label number = lathe_format_short(node.number, 4);
    size_t self = lathe_view_add_node(
        view, node.op == LATHE_OP_NUMBER ? number.text : lathe_formula_op_name(node.op), remark);
    for (int i = 0; i < lathe_formula_arity(node.op); i++) {
        const char *role = i && node.op == LATHE_OP_SUB   ? "subtracted"
                           : i && node.op == LATHE_OP_DIV ? "divisor"
                                                          : NULL;
        lathe_view_add_edge(view, self, add_subtree(view, formula, at, role), 1);
    }
    return self;
}

lathe_view *lathe_prune_tree_view(const char *title, const char *formula, lathe_error *error) {
    lathe_formula tree;
    if (!lathe_formula_parse(&tree, formula, error))
        return NULL;
    char *named = lathe_format("%s: %s", title, formula);
    lathe_view *view = lathe_view_new(LATHE_VIEW_GRAPH, named);
    free(named);
    lathe_replace(&view->caption, formula);
    view->graph.undirected = true;
    add_subtree(view, &tree, &(int){0}, NULL);
    return view;
}

static void add_candidate(lathe_view *table, const lathe_json *candidate) {
    lathe_json *row = lathe_view_add_row(table);
    for (size_t i = 0; i < table->columns.count; i++) {
        const lathe_json *cell = lathe_json_get(candidate, table->columns.items[i]);
        double number = lathe_json_to_number(cell, NAN);
        lathe_json_push(row, isnan(number) ? lathe_json_string(lathe_json_to_text(cell, NULL))
                                           : lathe_json_number(number));
    }
}

lathe_view *lathe_prune_population_view(const lathe_evolution *evolution) {
    lathe_view *view = lathe_table_view("Population", "formula,fitness,iteration,origin");
    for (size_t rank = 0; rank < evolution->population->count; rank++)
        add_candidate(view, lathe_evolution_member(evolution, rank));
    return view;
}

lathe_view *lathe_prune_history_view(const lathe_evolution *evolution) {
    lathe_view *view =
        lathe_table_view("Every candidate", "iteration,origin,formula,fitness,best,median");
    LATHE_JSON_EACH (candidate, evolution->history)
        add_candidate(view, candidate);
    return view;
}

typedef struct {
    lathe_formula_op op;
    size_t count;
    double mean, *values;
} operator_tally;

static int by_mean(const void *a, const void *b) {
    const operator_tally *x = a, *y = b;
    return x->mean != y->mean ? lathe_compare_doubles(&x->mean, &y->mean) : (int)x->op - (int)y->op;
}

static void add_operator(lathe_view *view, const operator_tally *tally) {
    static const char *const words[] = {"add", "sub", "mul", "div"}; /* safe in a spreadsheet */
    lathe_sort(tally->values, tally->count);
    double median = lathe_quantile(tally->values, tally->count, 0.5);
    char *note = lathe_format("median %s of %zu", lathe_format_short(median, 4).text, tally->count);
    lathe_view_add_bar(view,
                       lathe_formula_arity(tally->op) == 2 ? words[tally->op - LATHE_OP_ADD]
                                                           : lathe_formula_op_name(tally->op),
                       tally->mean, note);
    free(note);
}

lathe_view *lathe_prune_operators_view(const lathe_evolution *evolution) {
    operator_tally tallies[LATHE_OP_COUNT];
    for (lathe_formula_op op = 0; op < LATHE_OP_COUNT; op++)
        tallies[op] = (operator_tally){.op = op};
    LATHE_JSON_EACH (candidate, evolution->history) {
        lathe_formula formula;
        double fitness = lathe_json_get_number(candidate, "fitness", NAN);
        if (!isfinite(fitness) ||
            !lathe_formula_parse(&formula, lathe_json_get_text(candidate, "formula", ""), NULL))
            continue;
        for (operator_tally *tally = tallies; tally < tallies + LATHE_OP_COUNT; tally++)
            if (lathe_formula_uses(&formula, tally->op)) {
                *LATHE_PUSH(tally->values, tally->count) = fitness;
                tally->mean += (fitness - tally->mean) / (double)tally->count;
            }
    }
    qsort(tallies, LATHE_OP_COUNT, sizeof *tallies, by_mean);
    lathe_view *view = lathe_view_new(LATHE_VIEW_BARS, "Operators and leaves");
    lathe_view_label(view, NULL, "mean fitness");
    view->y.log = true;
    lathe_replace(&view->caption, "Over the candidates that use each. A few bad ones sway a mean.");
    for (const operator_tally *tally = tallies; tally < tallies + LATHE_OP_COUNT; tally++) {
        if (tally->count)
            add_operator(view, tally);
        free(tally->values);
    }
    return view;
}

static lathe_view *selected_tree(const lathe_inspection *request, lathe_error *error) {
    const char *best = lathe_json_get_text(request->results, "formula", NULL);
    const char *formula = lathe_json_get_text(request->cursor, "name", best);
    if (formula)
        return lathe_prune_tree_view("Selected", formula, error);
    lathe_fail(error, LATHE_FAILED, "there is no formula yet");
    return NULL;
}

static lathe_json *ask_formula(const lathe_action_request *request) {
    if (request->ended)
        return NULL;
    lathe_json *question = lathe_json_object();
    lathe_json_set_text(question, "title", "Inject a formula");
    lathe_json_set_text(question, "text", "It joins the population if it beats the worst member.");
    lathe_json_set_text(question, "value", lathe_json_get_text(request->cursor, "name", ""));
    return question;
}

static lathe_json *inject_formula(const lathe_action_request *request, const char *typed) {
    (void)request;
    lathe_json *settings = lathe_json_object();
    lathe_json_set_text(settings, "inject", typed);
    return settings;
}

const lathe_view_spec lathe_prune_search_views[] = {
    {"fitness", "Fitness", .overview = true},
    {.name = "tree", .title = "The best formula"},
    {"population", "Population", .overview = true, .detail = "member",
     .editor = &(const lathe_view_editor){.ask = ask_formula, .settings = inject_formula}},
    {.name = "operators", .title = "Operators and leaves"},
    LATHE_PRUNE_INSPECTOR_VIEWS(false),
    {.name = "perplexity", .title = "Perplexity"},
    {"member", "The selected formula", .compute = selected_tree},
    {0},
};
