/* Proactive DP's closed form: sigma^2 = 2 (epsilon + ln(1/delta)) / epsilon. */
#include "base/number.h"
#include "base/text.h"
#include "methods/dp/accountant.h"

#include <math.h>

/* So that a setting which sits exactly on a condition meets it. */
static const double slack = 1 + 1e-9;

const char *const lathe_dp_condition_names[] = {"epsilon", "delta", "epochs", "rounds"};

/* From (2/e)^2 k^2 - 1/2 >= ln(1/delta). */
static double least_epochs(double delta) {
    return M_E / 2 * sqrt(0.5 - log(delta));
}

double lathe_dp_paper_sigma(double epsilon, double delta) {
    return sqrt(2 * (epsilon - log(delta)) / epsilon) * (1 + 1e-14);
}

lathe_dp_paper lathe_dp_paper_form(const lathe_dp_course *course, double n, double delta) {
    double sigma = INFINITY, largest_q = 0;
    for (size_t i = 0; i < course->count; i++) {
        sigma = fmin(sigma, course->phases[i].sigma);
        largest_q = fmax(largest_q, course->phases[i].q);
    }
    double steps = lathe_dp_course_steps(course), epochs = lathe_dp_course_epochs(course);
    double unevenness = pow(largest_q * steps / epochs, 2);
    double epsilon = sigma * sigma > 2 ? -2 * log(delta) / (sigma * sigma - 2) : NAN;
    double largest_rate = epsilon / (2 * epochs * unevenness) * slack;

    lathe_dp_paper paper = {.epsilon = epsilon, .least_epochs = least_epochs(delta), .valid = true};
    paper.max_batch = isnan(epsilon) ? 0 : floor(n * fmin(largest_rate, 1));
    paper.holds[LATHE_DP_CONDITION_EPSILON] = epsilon <= 0.5 * slack;
    paper.holds[LATHE_DP_CONDITION_DELTA] = delta <= slack / n;
    paper.holds[LATHE_DP_CONDITION_EPOCHS] = epochs * slack >= paper.least_epochs;
    paper.holds[LATHE_DP_CONDITION_ROUNDS] = epochs / steps <= largest_rate;
    for (int i = 0; i < LATHE_DP_CONDITIONS; i++)
        paper.valid &= paper.holds[i];
    return paper;
}

char *lathe_dp_paper_needs(const lathe_dp_paper *paper, int condition) {
    switch (condition) {
    case LATHE_DP_CONDITION_EPSILON:
        return lathe_copy("epsilon <= 0.5");
    case LATHE_DP_CONDITION_DELTA:
        return lathe_copy("delta <= 1/n");
    case LATHE_DP_CONDITION_EPOCHS:
        return lathe_format("epochs >= %s", lathe_format_up(paper->least_epochs, 3).text);
    default:
        if (isnan(paper->epsilon))
            return lathe_copy("sigma > 1.415");
        return lathe_format("batch <= %s", lathe_format_short(paper->max_batch, 9).text);
    }
}

lathe_dp_recipe lathe_dp_paper_recipe(double n, double epsilon, double delta) {
    lathe_dp_recipe recipe = {.sigma = lathe_dp_paper_sigma(epsilon, delta),
                              .epochs = ceil(least_epochs(delta) / slack)};
    recipe.batch = floor(n * fmin(epsilon / (2 * recipe.epochs) * slack, 1));
    if (recipe.batch < 1)
        return recipe;
    recipe.steps = floor(recipe.epochs * n / recipe.batch);
    lathe_dp_phase phase = {recipe.sigma, recipe.batch / n, recipe.steps};
    recipe.feasible = lathe_dp_paper_form(&(lathe_dp_course){&phase, 1}, n, delta).valid;
    return recipe;
}
