--- dp: a budget in the calculator, then what it costs a real model.

--- The noise for twice the epochs, over the noise before.
---@param l lathe.Teacher
---@return number
local function growth(l)
    return l.results.sigma / l.notes.sigma_before
end

---@type lathe.Lesson
return {
    title = "what privacy costs",
    task = { "dp.epsilon", "dp.train" },
    settings = { epsilon = 0.6 },
    steps = {
        {
            act = function(l)
                l:open("dp.epsilon", { solve = "sigma", batch = 600, epochs = 20 })
                l:view("tradeoff")
            end,
            focus = "epsilon",
            say = "Private training clips each row's gradient and adds noise of size sigma. "
                .. "Epsilon bounds what the model can reveal of any one row: {epochs} epochs at "
                .. "epsilon {epsilon:.3g} need sigma {sigma}. Press h and l to move the budget.",
            allow = { "left", "right" },
        },
        {
            act = function(l)
                l.notes.sigma_before = l.results.sigma
                l:action("mark")
            end,
            focus = "epochs",
            say = "That answer is now pinned. Every epoch looks at each row again, and the "
                .. "budget stays as it is. How much noise do 40 epochs need, beside 20?",
            ask = {
                "the same",
                "more, but under double",
                "double or more",
                say = "Find out: press Enter, type 40, and press Enter again. Sigma is {sigma}.",
                answer = function(l)
                    return growth(l) < 1.02 and 1 or growth(l) < 2 and 2 or 3
                end,
            },
            allow = { "left", "right", "open" },
            wait = function(l)
                return l.config.epochs == 40
            end,
            assist = function(l)
                l:press("Enter")
                l:type("40")
                l:press("Enter")
            end,
            after = function(l)
                l.notes.growth = growth(l)
                return l:text(
                    "Sigma went from {sigma_before:.3g} to {sigma:.3g}: {growth:.2f} times the "
                        .. "noise for {epochs} epochs. Independent noises partly cancel, so the "
                        .. "need grows only about as the square root of the steps."
                )
            end,
        },
        {
            act = function(l)
                -- Seeded even on a class's own file, so that the fork meets the same batches.
                l:start("dp.train", { seed = l.given.seed or 0 }, { as = "private" })
            end,
            say = "Now a real classifier, trained within a budget. Accuracy climbs in spite "
                .. "of the noise, and so does the epsilon that has been spent.",
            wait = "end",
            after = "On {n} rows, sigma {sigma} kept the spend to epsilon {epsilon}. The model "
                .. "gets {accuracy:.1%} of the held-out rows right; the same training without "
                .. "clipping or noise gets {accuracy_nonprivate:.1%}.",
        },
        {
            act = function(l)
                l:view("epsilon")
            end,
            say = "That run spent epsilon {epsilon}. Suppose we fork it at step 0, and train on "
                .. "the same batches with half the noise. What will the fork spend?",
            ask = {
                "under 1.5 times that",
                "1.5 to 2 times",
                "more than twice",
                act = function(l)
                    -- A larger budget, or the fork would stop where the old one runs out.
                    local half = { sigma = l.results.sigma / 2, epsilon = 1000 }
                    l:fork(half, { at = 0, as = "bold" })
                    l:view("epsilon")
                end,
                say = "The fork is drawn over its parent, which is the dashed line.",
                answer = function(l)
                    l.notes.times = l.results.epsilon / l.runs.private.results.epsilon
                    return l.notes.times < 1.5 and 1 or l.notes.times <= 2 and 2 or 3
                end,
            },
            wait = "end",
            after = "Half the noise spent epsilon {bold.epsilon}, {times:.2f} times as much. "
                .. "And epsilon is an exponent: one row may change the odds of an outcome by a "
                .. "factor of e to the epsilon.",
        },
        {
            act = function(l)
                l:compare("private", "bold")
                l:view("accuracy")
            end,
            say = "And what did that buy? Accuracy went from {private.accuracy:.1%} to "
                .. "{bold.accuracy:.1%}, for epsilon {bold.epsilon} in place of "
                .. "{private.epsilon}. Whether that is worth it is a question for those whose "
                .. "rows these are. h and l read the curves.",
        },
        {
            act = function(l)
                l:show("private")
                l:view("statement")
                l:action("zoom_pane")
            end,
            say = "Every run states its guarantee, and what that leaves out; j and k scroll. "
                .. "Publishing both models would spend both budgets. For your own rows:\n"
                .. "lathe dp.train data=FILE target=COLUMN",
        },
    },
}
