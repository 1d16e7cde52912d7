/* What people type, and what servers send. */
#include "fuzz/fuzz.h"

#include "base/escape.h"
#include "io/chat_wire.h"
#include "io/url.h"
#include "methods/levels/grade.h"
#include "methods/lie/network.h"
#include "methods/longest/verdict.h"
#include "methods/pivot/words.h"
#include "methods/prune/formula.h"
#include "methods/prune/mask.h"
#include "nn/network_parts.h"
#include "tensor/ops.h"

#include <math.h>

static void check_escapes(const char *text) {
    void (*const escapes[])(lathe_buffer *, const char *) = {
        lathe_escape_terminal, lathe_escape_markdown, lathe_url_escape};
    for (size_t i = 0; i < LATHE_COUNT(escapes); i++) {
        lathe_buffer out = {0};
        escapes[i](&out, text);
        fuzz_require_printable(lathe_buffer_text(&out));
        lathe_buffer_free(&out);
    }
}

/* Numbers with units, and the other one-line values: percentiles, N:M patterns and addresses. */
bool fuzz_number(const char *text, size_t size) {
    check_escapes(text);
    lathe_levels_parse_percentile(text, (double[LATHE_LEVELS_BOUNDS]){0});
    lathe_prune_rule rule = {0};
    if (lathe_prune_pattern_parse(&rule, text, NULL))
        REQUIRE(rule.keep >= 0 && rule.keep <= rule.of);
    lathe_url url;
    bool is_url = lathe_url_parse(text, &url, NULL);
    REQUIRE(!is_url || (*url.host && url.port > 0 && url.port < 65536));
    double value, again;
    if (!lathe_number_parse(text, &value))
        return is_url || rule.of;
    REQUIRE(lathe_number_parse(lathe_format_exact(value).text, &again) && again == value);
    REQUIRE(lathe_strtod(lathe_format_up(value, 1 + (int)(size % 6)).text, NULL) >= value);
    REQUIRE(*lathe_format_count(value).text && *lathe_format_duration(value).text);
    return true;
}

static void use_formula(const lathe_formula *formula) {
    char *text = lathe_formula_text(formula);
    lathe_formula again;
    REQUIRE(lathe_formula_parse(&again, text, NULL) && again.count == formula->count);
    for (int i = 0; i < again.count; i++)
        REQUIRE(again.nodes[i].op == formula->nodes[i].op &&
                again.nodes[i].number == formula->nodes[i].number);
    free(text);
    lathe_formula_simplify(&again);
    REQUIRE(again.count >= 1 && lathe_formula_end(&again, 0) == again.count);
    static const float values[] = {0.5f, -2, 0, 3, 1e-3f, 7};
    lathe_context context = {0};
    REQUIRE(lathe_formula_score(
        &context, formula, &(lathe_prune_leaves){2, 3, values, values, values}, (float[6]){0}));
    lathe_context_free(&context);
}

/* As infix text, or as a tree in JSON. */
bool fuzz_formula(const char *text, size_t size) {
    lathe_formula formula;
    lathe_error error = {0};
    lathe_json *tree = *text == '{' ? lathe_json_parse(text, size, NULL) : NULL;
    bool ok = tree ? lathe_formula_import(&formula, tree, &error)
                   : lathe_formula_parse(&formula, text, &error);
    if (ok)
        use_formula(&formula);
    lathe_json_free(tree);
    return fuzz_outcome(ok, &error);
}

static bool is_small(const lathe_network *network) {
    double work = 0;
    for (const lathe_module *m = network->modules; m < network->modules + network->count; m++)
        work += (double)lathe_extent_size(m->input) * (double)lathe_extent_size(m->output) +
                (double)lathe_extent_size(m->output) * (double)m->input.channels *
                    (double)(m->kernel * m->kernel);
    return work < 1e6;
}

static void run_network(const lathe_json *keys) {
    lathe_context context = {0};
    lathe_network network = {0};
    lathe_rng rng = lathe_rng_seeded(1, "weights");
    REQUIRE(lathe_network_read(&context, &network, keys, LATHE_F32) &&
            lathe_network_build(&context, &network, (lathe_extent){0}, &rng));
    lathe_tensor *x = lathe_tensor_full(&context, LATHE_F32, 2, (int64_t[]){2, network.inputs}, 1);
    lathe_tensor *y = lathe_network_forward(&context, &network, x, NULL);
    REQUIRE(fuzz_outcome(lathe_ok(&context), &context.error) && y->shape[1] == network.outputs);
    lathe_network_free(&network);
    lathe_context_free(&context);
}

/* A line of `arch`, and one of `input_shape`. The first is also tried as Lie Neurons' `arch`. */
bool fuzz_arch(const char *text, size_t size) {
    (void)size;
    size_t length = strcspn(text, "\n");
    char *arch = lathe_copy_bytes(text, length);
    const char *shape = text[length] ? text + length + 1 : "1x8x8";
    bool is_lie = lathe_lie_network_parse(&(lathe_lie_network){0}, arch, NULL);
    lathe_network network = {0}, again = {0};
    lathe_error error = {0};
    bool ok = lathe_arch_parse(&network, arch, &error) &&
              lathe_extent_parse(&network.input, shape, &error) &&
              lathe_arch_fit(&network, (lathe_extent){0}, &error);
    REQUIRE(!ok ||
            (lathe_arch_parse(&again, network.arch, NULL) && lathe_same(again.arch, network.arch)));
    if (ok && is_small(&network)) {
        lathe_json *keys = lathe_json_object();
        lathe_json_set_text(keys, "arch", arch);
        lathe_json_set_text(keys, "input_shape", shape);
        run_network(keys);
        lathe_json_free(keys);
    }
    lathe_network_free(&again);
    lathe_network_free(&network);
    free(arch);
    return fuzz_outcome(ok, &error) || is_lie;
}

static void read_answer(const char *text) {
    static const lathe_pivot_round round = {.count = 4, .wanted = 2, .labels = {1, 2, 5, 30}};
    int labels[2], count = lathe_pivot_parse(text, &round, labels);
    REQUIRE(count >= 0 && count <= 2 && (count < 2 || labels[0] != labels[1]));
    for (int i = 0; i < count; i++)
        REQUIRE(lathe_pivot_find(&round, labels[i]) >= 0);
    lathe_longest_outcome outcome = lathe_longest_decide("a", "bb", text, text);
    REQUIRE(!outcome.parsed || outcome.sign == 0); /* the same review in both orders */
}

/* A chat server's response, and the answers that methods look for in its text. */
bool fuzz_reply(const char *text, size_t size) {
    static const char key[] = "sk-0123456789abcdef";
    char *complaint = lathe_chat_complaint(text, key);
    REQUIRE(!strstr(complaint, key));
    free(complaint);
    lathe_error error = {0};
    lathe_json *body = lathe_json_parse(text, size, &error);
    lathe_reply reply = {0};
    bool ok = body && lathe_reply_read(body, &reply, &error);
    REQUIRE(!ok || (reply.prompt_tokens >= 0 && reply.completion_tokens >= 0));
    read_answer(ok ? reply.text : text);
    lathe_reply_free(&reply);
    lathe_json_free(body);
    return fuzz_outcome(ok, &error);
}
