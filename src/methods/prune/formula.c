/* A formula's shape: walking, grafting, printing and simplifying. */
#include "methods/prune/formula.h"

#include "base/number.h"

const char *lathe_formula_op_name(lathe_formula_op op) {
    static const char *const names[LATHE_OP_COUNT] = {
        "W",    "G",    "X",   "number", "+",   "-",   "*",     "/",     "sqr",    "neg",   "abs",
        "tanh", "sqrt", "log", "exp",    "mms", "zsn", "norm1", "norm2", "rowsum", "colsum"};
    return names[op];
}

int lathe_formula_arity(lathe_formula_op op) {
    return op <= LATHE_OP_NUMBER ? 0 : op <= LATHE_OP_DIV ? 2 : 1;
}

int lathe_formula_end(const lathe_formula *formula, int at) {
    for (int missing = 1; missing; at++)
        missing += lathe_formula_arity(formula->nodes[at].op) - 1;
    return at;
}

static int depth_at(const lathe_formula *formula, int *at) {
    int deepest = 0;
    for (int left = lathe_formula_arity(formula->nodes[(*at)++].op); left; left--) {
        int depth = 1 + depth_at(formula, at);
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

int lathe_formula_depth(const lathe_formula *formula) {
    return depth_at(formula, &(int){0});
}

bool lathe_formula_uses(const lathe_formula *formula, lathe_formula_op op) {
    for (int i = 0; i < formula->count; i++)
        if (formula->nodes[i].op == op)
            return true;
    return false;
}

bool lathe_formula_add(lathe_formula *formula, lathe_formula_op op, double number) {
    if (formula->count == LATHE_FORMULA_MOST_NODES)
        return false;
    formula->nodes[formula->count++] = (lathe_formula_node){op, number};
    return true;
}

bool lathe_formula_graft(lathe_formula *formula, int at, const lathe_formula *donor, int from) {
    int end = lathe_formula_end(formula, at), size = lathe_formula_end(donor, from) - from;
    int count = formula->count - (end - at) + size;
    if (count > LATHE_FORMULA_MOST_NODES)
        return false;
    lathe_formula_node branch[LATHE_FORMULA_MOST_NODES], *nodes = formula->nodes;
    memcpy(branch, donor->nodes + from, (size_t)size * sizeof *nodes);
    memmove(nodes + at + size, nodes + end, (size_t)(formula->count - end) * sizeof *nodes);
    memcpy(nodes + at, branch, (size_t)size * sizeof *nodes);
    formula->count = count;
    return true;
}

static int binding(lathe_formula_op op) {
    return lathe_formula_arity(op) != 2 ? 3 : op >= LATHE_OP_MUL ? 2 : 1;
}

/* Brackets the subtree if it binds less tightly than `needed`. */
static void print(lathe_buffer *out, const lathe_formula *formula, int at, int needed) {
    lathe_formula_op op = formula->nodes[at].op;
    const char *name = lathe_formula_op_name(op);
    if (op == LATHE_OP_NUMBER) {
        lathe_buffer_add(out, lathe_format_exact(formula->nodes[at].number).text);
    } else if (lathe_formula_arity(op) == 0) {
        lathe_buffer_add(out, name);
    } else if (lathe_formula_arity(op) == 1) {
        lathe_buffer_format(out, "%s(", name);
        print(out, formula, at + 1, 0);
        lathe_buffer_char(out, ')');
    } else {
        bool bracket = binding(op) < needed;
        lathe_buffer_add(out, bracket ? "(" : "");
        print(out, formula, at + 1, binding(op));
        lathe_buffer_add(out, name);
        print(out, formula, lathe_formula_end(formula, at + 1), binding(op) + 1);
        lathe_buffer_add(out, bracket ? ")" : "");
    }
}

char *lathe_formula_text(const lathe_formula *formula) {
    lathe_buffer out = {0};
    print(&out, formula, 0, 0);
    return lathe_buffer_take(&out);
}

static bool same_subtree(const lathe_formula *formula, int a, int b) {
    for (int end = lathe_formula_end(formula, a); a < end; a++, b++)
        if (formula->nodes[a].op != formula->nodes[b].op ||
            formula->nodes[a].number != formula->nodes[b].number)
            return false;
    return true;
}

static bool opposed(lathe_formula_op a, lathe_formula_op b) {
    static const lathe_formula_op pairs[][2] = {{LATHE_OP_EXP, LATHE_OP_LOG},
                                                {LATHE_OP_SQR, LATHE_OP_SQRT},
                                                {LATHE_OP_NEG, LATHE_OP_NEG},
                                                {LATHE_OP_ADD, LATHE_OP_SUB},
                                                {LATHE_OP_MUL, LATHE_OP_DIV}};
    for (size_t i = 0; i < LATHE_COUNT(pairs); i++)
        if ((pairs[i][0] == a && pairs[i][1] == b) || (pairs[i][0] == b && pairs[i][1] == a))
            return true;
    return false;
}

/* Applies one rule at a node, if any fits. Each rule removes nodes. */
static bool rewrite(lathe_formula *formula, int at) {
    lathe_formula_op op = formula->nodes[at].op;
    if (lathe_formula_arity(op) == 0)
        return false;
    lathe_formula_op first = formula->nodes[at + 1].op;
    if (lathe_formula_arity(op) == 1) {
        if (opposed(op, first))
            return lathe_formula_graft(formula, at, formula, at + 2);
        bool once = op == LATHE_OP_ABS || op == LATHE_OP_MMS || op == LATHE_OP_ZSN;
        return once && first == op && lathe_formula_graft(formula, at, formula, at + 1);
    }
    int right = lathe_formula_end(formula, at + 1);
    if (binding(op) == 1 && formula->nodes[right].op == LATHE_OP_NEG) {
        formula->nodes[at].op = op == LATHE_OP_ADD ? LATHE_OP_SUB : LATHE_OP_ADD;
        return lathe_formula_graft(formula, right, formula, right + 1);
    }
    return opposed(op, first) && same_subtree(formula, lathe_formula_end(formula, at + 2), right) &&
           lathe_formula_graft(formula, at, formula, at + 2);
}

void lathe_formula_simplify(lathe_formula *formula) {
    /* Children follow their parent, so going backwards is going bottom-up. */
    for (int at = formula->count - 1; at >= 0; at--)
        while (rewrite(formula, at)) {
        }
}
