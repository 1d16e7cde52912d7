/* The interpreter, for one width of vector. Define VECTOR_BYTES, TARGET and EXECUTE first. */
#include "methods/ahac/program.h"

#include <math.h>

typedef double lanes __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef uint64_t bits __attribute__((vector_size(VECTOR_BYTES)));
enum { WIDTH = VECTOR_BYTES / sizeof(double), VECTORS = AHAC_LANES / WIDTH };

/* With x = n pi + r and |r| <= pi / 2, both are (-1)^n times a Taylor series in r. */
static inline TARGET lanes sine_or_cosine(lanes x, bool sine) {
    const double ROUNDER = 0x1.8p52, PI_HIGH = 0x1.921fb54p1, PI_LOW = 0x1.10b4611a62633p-29;
    lanes shifted = x * M_1_PI + ROUNDER, n = shifted - ROUNDER;
    lanes r = x - n * PI_HIGH - n * PI_LOW, squared = r * r, sum = {0};
#pragma GCC unroll 12
    for (int k = 22; k > 0; k -= 2)
        sum = (sum + 1) * (squared * (sine ? -1.0 / (k * (k + 1)) : -1.0 / (k * (k - 1))));
    return (lanes)((bits)(sine ? r + r * sum : 1 + sum) ^ (bits)shifted << 63);
}

static inline TARGET lanes apply(lathe_ahac_operation operation, lanes x) {
    switch (operation) {
    case AHAC_INVERSE:
        return 1 / x;
    case AHAC_SINE:
        return sine_or_cosine(x, true);
    case AHAC_COSINE:
        return sine_or_cosine(x, false);
    case AHAC_RAMP:
        return (lanes)((bits)x & ~(bits)(x < 0));
    case AHAC_STEP:
        return (lanes)((bits)(1 + (lanes){0}) & (bits)(x > 0));
    default:
#pragma GCC unroll 8
        for (int i = 0; i < WIDTH; i++)
            x[i] = sqrt(x[i]);
        return x;
    }
}

TARGET void EXECUTE(const lathe_ahac_program *program, lathe_ahac_lanes *registers) {
    char *base = (char *)registers;
    const lathe_ahac_instruction *next = program->code;
    for (size_t s = 0; s < program->stretch_count; s++) {
        lathe_ahac_stretch stretch = program->stretches[s];
        for (const lathe_ahac_instruction *end = next + stretch.sums; next < end; next++) {
            const lanes *a = (lanes *)(base + next->a), *b = (lanes *)(base + next->b),
                        *c = (lanes *)(base + next->c);
            lanes *out = (lanes *)(base + next->out);
            double k = next->k, l = next->l;
#pragma GCC unroll 8
            for (int i = 0; i < VECTORS; i++)
                out[i] = k * a[i] * b[i] + l * c[i];
        }
        if (stretch.last == AHAC_INPUT)
            continue;
        const lanes *a = (lanes *)(base + next->a);
        lanes *out = (lanes *)(base + next->out);
        for (int i = 0; i < VECTORS; i++)
            out[i] = apply(stretch.last, next->k * a[i]);
        next++;
    }
}
