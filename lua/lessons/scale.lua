--- scale: traffic moves the cheapest model, and how far the law behind that can be trusted.

local DEMAND = 1e13

--- Which of three choices a value falls in, between two bounds.
---@param value number
---@param low number
---@param high number
---@return integer
local function band(value, low, high)
    return value < low and 1 or value <= high and 2 or 3
end

--- The tokens a parameter of the median run, so that a fit up to there leaves runs to predict.
---@param run lathe.Run
---@return number
local function middle_ratio(run)
    local ratios = {}
    for _, series in ipairs(run:view("residuals"):data().series) do
        table.move(series.x, 1, #series.x, #ratios + 1, ratios)
    end
    table.sort(ratios)
    return math.ceil(ratios[math.min(math.max(#ratios // 2, 6), #ratios)] - 1e-6)
end

---@type lathe.Lesson
return {
    title = "size a model for its traffic",
    task = { "scale.plan", "scale.fit" },
    steps = {
        {
            act = function(l)
                l:open("scale.plan", { objective = "flops", inference_tokens = 0 })
                l:view("cost")
            end,
            say = "A language model gets better with more parameters, or with more training "
                .. "tokens. Every model on this curve is equally good. The cheapest to train, "
                .. "called Chinchilla-optimal, is {base_params:count} parameters on "
                .. "{base_tokens:count} tokens.",
        },
        {
            focus = "inference_tokens",
            say = "But a model is also used, and each token that it serves costs 2 FLOPs a "
                .. "parameter. If it will serve 10T tokens, which size is cheapest in all?",
            ask = {
                "a smaller one",
                "still {base_params:count}",
                "a larger one",
                say = "Find out: press Enter, type 10T, and press Enter again.",
                answer = function(l)
                    return band(l.results.opt_params / l.results.base_params, 0.98, 1.02)
                end,
            },
            allow = { "open" },
            wait = function(l)
                return l.config.inference_tokens == DEMAND
            end,
            assist = function(l)
                l:press("Enter")
                l:type("10T")
                l:press("Enter")
            end,
            after = function(l)
                l.notes.longer = l.results.opt_tokens / l.results.base_tokens
                l.notes.saved = 1 - l.results.total_ratio
                return l:text(
                    "{opt_params:count}, trained on {longer:.1f} times the tokens, is as good and "
                        .. "costs {saved:.0%} less in all. Training is paid once, and size on "
                        .. "every token served."
                )
            end,
        },
        {
            focus = "inference_tokens",
            say = "Press h and l to move the demand. At {inference_tokens:count} tokens, the best "
                .. "size is {opt_params:count}, and it costs {total_ratio:.0%} of what the "
                .. "Chinchilla-optimal baseline would.",
            allow = { "left", "right" },
        },
        {
            act = function(l)
                l:view("savings")
            end,
            say = "The same ratio for other qualities (down) and demands (across); the arrows "
                .. "read it. The saving starts to matter once a model serves about as many "
                .. "tokens as it was trained on.",
        },
        {
            act = function(l)
                local requests = DEMAND / (l.config.input_tokens + l.config.output_tokens)
                l:set({ inference_tokens = DEMAND, inference_requests = ("%.2g"):format(requests) })
                l.notes.by_flops = l.results.opt_params
                l:view("bill")
            end,
            focus = "objective",
            say = "Bills are in dollars, and a GPU that writes a reply runs at {decode_mfu:.0%} "
                .. "of its peak. For the same 10T tokens, which size costs the fewest dollars?",
            ask = {
                "much smaller",
                "about {by_flops:count} again",
                "much larger",
                act = function(l)
                    l:set({ objective = "cost" })
                end,
                answer = function(l)
                    return band(l.results.opt_params / l.notes.by_flops, 0.8, 1.25)
                end,
            },
            after = "{opt_params:count}, for {total_ratio:.0%} of the baseline's bill. But it "
                .. "needs {tokens_per_param:count} tokens for each parameter. Does the law "
                .. "behind these curves hold that far?",
        },
        {
            act = function(l)
                l:start("scale.fit", nil, { as = "all", seconds = 0 })
                l:finish()
                l:view("fit")
                l.notes.middle = middle_ratio(l.run)
                l.notes.source = l.given.data and "of yours" or "generated ones"
            end,
            say = "The law is a curve fitted to finished runs, here {runs} {source}:\n"
                .. "loss = E + A / size^{alpha:.2f} + B / tokens^{beta:.2f}, off by about "
                .. "{rmse:.2g}.\nEach point is a run, and each line is the law at one size.",
        },
        {
            say = "Now fit only the runs of up to {middle} tokens a parameter, and predict the "
                .. "longer ones. What will the law promise for them?",
            ask = {
                "too low a loss",
                "the truth, within 0.03",
                "too high a loss",
                act = function(l)
                    l:start("scale.fit", { cutoff = l.notes.middle }, { seconds = 0 })
                    l:finish()
                    l:view("residuals")
                end,
                answer = function(l)
                    return band(l.results.holdout_bias or 0, -0.03, 0.03)
                end,
            },
            after = function(l)
                if not l.results.holdout_bias then
                    return "These runs are too few, or too alike, to leave any to predict."
                end
                return l:text("On the {holdout_runs} grey runs it is off by {holdout_bias:+.3f}. ")
                    .. (
                        l.given.data and "Below zero, it overrates long training."
                        or "But generated runs obey the law by design. On the paper's 47 real "
                            .. "runs, such a fit promises 0.17 too low a loss."
                    )
            end,
        },
        {
            act = function(l)
                l:view("law")
            end,
            say = "So train smaller and longer, but heed the planner when it says "
                .. '"extrapolated". With a table of your own runs\' params, tokens and loss:\n'
                .. "lathe scale data=runs.csv inference_tokens=2T",
        },
    },
}
