#include "tui/jobs.h"

#include "base/clock.h"

typedef struct entry {
    lathe_ui_job job;
    lathe_lane lane;
    enum { WAITING, WORKING, ENDED } state;
    struct entry *next;
} entry;

typedef struct {
    lathe_jobs *jobs;
    lathe_lane lane;
    pthread_t thread;
    pthread_cond_t called;
    bool started;
} worker;

struct lathe_jobs {
    pthread_mutex_t lock; /* for the list, its states and `closing` */
    entry *first;         /* oldest first */
    worker workers[LATHE_LANE_COUNT];
    void (*wake)(void *unused);
    bool closing;
};

static void *serve(void *context) {
    worker *self = context;
    lathe_jobs *jobs = self->jobs;
    pthread_mutex_lock(&jobs->lock);
    for (;;) {
        entry *next = jobs->first;
        while (next && (next->lane != self->lane || next->state != WAITING))
            next = next->next;
        if (!next && jobs->closing)
            break;
        if (!next) {
            pthread_cond_wait(&self->called, &jobs->lock);
            continue;
        }
        next->state = WORKING;
        pthread_mutex_unlock(&jobs->lock);
        double start = lathe_clock();
        if (!atomic_load(&next->job.cancel))
            next->job.work(&next->job);
        next->job.seconds = lathe_clock() - start;
        pthread_mutex_lock(&jobs->lock);
        next->state = ENDED;
        jobs->wake(NULL);
    }
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

lathe_jobs *lathe_jobs_new(void (*wake)(void *unused)) {
    lathe_jobs *jobs = LATHE_NEW(lathe_jobs);
    jobs->wake = wake;
    pthread_mutex_init(&jobs->lock, NULL);
    for (int lane = 0; lane < LATHE_LANE_COUNT; lane++) {
        jobs->workers[lane] = (worker){.jobs = jobs, .lane = lane};
        pthread_cond_init(&jobs->workers[lane].called, NULL);
    }
    return jobs;
}

void lathe_jobs_cancel(lathe_jobs *jobs, const lathe_screen *screen, const char *topic) {
    pthread_mutex_lock(&jobs->lock);
    for (entry *each = jobs->first; each; each = each->next)
        if (each->job.screen == screen && (!topic || lathe_same(topic, each->job.topic)))
            atomic_store(&each->job.cancel, true);
    pthread_mutex_unlock(&jobs->lock);
}

void lathe_jobs_add(lathe_jobs *jobs, lathe_lane lane, const lathe_ui_job *job) {
    if (job->topic)
        lathe_jobs_cancel(jobs, job->screen, job->topic);
    entry *added = LATHE_NEW(entry);
    memcpy(&added->job, job, sizeof *job);
    added->job.topic = lathe_copy(job->topic);
    added->job.out = lathe_json_object();
    added->lane = lane;

    worker *lane_worker = &jobs->workers[lane];
    pthread_mutex_lock(&jobs->lock);
    entry **end = &jobs->first;
    while (*end)
        end = &(*end)->next;
    *end = added;
    if (!lane_worker->started)
        lane_worker->started = pthread_create(&lane_worker->thread, NULL, serve, lane_worker) == 0;
    if (!lane_worker->started) {
        lathe_fail(&added->job.error, LATHE_FAILED, "the system refuses another thread");
        added->state = ENDED;
        jobs->wake(NULL);
    }
    pthread_cond_signal(&lane_worker->called);
    pthread_mutex_unlock(&jobs->lock);
}

static entry *take_ended(lathe_jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    entry **at = &jobs->first;
    while (*at && (*at)->state != ENDED)
        at = &(*at)->next;
    entry *ended = *at;
    if (ended)
        *at = ended->next;
    pthread_mutex_unlock(&jobs->lock);
    return ended;
}

static void free_entry(entry *ended) {
    lathe_ui_job *job = &ended->job;
    if (job->data)
        job->free_data(job->data);
    lathe_json_free(job->in);
    lathe_json_free(job->out);
    lathe_view_free(job->view);
    free((char *)job->topic);
    free(ended);
}

bool lathe_jobs_collect(lathe_jobs *jobs, lathe_ui *ui) {
    bool redraw = false;
    for (entry *ended; (ended = take_ended(jobs)); free_entry(ended))
        if (ended->job.done && !atomic_load(&ended->job.cancel)) {
            ended->job.done(ui, &ended->job);
            redraw |= !ended->job.quiet;
        }
    return redraw;
}

bool lathe_jobs_pending(lathe_jobs *jobs, lathe_lane lane) {
    bool pending = false;
    pthread_mutex_lock(&jobs->lock);
    for (entry *each = jobs->first; each; each = each->next)
        pending |= each->lane == lane && !atomic_load(&each->job.cancel);
    pthread_mutex_unlock(&jobs->lock);
    return pending;
}

void lathe_jobs_free(lathe_jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    jobs->closing = true;
    for (int lane = 0; lane < LATHE_LANE_COUNT; lane++)
        pthread_cond_signal(&jobs->workers[lane].called);
    pthread_mutex_unlock(&jobs->lock);
    for (int lane = 0; lane < LATHE_LANE_COUNT; lane++) {
        if (jobs->workers[lane].started)
            pthread_join(jobs->workers[lane].thread, NULL);
        pthread_cond_destroy(&jobs->workers[lane].called);
    }
    for (entry *ended; (ended = take_ended(jobs));)
        free_entry(ended);
    pthread_mutex_destroy(&jobs->lock);
    free(jobs);
}
