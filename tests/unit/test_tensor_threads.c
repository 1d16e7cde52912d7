#include "support/check.h"

#include "base/pool.h"
#include "nn/layers.h"
#include "nn/loss.h"
#include "tensor/op.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { CALLERS = 3 };

typedef struct {
    const lathe_parameters *parameters;
    const lathe_mlp *mlp;
    uint64_t digest; /* stays 0 after a failure */
} caller;

/* Large enough that the normal fill, the products and the elementwise ops all use the pool. */
static void *digest_gradient(void *argument) {
    caller *self = argument;
    lathe_context *context = &(lathe_context){0};
    lathe_rng rng = lathe_rng_seeded(2, "batch");
    lathe_tensor *x = lathe_tensor_normal(context, LATHE_F32, LATHE_SHAPE(300, 450), &rng, 1);
    lathe_tensor *logits = lathe_mlp_forward(context, self->mlp, x, NULL);
    lathe_tensor *loss =
        lathe_loss_cross_entropy(context, logits, lathe_op_argmin(context, logits, 1, false));
    lathe_tensor *flat = lathe_parameters_flatten(
        context, self->parameters, lathe_parameters_grad(context, self->parameters, loss, false));
    for (int64_t i = 0; i < flat->count * 4; i++)
        self->digest = self->digest * 1099511628211u + ((const unsigned char *)flat->data)[i];
    lathe_context_free(context);
    return NULL;
}

static void run_callers(int count, uint64_t *digests) {
    lathe_context context = {0};
    lathe_parameters parameters = {0};
    lathe_rng rng = lathe_rng_seeded(1, "weights");
    lathe_mlp mlp = lathe_mlp_new(
        &context, &parameters, NULL,
        &(lathe_mlp_design){LATHE_F32, LATHE_SHAPE(450, 520, 256, 1, 10), .activation = "tanh"},
        &rng);
    pthread_t threads[CALLERS];
    caller callers[CALLERS];
    for (int i = 0; i < count; i++) {
        callers[i] = (caller){&parameters, &mlp, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, digest_gradient, &callers[i]), 0);
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        digests[i] = callers[i].digest;
    }
    lathe_parameters_free(&parameters);
    lathe_context_free(&context);
}

static uint64_t on_one_thread;

TEST(callers_that_share_a_model_and_the_pool_get_the_bits_of_one_thread) {
    uint64_t digests[CALLERS];
    assert_int_equal(lathe_thread_count(), 4);
    run_callers(CALLERS, digests);
    for (int i = 0; i < CALLERS; i++)
        assert_true(digests[i] != 0 && digests[i] == on_one_thread);
}

/* A process fixes its thread count once, so this one starts again, carrying its first answer. */
int main(int count, char **arguments) {
    setenv("LATHE_THREADS", count > 1 ? "4" : "1", 1);
    if (count == 1) {
        char answer[24];
        run_callers(1, &on_one_thread);
        snprintf(answer, sizeof answer, "%llu", (unsigned long long)on_one_thread);
        return execl(arguments[0], arguments[0], answer, (char *)NULL);
    }
    on_one_thread = strtoull(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_that_share_a_model_and_the_pool_get_the_bits_of_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
