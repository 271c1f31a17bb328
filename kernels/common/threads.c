#include "common/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_THREADS = 256 };
static const double BATCH_NANOSECONDS = 1e5; // a few times the cost of starting a thread

typedef struct {
    const gimg_loop *loop;
    int64_t batch;
    _Atomic int64_t next;
} work_queue;

static void *drain(void *shared) {
    work_queue *queue = shared;
    const gimg_loop *loop = queue->loop;
    void *workspace = malloc(loop->workspace_bytes + 1);
    if (!workspace)
        return NULL;
    for (int64_t begin; (begin = atomic_fetch_add(&queue->next, queue->batch)) < loop->items;)
        loop->work(loop->context, begin, gimg_min(begin + queue->batch, loop->items), workspace);
    free(workspace);
    return NULL;
}

gimg_status gimg_run_loop(const gimg_loop *loop, int threads) {
    work_queue queue = {loop, (int64_t)(BATCH_NANOSECONDS / loop->item_nanoseconds) + 1, 0};
    int64_t wanted = gimg_min(gimg_min(threads, MAX_THREADS), loop->items / queue.batch);
    // A helper that cannot start, or finds no memory, leaves its share to the others.
    pthread_t helpers[MAX_THREADS];
    int started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, drain, &queue) == 0)
        started++;
    drain(&queue);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
    return queue.next >= loop->items ? GIMG_OK : GIMG_NO_HOST_MEMORY;
}
