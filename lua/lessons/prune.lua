--- prune: what a scoring formula decides, and then a search for one.

--- How much a perplexity is above the dense model's.
---@param run lathe.Run
---@return number
local function cost(run)
    return run.results.ppl / run.results.ppl_dense - 1
end

---@type lathe.Lesson
return {
    title = "evolving a pruning formula",
    task = { "prune.apply", "prune.search", "prune.compare" },
    steps = {
        {
            act = function(l)
                l:start("prune.apply", { metric = "magnitude" }, { as = "smallest", seconds = 3 })
                l:view("perplexity")
            end,
            say = "A language model is losing {sparsity:.0%} of its weights, the smallest first.",
            wait = "end",
            after = "Pruning sets weights to zero: here the smallest {sparsity:.0%}. Perplexity is "
                .. "the number of tokens that the model wavers between, so lower is better. It "
                .. "went from {ppl_dense:.4g} to {ppl:.4g}.",
        },
        {
            act = function(l)
                l:view("mask")
                l:action("open")
            end,
            say = "One matrix, weight by weight: a row for each output, a column for each "
                .. "input. A formula gives every weight a score, and the lowest go. This one was "
                .. "just W, the weight's size. Move with the arrows and read the scores.",
        },
        {
            say = "A small weight may still matter if its input is large. So let X be the "
                .. "input's size, and score by W*X. Size alone gave a perplexity of {ppl:.4g}. "
                .. "How will this formula do?",
            ask = {
                "better than size alone",
                "no better",
                act = function(l)
                    l:start("prune.apply", { metric = "W*X" }, { as = "wanda", seconds = 3 })
                    l:view("perplexity")
                end,
                answer = function(l)
                    l.notes.cost, l.notes.cost_before = cost(l.run), cost(l.runs.smallest)
                    return l.notes.cost < l.notes.cost_before and 1 or 2
                end,
            },
            wait = "end",
            after = "W*X changes the perplexity by {cost:+.1%}, and size alone by "
                .. "{cost_before:+.1%}. That formula is called Wanda, and people thought it up. "
                .. "The formula is the whole method: nothing is retrained.",
        },
        {
            act = function(l)
                l:view("mask")
                l:action("open")
                l:set("show", "diff")
            end,
            say = "Can you beat {ppl:.4g}? You also have G, the size of a weight's gradient, and "
                .. "sqr, sqrt, log and more. Press i, clear the line with Ctrl-U, type a formula "
                .. "such as W*G, and press Enter.",
            wait = function(l)
                return l.config.metric ~= "W*X" and not l.screen.typing and not l.screen.popup
            end,
            assist = function(l)
                l:set("metric", "W*G")
            end,
            after = "Your perplexity is above the mask, as ppl. Only your formula keeps the A "
                .. "weights, and only Wanda the B. Try more with i. There are endless formulas, "
                .. "and the paper's idea is to let evolution search them.",
        },
        {
            act = function(l)
                l:say("A search is measuring G and X, and judging its first formulas.")
                l:start("prune.search", nil, { as = "search", pause_at = 1, seconds = 15 })
                l:advance(l.run.progress.steps - l.config.iterations)
                l:view("population")
                l:cursor({ row = 1 })
            end,
            say = "It starts from {population} random formulas, each a tree. A formula's fitness "
                .. "is the perplexity after pruning with it: the best has {fitness_best:.4g}, and "
                .. "the median {fitness_median:.4g}. j and k show their trees.",
            allow = { "up", "down" },
        },
        {
            say = "Each iteration grafts a branch of one good tree onto another, may change a "
                .. "node, and drops the worst member. It knows nothing of Wanda. Where will the "
                .. "best stand after {iterations} iterations?",
            ask = {
                "over 1% better than Wanda",
                "within 1%",
                "over 1% worse",
                act = function(l)
                    l:view("fitness")
                    l:resume()
                end,
                say = "The best can only fall. The median follows as good branches spread.",
                answer = function(l)
                    local ratio = l.results.fitness_best / l.results.fitness_wanda
                    return ratio < 0.99 and 1 or ratio <= 1.01 and 2 or 3
                end,
            },
            wait = "end",
            after = "The best went from {fitness_initial:.4g} to {fitness_best:.4g}, and Wanda has "
                .. "{fitness_wanda:.4g}. That took {candidates} formulas, each judged by one pass "
                .. "over a little text.",
        },
        {
            act = function(l)
                l:view("tree")
            end,
            say = "This is the winner. On text that the search never saw, it gives {ppl:.4g}, "
                .. "and Wanda {wanda.ppl:.4g}. The paper's search, on a model of 7 billion "
                .. "weights, ended at sqr(W)*mms(G), where mms scales the gradients to 0..1.",
        },
        {
            say = "The paper calls that formula Pruner-Zero, and reports that it beats Wanda "
                .. "on large models. Will it on this one?",
            ask = {
                "yes",
                "no",
                act = function(l)
                    l:start("prune.compare", nil, { seconds = 4 })
                    l:view("perplexity")
                end,
                answer = function(l)
                    return l.results.ppl_pruner_zero < l.results.ppl_wanda and "yes" or "no"
                end,
            },
            wait = "end",
            after = "Pruner-Zero gives {ppl_pruner_zero:.4g}, and Wanda {ppl_wanda:.4g}. A formula "
                .. "evolved for one model need not suit another, so measure on yours. SparseGPT "
                .. "is no formula: it also adjusts the weights that stay.",
        },
        {
            act = function(l)
                l:open("prune.search")
            end,
            focus = "model",
            say = "Zeros alone make a model neither smaller nor faster; pattern=2:4 suits "
                .. "hardware that skips them. For your own model and text:\n"
                .. "lathe prune.search model=FOLDER data=TEXT out=pruned",
        },
    },
}
