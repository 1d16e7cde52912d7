#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* Waking a sleeper costs as much as a small kernel. So a thread that waits first spins for some
 * microseconds, then offers its core to others for a fraction of a millisecond, and only then
 * sleeps. */
enum {
    SPINS = 3000,
    YIELDS = 300,
    MOST_THREADS = 256,
    APART = 128 /* bytes: cache lines are fetched in pairs */
};

/* A run of consecutive parts, with which one thread begins. A thread gets the same seat call after
 * call, so the rows that it wrote in one op are in its cache for the next. */
typedef struct {
    _Alignas(APART) atomic_int_fast64_t next;
    int64_t stop;
    bool taken; /* under the mutex */
} seat;

/* Lives on its caller's stack, and is listed while it may have parts left to claim. */
typedef struct batch {
    void (*work)(void *context, int64_t index);
    void *context;
    seat *seats;
    int seat_count;
    atomic_bool all_claimed;
    atomic_int helpers; /* raised under the mutex */
    struct batch *next;
} batch;

static struct {
    pthread_mutex_t mutex;
    batch *batches;
    _Alignas(APART) atomic_uint posts;
    _Alignas(APART) atomic_int sleeping_workers, sleeping_callers, workers;
    int threads;
    pthread_cond_t posted, helper_left;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .helper_left = PTHREAD_COND_INITIALIZER};

static _Thread_local int own_seat;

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

int lathe_seat(void) {
    return own_seat;
}

/* Lets a moment pass. False once it is time to sleep instead. */
static bool linger(int *looks) {
    if (++*looks > SPINS) {
        sched_yield();
    } else {
#if defined __x86_64__
        __builtin_ia32_pause();
#elif defined __aarch64__
        __asm__ volatile("yield");
#endif
    }
    return *looks < SPINS + YIELDS;
}

/* The mutex is held for so short a time that sleeping on it would be most of a call's cost. */
static void lock(void) {
    for (int looks = 0; looks < SPINS; linger(&looks))
        if (pthread_mutex_trylock(&pool.mutex) == 0)
            return;
    pthread_mutex_lock(&pool.mutex);
}

/* A sleeper counts itself and then looks once more, under the mutex, so none is missed. */
static void wake(const atomic_int *sleepers, pthread_cond_t *condition) {
    if (!*sleepers)
        return;
    lock();
    pthread_mutex_unlock(&pool.mutex);
    pthread_cond_broadcast(condition);
}

/* Its own seat's parts, and then whatever is left at the others. */
static void work_through(batch *job, int place) {
    int outer = own_seat;
    own_seat = place;
    for (int i = 0; i < job->seat_count && !job->all_claimed; i++) {
        seat *from = &job->seats[(place + i) % job->seat_count];
        for (int64_t index; (index = from->next++) < from->stop;)
            job->work(job->context, index);
    }
    job->all_claimed = true;
    own_seat = outer;
}

/* Takes a free seat in some batch, the one at `*place` if it can. */
static batch *join(int *place) {
    lock();
    for (batch *job = pool.batches; job; job = job->next)
        for (int i = 0; i < job->seat_count && !job->all_claimed; i++) {
            int at = (*place + i) % job->seat_count;
            if (job->seats[at].taken)
                continue;
            job->seats[at].taken = true;
            job->helpers++;
            pthread_mutex_unlock(&pool.mutex);
            *place = at;
            return job;
        }
    pthread_mutex_unlock(&pool.mutex);
    return NULL;
}

static void await_post(unsigned seen) {
    for (int looks = 0; linger(&looks);)
        if (pool.posts != seen)
            return;
    lock();
    pool.sleeping_workers++;
    while (pool.posts == seen)
        pthread_cond_wait(&pool.posted, &pool.mutex);
    pool.sleeping_workers--;
    pthread_mutex_unlock(&pool.mutex);
}

static void await_helpers(const batch *job) {
    for (int looks = 0; job->helpers && linger(&looks);)
        continue;
    if (!job->helpers)
        return;
    lock();
    pool.sleeping_callers++;
    while (job->helpers)
        pthread_cond_wait(&pool.helper_left, &pool.mutex);
    pool.sleeping_callers--;
    pthread_mutex_unlock(&pool.mutex);
}

static void *worker(void *unused) {
    (void)unused;
    int usual_place = ++pool.workers;
    while (true) {
        unsigned seen = pool.posts;
        int place = usual_place;
        batch *job = join(&place);
        if (!job) {
            await_post(seen);
            continue;
        }
        work_through(job, place);
        job->helpers--; /* after which the batch may be gone */
        wake(&pool.sleeping_callers, &pool.helper_left);
    }
    return NULL;
}

/* The child of a fork has no workers, and one of them may have held the mutex. */
static void go_on_alone(void) {
    pool.threads = 1;
}

/* A worker that cannot start only costs speed: callers do whatever is left. */
static void start_workers(void) {
    pthread_atfork(NULL, NULL, go_on_alone);
    for (int i = 1; i < lathe_thread_count(); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, worker, NULL) == 0)
            pthread_detach(thread);
    }
}

static void share(batch *job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_workers);
    lock();
    job->next = pool.batches;
    pool.batches = job;
    pthread_mutex_unlock(&pool.mutex);
    pool.posts++;
    wake(&pool.sleeping_workers, &pool.posted);

    work_through(job, 0);

    lock();
    batch **link = &pool.batches;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    pthread_mutex_unlock(&pool.mutex);
    await_helpers(job);
}

void lathe_parallel(int64_t count, void (*work)(void *context, int64_t index), void *context) {
    int threads = count < 2 ? 1 : lathe_thread_count();
    if (threads < 2) {
        int outer = own_seat;
        own_seat = 0;
        for (int64_t index = 0; index < count; index++)
            work(context, index);
        own_seat = outer;
        return;
    }
    seat seats[MOST_THREADS];
    batch job = {work, context, seats, .seat_count = count < threads ? (int)count : threads};
    int64_t each = count / job.seat_count, extra = count % job.seat_count, first = 0;
    for (int i = 0; i < job.seat_count; first = seats[i++].stop)
        seats[i] = (seat){first, first + each + (i < extra), .taken = i == 0};
    share(&job);
}
