/* Made-up inputs for the offline demos. Each function writes an artefact, labels the run
 * "generated", and returns the path, which the run owns. */
#ifndef LATHE_LONGEST_GENERATED_H
#define LATHE_LONGEST_GENERATED_H

#include "methods/longest/record.h"
#include "run/run.h"

/* Templated tasks whose responses run from a word to `most_sentences` sentences. */
const char *lathe_longest_generate_instructions(lathe_run *run, int count, int most_sentences);
/* Scripted replies to those, of which some are malformed as real ones are. */
const char *lathe_longest_generate_replies(lathe_run *run, const lathe_longest_records *records);
/* Pairs of equal worth on average, in which a tends to be longer. With `reviewed`, they come with
 * the reviews of a scripted judge that likes first place and long answers. */
const char *lathe_longest_generate_pairs(lathe_run *run, int count, bool reviewed);

#endif
