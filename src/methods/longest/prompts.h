/* What is asked of a served model, and how its replies are read. Texts are the caller's to free. */
#ifndef LATHE_LONGEST_PROMPTS_H
#define LATHE_LONGEST_PROMPTS_H

#include "base/text.h"

char *lathe_longest_refine_prompt(const char *instruction, const char *answer);
/* The text from the last opening marker to the next [End]; NULL if there is none, or it is blank.
 */
char *lathe_longest_better_answer(const char *reply);

char *lathe_longest_review_prompt(const char *prompt, const char *first, const char *second);
/* The grades of the answers shown first and second. False unless both are there, from 0 to 10. */
bool lathe_longest_review_scores(const char *review, double scores[2]);

char *lathe_longest_grade_prompt(const char *instruction, const char *answer);
double lathe_longest_grade(const char *reply); /* from 0 to 5, or NaN */

#endif
