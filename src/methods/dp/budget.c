#include "methods/dp/budget.h"

#include "run/spending.h"

#include <math.h>

enum { BLOCKS = 50 };
/* With more phases than this, as under a script's schedule, the Renyi bound is tried first. */
enum { FEW_PHASES = 8 };

static lathe_dp_course course_of(const lathe_dp_budget *budget, const lathe_json *entries) {
    lathe_dp_course all = {0};
    LATHE_JSON_EACH (entry, entries)
        lathe_dp_course_add(
            &all, (lathe_dp_phase){lathe_json_get_number(entry, "sigma", 0),
                                   lathe_json_get_number(entry, "batch", budget->n) / budget->n,
                                   lathe_json_get_number(entry, "steps", 0)});
    lathe_dp_course spent = lathe_dp_course_copy(&all);
    free(all.phases);
    return spent;
}

lathe_dp_course lathe_dp_budget_spent(const lathe_dp_budget *budget) {
    return course_of(budget, lathe_run_is_secure(budget->run) ? lathe_spent(budget->run)
                                                              : *budget->history);
}

lathe_dp_course lathe_dp_budget_family(const lathe_dp_budget *budget) {
    lathe_spending_unlock(lathe_spending_lock(budget->run));
    return course_of(budget, lathe_spent(budget->run));
}

static bool record(const lathe_dp_budget *budget, int64_t steps) {
    if (!steps)
        return true;
    lathe_json *entry = lathe_json_object();
    lathe_json_set_number(entry, "sigma", budget->sigma);
    lathe_json_set_number(entry, "batch", budget->batch);
    lathe_json_set_number(entry, "steps", (double)steps);
    if (budget->meter.renyi && lathe_run_is_secure(budget->run)) {
        lathe_json_set_number(entry, "filter_order", budget->meter.order);
        lathe_json_set_number(entry, "filter_epsilon", budget->target);
    }
    return lathe_spend(budget->run, entry);
}

void lathe_dp_budget_release(lathe_dp_budget *budget) {
    record(budget, lathe_run_is_secure(budget->run) ? -budget->left : budget->unrecorded);
    lathe_dp_refund(&budget->payer, (lathe_dp_phase){budget->sigma, budget->batch / budget->n,
                                                     (double)budget->left});
    budget->left = budget->unrecorded = 0;
}

/* Cuts `block` to what the target allows, and returns the bound at its end. A cheap bound serves
 * until it passes the target; the last block gets the run's own, so the curve ends on the result.
 */
static double clear(const lathe_dp_budget *budget, const lathe_dp_course *spent,
                    lathe_dp_phase *block, bool last) {
    lathe_dp_meter cheap = budget->meter;
    cheap.effort.rough = !last;
    cheap.renyi |= !last && spent->count > FEW_PHASES;
    double epsilon = lathe_dp_measure_after(&cheap, spent, *block);
    if (!(epsilon > budget->target))
        return epsilon;
    block->steps = lathe_dp_affordable(&budget->meter, spent, *block, budget->target);
    return lathe_dp_measure_after(&budget->meter, spent, *block);
}

/* Pays the ledger for `block`, and names what the target allows of the run's other steps. */
static bool pay(lathe_dp_budget *budget, const lathe_dp_course *spent, lathe_dp_phase block,
                int64_t step) {
    if (!budget->payer.run)
        return true;
    lathe_dp_phase rest = {block.sigma, block.q, (double)(budget->total - step)};
    rest.steps =
        fmax(lathe_dp_affordable(&budget->meter, spent, rest, budget->target) - block.steps, 0);
    budget->unpaid = !lathe_dp_pay(&budget->payer, block, &(lathe_dp_course){&rest, 1});
    return !budget->unpaid;
}

static bool open_block(lathe_dp_budget *budget, int64_t step) {
    int64_t size = (budget->total + BLOCKS - 1) / BLOCKS, end = (step / size + 1) * size;
    end = end < budget->total ? end : budget->total;
    lathe_dp_phase block = {budget->sigma, budget->batch / budget->n, (double)(end - step)};
    bool secure = lathe_run_is_secure(budget->run);
    int lock = secure ? lathe_spending_lock(budget->run) : -1;
    lathe_dp_course spent = lathe_dp_budget_spent(budget);
    budget->epsilon = clear(budget, &spent, &block, end == budget->total);
    bool ok = !lathe_run_error(budget->run)->code && !isnan(budget->epsilon) && block.steps > 0 &&
              pay(budget, &spent, block, step) && (!secure || record(budget, (int64_t)block.steps));
    lathe_spending_unlock(lock);
    free(spent.phases);
    budget->left = ok ? (int64_t)block.steps : 0;
    return ok;
}

bool lathe_dp_budget_claim(lathe_dp_budget *budget, double sigma, double batch, int64_t step,
                           int64_t total) {
    bool same_target = isnan(budget->target) || budget->target == budget->cleared_for;
    if (!budget->left || sigma != budget->sigma || batch != budget->batch ||
        total != budget->total || !same_target) {
        lathe_dp_budget_release(budget);
        budget->sigma = sigma;
        budget->batch = batch;
        budget->total = total;
        budget->cleared_for = budget->target;
        if (!open_block(budget, step))
            return false;
    }
    budget->left--;
    budget->unrecorded += !lathe_run_repeats(budget->run);
    return true;
}
