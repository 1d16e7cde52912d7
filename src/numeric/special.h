/* Special functions that stay accurate far into their tails. Phi is the standard normal
 * distribution function, and phi its density. */
#ifndef LATHE_NUMERIC_SPECIAL_H
#define LATHE_NUMERIC_SPECIAL_H

double lathe_normal_cdf(double z);
double lathe_log_normal_cdf(double z);
/* ln(Phi(-z) / phi(z)), the logarithm of Mills' ratio. */
double lathe_log_mills(double z);
/* The z at which Phi(z) = p, for p in (0, 1). */
double lathe_normal_quantile(double p);

/* ln(exp(a) + exp(b)); either may be infinite. */
double lathe_log_add(double a, double b);
/* ln(exp(x) - 1), for x >= 0. */
double lathe_log_expm1(double x);

#endif
