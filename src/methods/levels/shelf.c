#include "methods/levels/shelf.h"

#include <pthread.h>

enum { PLACES = 8 };

static struct {
    pthread_mutex_t mutex;
    lathe_levels_item *items[PLACES]; /* the last used first; the shelf is one of their holders */
    uint64_t serial;
} shelf = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* Over whatever was at `from`. */
static void put_first(lathe_levels_item *item, size_t from) {
    for (; from > 0; from--)
        shelf.items[from] = shelf.items[from - 1];
    shelf.items[0] = item;
}

lathe_levels_item *lathe_levels_shelf_find(const lathe_buffer *key) {
    lathe_levels_item *found = NULL;
    pthread_mutex_lock(&shelf.mutex);
    for (size_t i = 0; i < PLACES && shelf.items[i] && !found; i++) {
        const lathe_buffer *other = &shelf.items[i]->key;
        if (other->length != key->length || memcmp(other->data, key->data, key->length) != 0)
            continue;
        found = shelf.items[i];
        found->holders++;
        put_first(found, i);
    }
    pthread_mutex_unlock(&shelf.mutex);
    return found;
}

lathe_levels_item *lathe_levels_shelve(lathe_buffer *key, void *thing, void (*free_thing)(void *)) {
    if (!thing)
        return NULL;
    lathe_levels_item *item = LATHE_NEW(lathe_levels_item);
    *item = (lathe_levels_item){thing, .key = *key, .free_thing = free_thing, .holders = 2};
    *key = (lathe_buffer){0};
    pthread_mutex_lock(&shelf.mutex);
    lathe_levels_item *oldest = shelf.items[PLACES - 1];
    item->serial = ++shelf.serial;
    put_first(item, PLACES - 1);
    pthread_mutex_unlock(&shelf.mutex);
    lathe_levels_release(oldest);
    return item;
}

void lathe_levels_release(lathe_levels_item *item) {
    if (!item)
        return;
    pthread_mutex_lock(&shelf.mutex);
    bool last = --item->holders == 0;
    pthread_mutex_unlock(&shelf.mutex);
    if (!last)
        return;
    item->free_thing(item->thing);
    lathe_buffer_free(&item->key);
    free(item);
}
