#define KERNEL_TABLE lathe_protogate_kernels_portable
#include "methods/protogate/kernels_template.h"
