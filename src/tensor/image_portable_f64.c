#define KERNEL_TABLE lathe_image_portable_f64
#define KERNEL_BITS 64
#include "tensor/image_template.h"
