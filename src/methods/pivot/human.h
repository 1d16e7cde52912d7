/* A person as the selector. Labels arrive as the command `pick`, so the journal holds them, and a
 * replay needs nobody. */
#ifndef LATHE_METHODS_PIVOT_HUMAN_H
#define LATHE_METHODS_PIVOT_HUMAN_H

#include "methods/pivot/session.h"

extern const lathe_view_editor lathe_pivot_pick_editor;

bool lathe_pivot_person_answers(const lathe_json *values);
/* Whether it is "undo", or numbers between commas or spaces. */
bool lathe_pivot_is_pick(const char *typed);
/* Typed labels in the words of a reply, or NULL unless all are on show. The caller frees it. */
char *lathe_pivot_typed_reply(const char *typed, const lathe_pivot_round *round);
/* Shows the question, and waits until any order comes. `complaint` goes before it. */
void lathe_pivot_await_person(lathe_pivot_session *session, const lathe_pivot_round *round,
                              const char *complaint);

#endif
