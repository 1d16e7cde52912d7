/* The runs that this process owns, and their queue for cores. */
#include "run/engine.h"

#include "base/clock.h"
#include "base/pool.h"

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t news;
    uint64_t announcements;
    lathe_run **runs; /* oldest first */
    size_t count;
} active = {
    .mutex = PTHREAD_MUTEX_INITIALIZER, .news = PTHREAD_COND_INITIALIZER, .announcements = 1};

void lathe_active_add(lathe_run *run) {
    pthread_mutex_lock(&active.mutex);
    *LATHE_PUSH(active.runs, active.count) = run;
    pthread_mutex_unlock(&active.mutex);
}

void lathe_active_remove(lathe_run *run) {
    pthread_mutex_lock(&active.mutex);
    size_t kept = 0;
    for (size_t i = 0; i < active.count; i++)
        if (active.runs[i] != run)
            active.runs[kept++] = active.runs[i];
    active.count = kept;
    pthread_mutex_unlock(&active.mutex);
}

lathe_run *lathe_run_find(const char *id) {
    lathe_run *found = NULL;
    pthread_mutex_lock(&active.mutex);
    for (size_t i = 0; i < active.count; i++)
        if (lathe_same(lathe_run_id(active.runs[i]), id))
            found = active.runs[i];
    if (found)
        found->references++;
    pthread_mutex_unlock(&active.mutex);
    return found;
}

lathe_strings lathe_active_runs(void) {
    lathe_strings ids = {0};
    pthread_mutex_lock(&active.mutex);
    for (size_t i = 0; i < active.count; i++)
        lathe_strings_add(&ids, lathe_run_id(active.runs[i]));
    pthread_mutex_unlock(&active.mutex);
    return ids;
}

bool lathe_core_take(lathe_run *run) {
    pthread_mutex_lock(&active.mutex);
    int ahead = 0;
    bool older = true;
    for (size_t i = 0; i < active.count; i++) {
        older = older && active.runs[i] != run;
        ahead += active.runs[i]->has_core || (older && active.runs[i]->wants_core);
    }
    bool taken = run->has_core = run->has_core || ahead < lathe_thread_count();
    run->wants_core = !taken;
    pthread_mutex_unlock(&active.mutex);
    return taken;
}

void lathe_core_give_back(lathe_run *run) {
    pthread_mutex_lock(&active.mutex);
    run->has_core = run->wants_core = false;
    pthread_mutex_unlock(&active.mutex);
    lathe_announce();
}

void lathe_announce(void) {
    pthread_mutex_lock(&active.mutex);
    active.announcements++;
    pthread_cond_broadcast(&active.news);
    pthread_mutex_unlock(&active.mutex);
}

uint64_t lathe_await_runs(uint64_t seen, double seconds) {
    double deadline = lathe_clock() + seconds;
    pthread_mutex_lock(&active.mutex);
    while (active.announcements == seen && lathe_clock() < deadline)
        lathe_wait_at_most(&active.news, &active.mutex, deadline - lathe_clock());
    seen = active.announcements;
    pthread_mutex_unlock(&active.mutex);
    return seen;
}
