#define KERNEL_TABLE lathe_kernels_portable_f64
#define KERNEL_BITS 64
#include "tensor/kernels_template.h"
