/* A trace made ready to run on 16 environments at once. Lanes never mix, and every instruction set
 * gives the same bits. */
#ifndef LATHE_METHODS_AHAC_PROGRAM_H
#define LATHE_METHODS_AHAC_PROGRAM_H

#include "methods/ahac/trace.h"

enum { AHAC_LANES = 16 };

typedef struct {
    double lane[AHAC_LANES];
} lathe_ahac_lanes;

/* Nearly all are AHAC_SUM, here out = k a b + l c, so the loop over them hardly branches. Operands
 * are byte offsets into the registers. */
typedef struct {
    uint32_t out, a, b, c;
    double k, l;
} lathe_ahac_instruction;

/* `sums` instructions of AHAC_SUM, and then one of `last`, unless that is AHAC_INPUT. */
typedef struct {
    int sums;
    lathe_ahac_operation last;
} lathe_ahac_stretch;

/* Register 0 holds ones; then come the inputs, the outputs and the temporaries. */
typedef struct {
    lathe_ahac_instruction *code;
    lathe_ahac_stretch *stretches;
    size_t length, stretch_count;
    int inputs, outputs, registers;
} lathe_ahac_program;

lathe_ahac_program lathe_ahac_compile(const lathe_ahac_trace *trace, int inputs,
                                      const lathe_ahac_term *outputs, int output_count);
void lathe_ahac_program_free(lathe_ahac_program *program);

/* A function and its vector-Jacobian product. `backward` takes the inputs and then a seed for each
 * output, computes the function again, and gives the gradient in the inputs. */
typedef struct {
    lathe_ahac_program forward, backward;
} lathe_ahac_function;

typedef void lathe_ahac_equations(const void *context, const lathe_ahac_term *in,
                                  lathe_ahac_term *out);
lathe_ahac_function lathe_ahac_function_new(lathe_ahac_equations *equations, const void *context,
                                            int inputs, int outputs);
void lathe_ahac_function_free(lathe_ahac_function *function);

/* For one thread at a time. Release with free. */
lathe_ahac_lanes *lathe_ahac_registers_new(int count, lathe_error *error);

static inline lathe_ahac_lanes *lathe_ahac_inputs(lathe_ahac_lanes *registers) {
    return registers + 1;
}

/* Leaves the inputs as they were, and returns the outputs. */
const lathe_ahac_lanes *lathe_ahac_execute(const lathe_ahac_program *program,
                                           lathe_ahac_lanes *registers);

#endif
