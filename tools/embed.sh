#!/bin/sh
# Prints C source that compiles the named files into the binary (see src/base/assets.h).
cat <<'C'
#include "base/assets.h"

#ifdef __APPLE__
#define SECTION ".const_data\n"
#define SYMBOL "_lathe_asset_"
#else
#define SECTION ".section .rodata\n"
#define SYMBOL "lathe_asset_"
#endif
#define EMBED(n, path)                                                            \
    __asm__(SECTION ".globl " SYMBOL #n "\n" SYMBOL #n ":\n.incbin \"" path "\"\n" \
                    ".byte 0\n.text\n");                                           \
    extern const char lathe_asset_##n[];

C
n=0
for file; do
    n=$((n + 1))
    echo "EMBED($n, \"$file\")"
done
echo 'const lathe_asset lathe_assets[] = {'
n=0
for file; do
    n=$((n + 1))
    echo "    {\"$file\", lathe_asset_$n, $(wc -c <"$file")},"
done
echo '    {0}};'
