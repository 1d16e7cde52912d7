/* The tasks, and the keys that they share. */
#ifndef LATHE_METHODS_MOE_TASKS_H
#define LATHE_METHODS_MOE_TASKS_H

#include "run/run.h"

extern const lathe_task lathe_moe_vision_task, lathe_moe_checkpoint_task, lathe_moe_theory_task;

/* What makes a vision model. A saved one records them. */
extern const lathe_param lathe_moe_design_params[];
/* `flip_view`, for the actions of board.h. */
extern const lathe_param lathe_moe_board_params[];

#define LATHE_MOE_RATIO_HELP "the share of each layer's experts to remove"
#define LATHE_MOE_KEEP_HELP "experts to keep in each layer, whatever the ratio"
#define LATHE_MOE_SCORE_HELP "what ranks the experts; the paper's rule is norm_change"
#define LATHE_MOE_LAYERS_HELP "the layers of experts to prune, from 0: all, or a list such as 0,2"
#define LATHE_MOE_ROUTER_HELP                                                                      \
    "zero: a removed expert is still chosen, and gives 0; drop: its tokens go to the others"
#define LATHE_MOE_FLIP_HELP "experts to keep or remove against the score, as LAYER:EXPERT: 0:3,1:5"

#endif
