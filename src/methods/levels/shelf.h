/* The last few things that were costly to make, for whichever thread wants them again. A thing is
 * found by a key of bytes, never changes once shelved, and lives while anyone holds it. */
#ifndef LATHE_METHODS_LEVELS_SHELF_H
#define LATHE_METHODS_LEVELS_SHELF_H

#include "base/text.h"

typedef struct {
    void *thing;
    uint64_t serial; /* no other item of this process has it, so it can be part of a key */
    /* The shelf's own. */
    lathe_buffer key;
    void (*free_thing)(void *thing);
    size_t holders;
} lathe_levels_item;

/* Both return an item that the caller holds. Finding gives NULL if there is none. Shelving takes
 * the thing and the key; it gives NULL for a NULL thing. */
lathe_levels_item *lathe_levels_shelf_find(const lathe_buffer *key);
lathe_levels_item *lathe_levels_shelve(lathe_buffer *key, void *thing, void (*free_thing)(void *));
void lathe_levels_release(lathe_levels_item *item); /* may be NULL */

#endif
