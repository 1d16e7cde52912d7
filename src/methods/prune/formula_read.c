/* Formulas from infix text and from the authors' JSON trees. */
#include "methods/prune/formula.h"

#include "base/escape.h"
#include "base/number.h"
#include "io/decode.h"

#include <ctype.h>
#include <float.h>
#include <strings.h>

static const char *const named[][2] = {
    {"magnitude", "W"}, {"wanda", "W*X"}, {"pruner_zero", "sqr(W)*mms(G)"}};

typedef struct {
    const char *text, *at;
    lathe_formula *formula;
    int nesting;
    lathe_error *error;
} parser;

static bool too_long(lathe_error *error) {
    return lathe_refuse(error, "a formula may have %d nodes at most", LATHE_FORMULA_MOST_NODES);
}

static bool add(lathe_formula *formula, lathe_formula_op op, lathe_error *error) {
    return lathe_formula_add(formula, op, 0) || too_long(error);
}

static char peek(parser *p) {
    while (isspace((unsigned char)*p->at))
        p->at++;
    return *p->at;
}

static bool place_error(parser *p) {
    return lathe_error_at(p->error, "column %d", (int)(p->at - p->text) + 1);
}

static bool expected(parser *p, const char *what) {
    const char *next = p->at;
    if (*next) {
        lathe_utf8_next(&next);
        lathe_refuse(p->error, "expected %s, not '%.*s'%s", what, (int)(next - p->at), p->at,
                     *p->at == '^' ? "; for powers there are sqr and sqrt" : "");
    } else {
        lathe_refuse(p->error, "expected %s, but the formula ends", what);
    }
    return place_error(p);
}

static bool parse_level(parser *p, int level);

static bool parse_brackets(parser *p) {
    if (peek(p) != '(')
        return expected(p, "'('");
    p->at++;
    if (!parse_level(p, 0))
        return false;
    if (peek(p) != ')')
        return expected(p, "')'");
    p->at++;
    return true;
}

/* The operator or leaf of that name, or LATHE_OP_COUNT. */
static lathe_formula_op op_named(const char *name) {
    lathe_formula_op op = 0;
    while (op < LATHE_OP_COUNT &&
           (op == LATHE_OP_NUMBER || !lathe_same(name, lathe_formula_op_name(op))))
        op++;
    return op;
}

static bool refuse_name(parser *p, const char *name) {
    lathe_strings names = {0};
    for (lathe_formula_op op = 0; op < LATHE_OP_COUNT; op++)
        if (op != LATHE_OP_NUMBER && lathe_formula_arity(op) != 2)
            lathe_strings_add(&names, lathe_formula_op_name(op));
    for (size_t i = 0; i < LATHE_COUNT(named); i++)
        lathe_strings_add(&names, named[i][0]);
    if (lathe_same(name, "sparsegpt"))
        lathe_refuse(p->error, "sparsegpt changes weights, so it is not a formula");
    lathe_refuse_unknown(p->error, "name", name, &names);
    lathe_strings_free(&names);
    return place_error(p);
}

static bool parse_name(parser *p, const char *name) {
    for (size_t i = 0; i < LATHE_COUNT(named); i++)
        if (lathe_same(name, named[i][0])) {
            p->at += strlen(name);
            return parse_level(&(parser){named[i][1], named[i][1], p->formula, 0, p->error}, 0);
        }
    lathe_formula_op op = op_named(name);
    if (op == LATHE_OP_COUNT)
        return refuse_name(p, name);
    p->at += strlen(name);
    return add(p->formula, op, p->error) && (!lathe_formula_arity(op) || parse_brackets(p));
}

static bool parse_number(parser *p) {
    char *end;
    double number = lathe_strtod(p->at, &end);
    if (end == p->at || number > FLT_MAX)
        return expected(p, "a number that fits float32");
    p->at = end;
    return lathe_formula_add(p->formula, LATHE_OP_NUMBER, number) || too_long(p->error);
}

static bool parse_operand(parser *p) {
    unsigned char first = (unsigned char)peek(p);
    if (first == '(')
        return parse_brackets(p);
    if (first == '-') {
        p->at++;
        return add(p->formula, LATHE_OP_NEG, p->error) && parse_operand(p);
    }
    if (isdigit(first) || first == '.')
        return parse_number(p);
    size_t length = 0;
    while (isalnum((unsigned char)p->at[length]) || p->at[length] == '_')
        length++;
    if (!length)
        return expected(p, "W, G, X, a number or a function");
    char *name = lathe_copy_bytes(p->at, length);
    bool ok = parse_name(p, name);
    free(name);
    return ok;
}

/* Level 0 is a sum, and level 1 a product. */
static bool parse_level(parser *p, int level) {
    if (level == 2)
        return parse_operand(p);
    if (++p->nesting > 2 * LATHE_FORMULA_MOST_NODES)
        return too_long(p->error);
    lathe_formula *formula = p->formula;
    int start = formula->count;
    bool ok = parse_level(p, level + 1);
    while (ok && peek(p) && strchr(level ? "*/" : "+-", *p->at)) {
        lathe_formula_op op = op_named((char[]){*p->at++, 0});
        if (!add(formula, op, p->error))
            return false;
        memmove(formula->nodes + start + 1, formula->nodes + start,
                (size_t)(formula->count - 1 - start) * sizeof *formula->nodes);
        formula->nodes[start] = (lathe_formula_node){op, 0};
        ok = parse_level(p, level + 1);
    }
    p->nesting--;
    return ok;
}

bool lathe_formula_parse(lathe_formula *formula, const char *text, lathe_error *error) {
    parser p = {text, text, formula, 0, error};
    formula->count = 0;
    return parse_level(&p, 0) && (!peek(&p) || expected(&p, "+, -, * or /"));
}

static bool import_node(lathe_formula *formula, const lathe_json *node, lathe_error *error) {
    static const char *const theirs[][2] = {
        {"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"div", "/"}, {"pow", "sqr"}};
    const char *given = lathe_json_get_text(node, "data", NULL), *name = given;
    if (!name)
        return lathe_refuse(error, "a node is missing, or has no text under 'data'");
    const lathe_json *left = lathe_json_get(node, "left"), *right = lathe_json_get(node, "right");
    const lathe_json *only = lathe_json_count(left) ? left : right;
    if (lathe_same(name, "skp"))
        return import_node(formula, only, error);
    for (size_t i = 0; i < LATHE_COUNT(theirs); i++)
        if (lathe_same(given, theirs[i][0]))
            name = theirs[i][1];
    lathe_formula_op op = op_named(name);
    if (op == LATHE_OP_COUNT)
        return lathe_refuse(error, "unknown name '%s' in the tree", given);
    if ((op == LATHE_OP_X && !add(formula, LATHE_OP_SQR, error)) || !add(formula, op, error))
        return false;
    if (lathe_formula_arity(op) < 2)
        return !lathe_formula_arity(op) || import_node(formula, only, error);
    return import_node(formula, left, error) &&
           (op != LATHE_OP_DIV || add(formula, LATHE_OP_NORM2, error)) &&
           import_node(formula, right, error);
}

bool lathe_formula_import(lathe_formula *formula, const lathe_json *tree, lathe_error *error) {
    formula->count = 0;
    return import_node(formula, tree, error);
}

static bool has_ending(const char *path, const char *ending) {
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, ending) == 0;
}

bool lathe_formula_is_file(const char *metric) {
    return has_ending(metric, ".json") || has_ending(metric, ".txt");
}

bool lathe_formula_read(lathe_formula *formula, const char *metric, lathe_error *error) {
    if (!lathe_formula_is_file(metric))
        return lathe_formula_parse(formula, metric, error);
    lathe_contents file;
    if (!lathe_read_text(&file, metric, NULL, error))
        return false;
    bool ok;
    if (has_ending(metric, ".json")) {
        lathe_json *tree = lathe_json_parse(file.bytes, file.size, error);
        ok = tree && lathe_formula_import(formula, tree, error);
        lathe_json_free(tree);
    } else {
        ok = lathe_formula_parse(formula, file.bytes, error);
    }
    lathe_contents_free(&file);
    return ok || lathe_error_at(error, "%s", metric);
}
