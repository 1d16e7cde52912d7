#include "methods/ahac/program.h"

#include "base/text.h"
#include "tensor/kernels.h"

typedef struct {
    const lathe_ahac_node *nodes;
    lathe_ahac_program program;
    int *uses;        /* of each node, still to come */
    int *home;        /* its register */
    bool *fused;      /* a product that its one user computes */
    int *spare, free; /* a stack of registers, so that the warmest is used next */
} compiler;

static uint32_t read_node(compiler *c, int node) {
    if (--c->uses[node] == 0 && node > c->program.inputs)
        c->spare[c->free++] = c->home[node];
    return (uint32_t)((size_t)c->home[node] * sizeof(lathe_ahac_lanes));
}

static void emit(lathe_ahac_program *program, lathe_ahac_operation operation, int out,
                 lathe_ahac_instruction instruction) {
    instruction.out = (uint32_t)((size_t)out * sizeof(lathe_ahac_lanes));
    *LATHE_PUSH(program->code, program->length) = instruction;
    lathe_ahac_stretch *open = &program->stretches[program->stretch_count - 1];
    if (operation == AHAC_SUM) {
        open->sums++;
        return;
    }
    open->last = operation;
    *LATHE_PUSH(program->stretches, program->stretch_count) = (lathe_ahac_stretch){0};
}

static void compile_node(compiler *c, int index) {
    lathe_ahac_node node = c->nodes[index];
    if (node.operation == AHAC_SUM && c->fused[node.b])
        node = (lathe_ahac_node){AHAC_SUM, node.b, node.a, node.l, node.k};
    lathe_ahac_instruction instruction = {.k = node.k, .l = node.l};
    if (node.operation == AHAC_SUM)
        instruction.c = read_node(c, node.b);
    const lathe_ahac_node *product = node.operation == AHAC_PRODUCT ? &node
                                     : c->fused[node.a]             ? &c->nodes[node.a]
                                                                    : NULL;
    instruction.a = read_node(c, product ? product->a : node.a);
    instruction.b = product ? read_node(c, product->b) : 0;
    c->home[index] = c->free ? c->spare[--c->free] : c->program.registers++;
    emit(&c->program, product ? AHAC_SUM : node.operation, c->home[index], instruction);
}

lathe_ahac_program lathe_ahac_compile(const lathe_ahac_trace *trace, int inputs,
                                      const lathe_ahac_term *outputs, int output_count) {
    size_t count = trace->count;
    compiler c = {
        trace->nodes,
        {.inputs = inputs, .outputs = output_count, .registers = 1 + inputs + output_count},
        lathe_alloc(count, sizeof(int)),
        lathe_alloc(count, sizeof(int)),
        lathe_alloc(count, sizeof(bool)),
        lathe_alloc(count, sizeof(int)),
        0};
    *LATHE_PUSH(c.program.stretches, c.program.stretch_count) = (lathe_ahac_stretch){0};
    for (int j = 0; j < output_count; j++)
        c.uses[outputs[j].node]++;
    for (int i = (int)count - 1; i > inputs; i--)
        if (c.uses[i]) {
            c.uses[c.nodes[i].a]++;
            c.uses[c.nodes[i].b]++;
        }
    for (int i = inputs + 1; i < (int)count; i++)
        for (int side = 0; side < 2 && c.uses[i] && c.nodes[i].operation == AHAC_SUM; side++) {
            int operand = side ? c.nodes[i].b : c.nodes[i].a;
            c.fused[operand] = c.nodes[operand].operation == AHAC_PRODUCT && c.uses[operand] == 1;
            if (c.fused[operand])
                break;
        }
    for (int i = 0; i < (int)count; i++)
        if (i <= inputs)
            c.home[i] = i;
        else if (c.uses[i] && !c.fused[i])
            compile_node(&c, i);
    for (int j = 0; j < output_count; j++)
        emit(&c.program, AHAC_SUM, 1 + inputs + j,
             (lathe_ahac_instruction){.a = read_node(&c, outputs[j].node), .k = outputs[j].k});
    free(c.uses);
    free(c.home);
    free(c.fused);
    free(c.spare);
    return c.program;
}

void lathe_ahac_program_free(lathe_ahac_program *program) {
    free(program->code);
    free(program->stretches);
    *program = (lathe_ahac_program){0};
}

lathe_ahac_function lathe_ahac_function_new(lathe_ahac_equations *equations, const void *context,
                                            int inputs, int outputs) {
    lathe_ahac_trace trace;
    lathe_ahac_term *in = lathe_ahac_trace_open(&trace, inputs + outputs);
    lathe_ahac_term *out = lathe_alloc((size_t)outputs + (size_t)inputs, sizeof *out),
                    *gradient = out + outputs;
    equations(context, in, out);
    lathe_ahac_function function = {.forward =
                                        lathe_ahac_compile(&trace, inputs + outputs, out, outputs)};
    lathe_ahac_trace_reverse(&trace, out, in + inputs, outputs, gradient, inputs);
    function.backward = lathe_ahac_compile(&trace, inputs + outputs, gradient, inputs);
    free(in);
    free(out);
    lathe_ahac_trace_free(&trace);
    return function;
}

void lathe_ahac_function_free(lathe_ahac_function *function) {
    lathe_ahac_program_free(&function->forward);
    lathe_ahac_program_free(&function->backward);
}

lathe_ahac_lanes *lathe_ahac_registers_new(int count, lathe_error *error) {
    size_t bytes = (size_t)count * sizeof(lathe_ahac_lanes);
    lathe_ahac_lanes *registers =
        bytes <= UINT32_MAX ? aligned_alloc(sizeof(lathe_ahac_lanes), bytes) : NULL;
    if (!registers) {
        lathe_fail(error, LATHE_FAILED, "there is no memory for the simulator's registers");
        return NULL;
    }
    memset(registers, 0, bytes);
    for (int i = 0; i < AHAC_LANES; i++)
        registers->lane[i] = 1;
    return registers;
}

typedef void interpreter(const lathe_ahac_program *program, lathe_ahac_lanes *registers);
interpreter lathe_ahac_execute_portable, lathe_ahac_execute_avx2, lathe_ahac_execute_avx512;

static interpreter *choose_interpreter(void) {
#ifdef __x86_64__
    if (lathe_same(lathe_kernel_path(), "avx2"))
        return lathe_vector_bits() == 512 ? lathe_ahac_execute_avx512 : lathe_ahac_execute_avx2;
#endif
    return lathe_ahac_execute_portable;
}

const lathe_ahac_lanes *lathe_ahac_execute(const lathe_ahac_program *program,
                                           lathe_ahac_lanes *registers) {
    static _Thread_local interpreter *chosen;
    if (!chosen)
        chosen = choose_interpreter();
    chosen(program, registers);
    return registers + 1 + program->inputs;
}
