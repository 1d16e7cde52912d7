--- protogate: a vote of neighbours drowns in a wide table, and gates rescue it.

--- A change in balanced accuracy as a choice: 1 worse, 2 within five points, 3 better.
---@param after number
---@param before number
---@return integer
local function verdict(after, before)
    return after < before - 0.05 and 1 or after <= before + 0.05 and 2 or 3
end

---@type lathe.Lesson
return {
    title = "the few features that matter",
    task = "protogate.cv",
    settings = { folds = 3, steps = 1000, baselines = "knn,lasso" },
    steps = {
        {
            act = function(l)
                l:start("protogate.cv", { gates = "off", baselines = "none" }, { as = "plain" })
                l:finish()
                l:zoom("predictions")
            end,
            say = "A wide table: {n_rows} rows of {n_features} features, like patients and genes. "
                .. "Each held-out row takes the vote of its {k} nearest training rows. That "
                .. "scores {balanced_accuracy:.0%}: every useless feature adds noise to 'nearest'.",
        },
        {
            act = function(l)
                l:start("protogate.cv", nil, { as = "gated", pause_at = 1, seconds = 12 })
                l:zoom("gates")
            end,
            say = "ProtoGate puts a gate on each feature, from 0 (shut) to 1 (open), and a small "
                .. "network sets the gates anew for every row. Here are rows against features. "
                .. "Untrained, {mean_selected:.0f} gates a row are ajar, at random.",
        },
        {
            say = "Training charges for each neighbour of the wrong class, and for each open "
                .. "gate. The vote itself learns nothing. It scored "
                .. "{plain.balanced_accuracy:.0%} on all features: how will it do behind gates?",
            ask = {
                "worse",
                "within 5 points",
                "better",
                say = "Most gates shut, and a few open wide. The rows are split into {folds} "
                    .. "folds; each is held out in turn, and training starts afresh.",
                answer = function(l)
                    local plain = l.runs.plain.results
                    return verdict(l.results.balanced_accuracy, plain.balanced_accuracy)
                end,
            },
            wait = "end",
            after = "It scores {balanced_accuracy:.0%}, from {mean_selected:.0f} of the "
                .. "{n_features} features a row. A solid stripe is a feature that all rows use, "
                .. "and a broken one is opened only for some.",
        },
        {
            act = function(l)
                l:view("gates")
                l:cursor({ row = 1, column = 1 })
            end,
            say = "Every answer has a reason that you can check: the training rows that voted, "
                .. "called prototypes. Choose a row with j and k, and press Enter.",
            allow = { "up", "down", "left", "right", "open" },
            wait = function(l)
                return l.screen.pane == "prototypes"
            end,
            assist = function(l)
                l:press("j", "Enter")
            end,
            after = "Their vote is the whole classifier. One with weights could learn to read the "
                .. "label from which gates are open; a vote cannot, so the gates have to keep "
                .. "features that bring a class together.",
        },
        {
            act = function(l)
                l:zoom("features")
            end,
            say = function(l)
                return l:text(
                    l.results.selection_recall
                            and "Here we know which features truly matter. Their gates are open "
                                .. "{selection_recall:.0%} of the time, but they are only "
                                .. "{selection_precision:.0%} of all open gates. A feature that "
                                .. "one fold uses and another does not is likely chance."
                        or "These features are open most often. Whiskers run from the lowest fold "
                            .. "to the highest: a feature that one fold uses and another does not "
                            .. "is likely chance."
                )
            end,
        },
        {
            act = function(l)
                l.notes.price = l.config.lambda_local
                l.notes.higher = math.max(10 * l.notes.price, 0.01)
                l:start("protogate.cv", nil, { as = "dear", pause_at = 1 })
                l:view("selected")
            end,
            focus = "lambda_local",
            say = "The same run again, paused at its start. lambda_local is the price of an open "
                .. "gate. Raise it: press Enter, type {higher:.3g}, and press Enter again.",
            allow = { "left", "right", "open" },
            wait = function(l)
                return l.config.lambda_local > l.notes.price
            end,
            assist = function(l)
                l:set({ lambda_local = l.notes.higher })
            end,
            after = "The price is now {lambda_local:.3g}. The dashed curve is the first run's "
                .. "count of open gates; this run will be drawn over it.",
        },
        {
            say = "An open gate now costs {lambda_local:.3g} in place of {price:.3g}, so more of "
                .. "them should shut. What happens to the score of {gated.balanced_accuracy:.0%}?",
            ask = {
                "it falls",
                "within 5 points",
                "it rises",
                say = "The curve counts the open gates in a row, through all {folds} folds.",
                answer = function(l)
                    local gated = l.runs.gated.results
                    return verdict(l.results.balanced_accuracy, gated.balanced_accuracy)
                end,
            },
            wait = "end",
            after = "A row keeps {mean_selected:.1f} features in place of "
                .. "{gated.mean_selected:.1f}, and the score is {balanced_accuracy:.0%}. The price "
                .. "shuts useless gates first, and useful ones if it is too high.",
        },
        {
            act = function(l)
                l:show("gated")
                l:zoom("scores")
            end,
            say = function(l)
                local lasso, own = l.results.balanced_accuracy_lasso, l.results.balanced_accuracy
                if not lasso then
                    return "Always compare with a simple method: add baselines=knn,lasso."
                end
                local shows = own - lasso > l.results.balanced_accuracy_sd
                return l:text(
                    "The paper claims to beat other ways to pick features. The lasso, a linear "
                        .. "model with one set for all rows, scores {balanced_accuracy_lasso:.0%} "
                        .. "beside our first {balanced_accuracy:.0%}: "
                        .. (shows and "the claim holds here." or "that claim does not show here.")
                        .. " What ProtoGate adds is a reason for each row."
                )
            end,
        },
        {
            say = "On your own table, read the baselines first. Then protogate.fit saves a model, "
                .. "and protogate.predict labels and explains new rows.\n"
                .. "lathe protogate.cv data=FILE target=COLUMN",
        },
    },
}
