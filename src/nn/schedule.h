/* Factors on a learning rate, by the share of the training that is done. */
#ifndef LATHE_NN_SCHEDULE_H
#define LATHE_NN_SCHEDULE_H

#include <math.h>

/* Up from a 25th over the first 30%, then down to nothing, both along cosines. */
static inline double lathe_one_cycle(double done) {
    return done < 0.3 ? 0.52 - 0.48 * cos(M_PI * done / 0.3)
                      : 0.5 + 0.5 * cos(M_PI * (done - 0.3) / 0.7);
}

#endif
