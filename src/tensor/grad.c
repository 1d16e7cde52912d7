#include "tensor/grad.h"

#include "tensor/op.h"

#include <string.h>

/* What one call knows about one tensor. It is kept beside the graph, not in it, so that calls can
 * nest and threads can share parameters. */
typedef struct visit {
    lathe_tensor *tensor, *gradient;
    bool reached, wanted; /* wanted: it is an input, or was computed from one */
    int next_input;
    struct visit *caller;  /* on the search's path */
    struct visit *earlier; /* in the finished order */
} visit;

typedef struct {
    lathe_context *context;
    visit **slots; /* open addressing; addresses decide only where a visit is kept */
    size_t capacity, count;
    visit *last; /* following `earlier` from here meets each tensor before its inputs */
    int most_inputs;
} search;

static visit **slot_of(const search *all, const lathe_tensor *tensor) {
    size_t at = (size_t)((uint64_t)(uintptr_t)tensor * 0x9e3779b97f4a7c15u >> 32);
    while (all->slots[at &= all->capacity - 1] && all->slots[at]->tensor != tensor)
        at++;
    return &all->slots[at];
}

static bool grow(search *all) {
    visit **old = all->slots;
    size_t old_capacity = all->capacity, capacity = old ? 4 * old_capacity : 64;
    visit **slots = lathe_scratch(all->context, (int64_t)capacity, sizeof *slots);
    if (!slots)
        return false;
    all->slots = memset(slots, 0, capacity * sizeof *slots);
    all->capacity = capacity;
    for (size_t i = 0; old && i < old_capacity; i++)
        if (old[i])
            *slot_of(all, old[i]->tensor) = old[i];
    return true;
}

/* NULL only when memory runs out. */
static visit *visit_of(search *all, lathe_tensor *tensor) {
    if (2 * all->count >= all->capacity && !grow(all))
        return NULL;
    visit **slot = slot_of(all, tensor);
    if (!*slot && (*slot = lathe_scratch(all->context, 1, sizeof **slot))) {
        **slot = (visit){.tensor = tensor};
        all->count++;
    }
    return *slot;
}

/* Depth first, without recursion: an unrolled solver makes a chain longer than any stack. */
static void explore(search *all, lathe_tensor *output) {
    visit *at = visit_of(all, output);
    if (!at || at->reached)
        return;
    at->reached = true;
    while (at) {
        const lathe_node *node = at->tensor->node;
        if (!node || at->next_input == node->count) {
            if (node && node->count > all->most_inputs)
                all->most_inputs = node->count;
            at->earlier = all->last;
            all->last = at;
            if (at->caller)
                at->caller->wanted |= at->wanted;
            at = at->caller;
            continue;
        }
        lathe_tensor *input = node->inputs[at->next_input++];
        if (!input->tracked)
            continue;
        visit *next = visit_of(all, input);
        if (!next)
            return;
        if (next->reached) {
            at->wanted |= next->wanted;
        } else {
            next->reached = true;
            next->caller = at;
            at = next;
        }
    }
}

static void accumulate(lathe_context *context, visit *at, lathe_tensor *gradient) {
    at->gradient = at->gradient ? lathe_op_add(context, at->gradient, gradient) : gradient;
}

static void refuse_backward(lathe_context *context, const lathe_backward *at) {
    const lathe_op *const *op = at->saved;
    lathe_misuse(context, (*op)->name, "this op has no second derivative");
}

/* A first-order rule's results depend on the op's inputs and on the gradient in ways that were not
 * recorded. They get a history that fails if, and only if, a later call needs it. */
static void run_first_order(lathe_context *context, const lathe_op *op, const lathe_backward *at) {
    static const lathe_op refusal = {.name = "grad", .backward = refuse_backward};
    context->no_grad = true;
    op->backward(context, at);
    context->no_grad = false;
    for (int i = 0; i < at->count; i++)
        if (at->gradients[i])
            at->gradients[i] =
                lathe_record_op(context, &refusal, lathe_tensor_detach(context, at->gradients[i]),
                                LATHE_TENSORS(at->result, at->gradient), &op, sizeof op);
}

static lathe_tensor *fitted(lathe_context *context, const lathe_op *op, lathe_tensor *gradient,
                            const lathe_tensor *input) {
    if (!lathe_check_floats(context, op->name, gradient, input))
        return lathe_poison();
    gradient = lathe_op_sum_to(context, gradient, input->rank, input->shape);
    if (context->error.code == LATHE_BAD_INPUT)
        lathe_error_at(&context->error, "the gradient of %s", op->name);
    return gradient;
}

static void pass_back(search *all, const visit *from, bool *wanted, lathe_tensor **gradients) {
    lathe_context *context = all->context;
    const lathe_node *node = from->tensor->node;
    bool any = false;
    for (int i = 0; i < node->count; i++) {
        any |= wanted[i] = node->inputs[i]->tracked && (*slot_of(all, node->inputs[i]))->wanted;
        gradients[i] = NULL;
    }
    if (!any)
        return;
    lathe_backward at = {from->tensor, from->gradient, node->count, node->inputs,
                         node->saved,  wanted,         gradients};
    if (node->op->first_order && !context->no_grad)
        run_first_order(context, node->op, &at);
    else
        node->op->backward(context, &at);
    for (int i = 0; i < node->count; i++)
        if (wanted[i] && gradients[i])
            accumulate(context, *slot_of(all, node->inputs[i]),
                       fitted(context, node->op, gradients[i], node->inputs[i]));
}

static void add_input(search *all, lathe_tensor *input, int number) {
    if (!lathe_check_tensor(all->context, "grad", input))
        return;
    if (!input->tracked)
        lathe_misuse(
            all->context, "grad",
            "input %d, %s, is not tracked; make it a parameter, or watch it before using it",
            number, lathe_tensor_describe(input).text);
    visit *at = visit_of(all, input);
    if (at)
        at->wanted = true;
}

static void add_output(search *all, lathe_tensor *output, lathe_tensor *seed) {
    lathe_context *context = all->context;
    if (!lathe_check_floats(context, "grad", output, NULL))
        return;
    if (!seed && output->count != 1)
        lathe_misuse(context, "grad", "the output %s is not one number, so it needs a seed",
                     lathe_tensor_describe(output).text);
    if (!seed)
        seed = lathe_tensor_full(context, output->dtype, output->rank, output->shape, 1);
    if (!lathe_check_alike(context, "grad", output, seed))
        return;
    explore(all, output);
    if (!context->error.code)
        accumulate(context, *slot_of(all, output), seed);
}

static lathe_tensor *gradient_at(const search *all, lathe_tensor *input) {
    lathe_context *context = all->context;
    if (context->error.code)
        return lathe_poison();
    lathe_tensor *gradient = (*slot_of(all, input))->gradient;
    if (!gradient)
        return lathe_tensor_full(context, input->dtype, input->rank, input->shape, 0);
    return context->no_grad && gradient->tracked ? lathe_tensor_detach(context, gradient)
                                                 : gradient;
}

bool lathe_grad(lathe_context *context, int output_count, lathe_tensor *const *outputs,
                int input_count, lathe_tensor *const *inputs, lathe_tensor *const *seeds,
                bool create_graph, lathe_tensor **gradients) {
    search all = {.context = context};
    grow(&all);
    bool before = lathe_no_grad(context, !create_graph);
    for (int i = 0; i < input_count; i++)
        add_input(&all, inputs[i], i);
    for (int i = 0; i < output_count; i++)
        add_output(&all, outputs[i], seeds ? seeds[i] : NULL);

    bool *wanted = lathe_scratch(context, all.most_inputs, sizeof *wanted);
    lathe_tensor **parts = lathe_scratch(context, all.most_inputs, sizeof *parts);
    for (const visit *at = all.last; at && lathe_ok(context); at = at->earlier)
        if (at->gradient && at->tensor->node)
            pass_back(&all, at, wanted, parts);

    for (int i = 0; i < input_count; i++)
        gradients[i] = gradient_at(&all, inputs[i]);
    for (int i = 0; i < input_count && context->error.code; i++)
        gradients[i] = lathe_poison();
    lathe_no_grad(context, before);
    return !context->error.code;
}

lathe_tensor *lathe_grad_of(lathe_context *context, lathe_tensor *output, lathe_tensor *input,
                            bool create_graph) {
    lathe_tensor *gradient;
    lathe_grad(context, 1, &output, 1, &input, NULL, create_graph, &gradient);
    return gradient;
}

/* J^T u is linear in u, so its own gradient in u, seeded with v, is J v. */
lathe_tensor *lathe_jacobian_product(lathe_context *context, lathe_tensor *output,
                                     lathe_tensor *input, lathe_tensor *direction,
                                     bool create_graph) {
    if (!lathe_check_tensor(context, "jacobian_product", output) ||
        !lathe_check_alike(context, "jacobian_product", input, direction))
        return lathe_poison();
    lathe_tensor *zeros = lathe_tensor_full(context, output->dtype, output->rank, output->shape, 0);
    lathe_tensor *u = lathe_tensor_watch(context, zeros), *pulled_back, *product;
    lathe_grad(context, 1, &output, 1, &input, &u, true, &pulled_back);
    lathe_grad(context, 1, &pulled_back, 1, &u, &direction, create_graph, &product);
    return product;
}

bool lathe_no_grad(lathe_context *context, bool no_grad) {
    bool before = context->no_grad;
    context->no_grad = no_grad;
    return before;
}
