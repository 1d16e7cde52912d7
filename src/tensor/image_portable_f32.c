#define KERNEL_TABLE lathe_image_portable_f32
#define KERNEL_BITS 32
#include "tensor/image_template.h"
