/* Generated English-like text, for demos and tests that need no download. The sentences have what a
 * small language model can learn: number agreement, verbs that suit their subjects and objects,
 * pronouns that follow their names, and paragraphs that keep to one topic. All of it is ASCII. */
#ifndef LATHE_NN_GRAMMAR_H
#define LATHE_NN_GRAMMAR_H

#include "base/random.h"
#include "base/text.h"

int lathe_grammar_topics(void);
const char *lathe_grammar_topic(int topic); /* "the harbour" */

/* Appends one sentence, from its capital to its stop. A negative `topic` draws one. */
void lathe_grammar_sentence(lathe_rng *rng, int topic, lathe_buffer *out);
/* Appends `sentences` of them on one topic, with spaces between and no line break. */
void lathe_grammar_paragraph(lathe_rng *rng, int topic, int sentences, lathe_buffer *out);
/* Whole paragraphs, one a line, of at least `size` bytes in all. The caller frees the text. */
char *lathe_grammar_text(lathe_rng *rng, size_t size);

#endif
