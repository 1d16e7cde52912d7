#include "methods/dp/statement.h"

#include "base/escape.h"
#include "base/number.h"

#include <math.h>

char *lathe_dp_delta_warning(double delta, double n) {
    if (delta <= (1 + 1e-9) / n)
        return NULL;
    return lathe_format("delta %s is above 1/n = %s: a mechanism that publishes whole records at "
                        "random can meet such a guarantee",
                        lathe_format_up(delta, 4).text, lathe_format_short(1 / n, 4).text);
}

static void add_guarantee(lathe_buffer *out, const lathe_dp_guarantee *guarantee) {
    lathe_buffer_format(
        out,
        "## Guarantee\n\n"
        "%s is differentially private with **epsilon = %s** and **delta = %s**, both rounded up. "
        "For any set S of outcomes and any neighbouring data sets D and D', "
        "P[S given D] <= exp(epsilon) P[S given D'] + delta.\n\n",
        guarantee->subject, lathe_format_up(guarantee->epsilon, 4).text,
        lathe_format_up(guarantee->delta, 4).text);
    if (guarantee->unit) {
        lathe_buffer_add(out, "- **Neighbours** differ by adding or removing one person, with all "
                              "their rows. A record below is a person: the rows that share a value "
                              "of the column ");
        lathe_escape_markdown(out, guarantee->unit);
        lathe_buffer_add(out, ", whose gradients are summed. Someone with two such values is "
                              "protected less.\n");
    } else {
        lathe_buffer_add(out, "- **Neighbours** differ by adding or removing one record (one row). "
                              "Replacing a record is two such changes, and a person with several "
                              "records is protected less.\n");
    }
    lathe_buffer_format(
        out,
        "- **Covered:** the weights after every step, and whatever is computed from them alone.\n"
        "- **Treated as public:** the number of %s, n = %.0f, and every setting below.\n",
        guarantee->unit ? "people" : "records", guarantee->n);
    char *warning = lathe_dp_delta_warning(guarantee->delta, guarantee->n);
    if (warning)
        lathe_buffer_format(out, "- **Warning:** %s.\n", warning);
    free(warning);
}

static void add_mechanism(lathe_buffer *out, const lathe_dp_guarantee *guarantee) {
    lathe_buffer_add(out, "\n## Mechanism and sampling\n\n"
                          "DP-SGD: each record's whole gradient is clipped to a norm C, the batch "
                          "is summed, and Gaussian noise of deviation sigma x C is added to every "
                          "coordinate. ");
    lathe_buffer_add(out, guarantee->shuffle
                              ? "Batches come from **shuffling**, and a record is used at most "
                                "once an epoch. No amplification by sampling is claimed. Removing "
                                "a record here means zeroing its gradient, so that the other "
                                "records keep their batches.\n\n"
                              : "Batches come from **Poisson sampling**: each step takes every "
                                "record independently with probability q, the batch stays secret, "
                                "and an empty batch still gets noise. The guarantee does not hold "
                                "for shuffled or fixed-size batches.\n\n");
    lathe_buffer_add(out, "| sigma | batch | q | steps | epochs |\n|---|---|---|---|---|\n");
    for (size_t i = 0; i < guarantee->course->count; i++) {
        lathe_dp_phase phase = guarantee->course->phases[i];
        lathe_buffer_format(
            out, "| %s | %s | %s | %.0f | %s |\n", lathe_format_up(phase.sigma, 8).text,
            lathe_format_short(phase.q * guarantee->n, 8).text, lathe_format_short(phase.q, 6).text,
            phase.steps, lathe_format_short(phase.q * phase.steps, 4).text);
    }
}

static void add_accountant(lathe_buffer *out, const lathe_dp_guarantee *guarantee) {
    lathe_buffer_add(out, "\n## Accountant\n\n");
    if (guarantee->filter_order > 0) {
        lathe_buffer_format(out,
                            "A Renyi filter (RDP) of order %s. Its order and its budget were fixed "
                            "before the first step, and no step was taken that would pass the "
                            "budget. Epsilon is that budget, so it holds however sigma, the batch "
                            "and the length were chosen along the way. The steps used %s of it.\n",
                            lathe_format_short(guarantee->filter_order, 6).text,
                            lathe_format_up(guarantee->rdp, 4).text);
        return;
    }
    lathe_buffer_add(out,
                     guarantee->shuffle
                         ? "Exact composition of Gaussian mechanisms, one for each epoch begun."
                         : "The privacy loss distribution (PLD), composed numerically for "
                           "both adding and removing a record. Its grid, its cut tails and "
                           "its round-off all count against the guarantee.");
    /* Rounding the negative up rounds the lower bound down. */
    double lower = -lathe_strtod(lathe_format_up(-guarantee->lower, 4).text, NULL);
    lathe_buffer_format(out,
                        " Epsilon is the lesser of this and the Renyi (RDP) bound, %s. No analysis "
                        "of this mechanism can give less than %s. It assumes that sigma, q and "
                        "the number of steps were fixed without looking at the training.\n",
                        lathe_format_up(guarantee->rdp, 4).text, lathe_format_short(lower, 4).text);
}

void lathe_dp_statement(lathe_buffer *out, const lathe_dp_guarantee *guarantee) {
    lathe_buffer_add(out, "# Privacy statement\n\n");
    if (guarantee->notice)
        lathe_buffer_format(out, "%s\n\n", guarantee->notice);
    add_guarantee(out, guarantee);
    add_mechanism(out, guarantee);
    add_accountant(out, guarantee);
    lathe_buffer_add(out, "\n## Not covered\n\n"
                          "- Other trainings on the same records, those that chose these settings "
                          "included. Each spends more.\n"
                          "- Attacks on floating-point noise, timing or memory: the analysis is "
                          "over the real numbers.\n");
}
