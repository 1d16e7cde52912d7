#ifdef __x86_64__
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f")))
#define EXECUTE lathe_ahac_execute_avx512
#include "methods/ahac/program_template.h"
#endif
