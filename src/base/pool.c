#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* Waking a sleeper costs as much as a small kernel, so an idle thread first looks this often. */
enum { LOOKS_BEFORE_SLEEP = 200, MOST_THREADS = 256 };

/* Lives on its caller's stack, and is listed while it may have parts left to claim. */
typedef struct batch {
    void (*work)(void *context, int64_t index);
    void *context;
    int64_t count;
    atomic_int_fast64_t claimed;
    atomic_int helpers; /* changed under the mutex */
    struct batch *next;
} batch;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t posted, helper_left;
    batch *batches;
    atomic_uint posts;
    int threads;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .helper_left = PTHREAD_COND_INITIALIZER};

static void count_threads(void) {
    const char *chosen = getenv("LATHE_THREADS");
    long threads = chosen ? strtol(chosen, NULL, 10) : 0;
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (threads < 1 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        threads = CPU_COUNT(&allowed);
#endif
    if (threads < 1)
        threads = sysconf(_SC_NPROCESSORS_ONLN);
    pool.threads = threads < 1 ? 1 : threads > MOST_THREADS ? MOST_THREADS : (int)threads;
}

int lathe_thread_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_threads);
    return pool.threads;
}

static void work_through(batch *job) {
    for (int64_t index; (index = atomic_fetch_add(&job->claimed, 1)) < job->count;)
        job->work(job->context, index);
}

static void await_post(void) {
    unsigned seen = pool.posts;
    pthread_mutex_unlock(&pool.mutex);
    for (int look = 0; look < LOOKS_BEFORE_SLEEP && pool.posts == seen; look++)
        sched_yield();
    pthread_mutex_lock(&pool.mutex);
    while (pool.posts == seen)
        pthread_cond_wait(&pool.posted, &pool.mutex);
}

static void *worker(void *unused) {
    (void)unused;
    pthread_mutex_lock(&pool.mutex);
    while (true) {
        batch *job = pool.batches;
        while (job && job->claimed >= job->count)
            job = job->next;
        if (!job) {
            await_post();
            continue;
        }
        job->helpers++;
        pthread_mutex_unlock(&pool.mutex);
        work_through(job);
        pthread_mutex_lock(&pool.mutex);
        job->helpers--;
        pthread_cond_broadcast(&pool.helper_left);
    }
    return NULL;
}

/* A worker that cannot start only costs speed: callers do whatever is left. */
static void start_workers(void) {
    for (int i = 1; i < lathe_thread_count(); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, worker, NULL) == 0)
            pthread_detach(thread);
    }
}

void lathe_parallel(int64_t count, void (*work)(void *context, int64_t index), void *context) {
    batch job = {.work = work, .context = context, .count = count};
    if (count < 2 || lathe_thread_count() < 2) {
        work_through(&job);
        return;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_workers);

    pthread_mutex_lock(&pool.mutex);
    job.next = pool.batches;
    pool.batches = &job;
    pool.posts++;
    pthread_mutex_unlock(&pool.mutex);
    pthread_cond_broadcast(&pool.posted);

    work_through(&job);
    for (int look = 0; look < LOOKS_BEFORE_SLEEP && job.helpers; look++)
        sched_yield();

    pthread_mutex_lock(&pool.mutex);
    batch **link = &pool.batches;
    while (*link != &job)
        link = &(*link)->next;
    *link = job.next;
    while (job.helpers)
        pthread_cond_wait(&pool.helper_left, &pool.mutex);
    pthread_mutex_unlock(&pool.mutex);
}
