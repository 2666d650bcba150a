#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <unistd.h>

enum { THREADS = 4, CALLS = 200 };

int32_t add(int32_t a, int32_t b) { return a + b; }

int32_t apply(int32_t (*function)(int32_t), int32_t value) { return function(value) + 1; }

int64_t negate_all(int32_t *values, int64_t count) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) sum += values[i] = -values[i];
    errno = EDOM;
    return sum;
}

/* Sets the flag to 1, and returns once Java has made it 2. */
double await_flag(atomic_int *flag, double value) {
    for (*flag = 1; *flag != 2;) usleep(200);
    errno = ERANGE;
    return value * 2;
}

static void *call_often(void *function) {
    intptr_t sum = 0;
    for (int i = 0; i < CALLS; i++) sum += ((int32_t (*)(int32_t)) function)(i);
    return (void *) sum;
}

int64_t apply_on_threads(void *function) {
    pthread_t threads[THREADS];
    int64_t total = 0;
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, call_often, function);
    for (int i = 0; i < THREADS; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        total += (intptr_t) sum;
    }
    return total;
}
