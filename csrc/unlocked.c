// Work without the GIL, which a signal's handler can still stop.
#include "call.h"

#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
    gimg_watch base;
    PyThreadState *thread;
} signal_watch;

bool handles_signals(void) {
    return syscall(SYS_gettid) == getpid();
}

// Other threads leave the GIL alone: at exit, asking for it would end them in mid-call.
static bool handler_raised(gimg_watch *base) {
    signal_watch *watch = (signal_watch *)base;
    if (!handles_signals())
        return false;
    PyEval_RestoreThread(watch->thread);
    bool raised = PyErr_CheckSignals() < 0;
    watch->thread = PyEval_SaveThread();
    return raised;
}

bool run_unlocked(const gimg_plan *plan, gimg_status (*work)(void *context), void *context) {
    signal_watch watch = {{.wants_stop = handler_raised}, PyEval_SaveThread()};
    gimg_watch *outer = gimg_swap_watch(&watch.base); // a handler may itself call gimg
    gimg_begin_range(plan->algorithm ? plan->algorithm->name : "copy");
    gimg_status status = work(context);
    gimg_end_range();
    gimg_swap_watch(outer);
    PyEval_RestoreThread(watch.thread);
    return !watch.base.stopped && check_status(status);
}
