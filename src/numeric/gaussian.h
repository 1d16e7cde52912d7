/* The exact privacy of one Gaussian mechanism whose sensitivity is `mu` noise deviations:
 * delta = Phi(mu/2 - epsilon/mu) - exp(epsilon) Phi(-mu/2 - epsilon/mu). Both round to safety. */
#ifndef LATHE_NUMERIC_GAUSSIAN_H
#define LATHE_NUMERIC_GAUSSIAN_H

double lathe_gaussian_epsilon(double mu, double delta);
/* The greatest mu that keeps within epsilon. */
double lathe_gaussian_mu(double epsilon, double delta);

#endif
