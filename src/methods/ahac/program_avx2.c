#ifdef __x86_64__
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2")))
#define EXECUTE lathe_ahac_execute_avx2
#include "methods/ahac/program_template.h"
#endif
