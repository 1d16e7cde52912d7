#define VECTOR_BYTES 16
#define TARGET
#define EXECUTE lathe_ahac_execute_portable
#include "methods/ahac/program_template.h"
