#define KERNEL_TABLE lathe_kernels_portable_f32
#define KERNEL_BITS 32
#include "tensor/kernels_template.h"
