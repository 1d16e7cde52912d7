/* A headless run's words to its user: a notice, or a question to answer at the terminal. */
#ifndef LATHE_CLI_QUESTION_H
#define LATHE_CLI_QUESTION_H

#include "run/control.h"

/* Set `quiet`, and zero the rest. */
typedef struct {
    bool quiet, noticed;
    int64_t shown, answered; /* the step of the last such question, plus 1 */
} lathe_questioner;

/* Never waits. True while a question is on the screen, which nothing else should write over. */
bool lathe_questioner_serve(lathe_questioner *questioner, lathe_run *run);

#endif
