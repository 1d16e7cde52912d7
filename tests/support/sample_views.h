/* Views of every kind for the tests of plots: ordinary ones first, then awkward ones. */
#ifndef LATHE_TESTS_SAMPLE_VIEWS_H
#define LATHE_TESTS_SAMPLE_VIEWS_H

#include "run/view.h"

/* NULL past the last. */
lathe_view *sample_view(size_t index);

#endif
