/* A run as a TensorBoard event file.
 *
 * The file is a row of records: an 8-byte length, its checksum, an Event message in protocol
 * buffers, and its checksum. The few fields needed are written directly, since TensorBoard's own
 * writers are Python and C++. */
#ifndef LATHE_RUN_TENSORBOARD_H
#define LATHE_RUN_TENSORBOARD_H

#include "run/record.h"

/* Writes the series and numeric results as scalars, and the config and journal as text. The record
 * needs its logs. Exporting again replaces the file. Returns its path, for the caller to free. */
char *lathe_tensorboard_export(const lathe_record *record, const char *folder, lathe_error *error);

/* CRC-32C (Castagnoli), which zlib's CRC-32 is not. */
uint32_t lathe_crc32c(const void *bytes, size_t size);

#endif
