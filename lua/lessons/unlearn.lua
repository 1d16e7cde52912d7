--- unlearn: where one Newton step can replace retraining, and what its certificate is worth.

local SHARES = { "under a quarter", "about half", "over three quarters" }

--- How much of the way to retraining's loss on the deleted rows the run on screen went.
---@param l lathe.Teacher
---@return number
local function share_forgotten(l)
    local results = l.results
    return (results.loss_forget - results.loss_forget_original)
        / (results.loss_forget_retrain - results.loss_forget_original)
end

--- The place of a share among SHARES.
---@param share number
---@return integer
local function band_of(share)
    return share > 0.75 and 3 or share >= 0.25 and 2 or 1
end

--- Softmax regression on the same classes, trained to its one optimum, with an undamped exact step.
---@param arch string the network's, whose last layer counts the classes
---@return table
local function convex_settings(arch)
    return {
        arch = "flatten," .. (arch:match(".*(linear:%d+)") or "linear:10"),
        weights = "",
        epochs = 300,
        batch = 1e6,
        lr = 0.1,
        weight_decay = 0.01,
        damping = 0,
        solver = "cg",
    }
end

---@type lathe.Lesson
return {
    title = "making a network forget",
    task = { "unlearn.remove", "unlearn.train" },
    settings = { baselines = "retrain", seed = 0 },
    steps = {
        {
            act = function(l)
                l:start("unlearn.train", nil, { seconds = 4 })
            end,
            say = "A classifier is learning. Every row leaves a trace in its weights.",
            wait = "end",
            after = "Some people want their rows out of this model. Retraining forgets perfectly, "
                .. "but may take weeks. The paper takes one Newton step: from the loss's slope "
                .. "and curvature, it jumps to where the best weights should now be.",
        },
        {
            say = "Try that first on a linear model, whose loss is one smooth bowl. We retrain as "
                .. "well, to check. How much of the distance to the retrained weights does the "
                .. "one step cover?",
            ask = {
                SHARES[1],
                SHARES[2],
                SHARES[3],
                act = function(l)
                    l:start("unlearn.remove", convex_settings(l.config.arch or ""))
                    l:zoom("forgetting")
                end,
                say = "This is the loss on each deleted row. A model that never saw a row finds "
                    .. "it harder, so to forget is to rise from the original's curve to "
                    .. "retraining's.",
                answer = function(l)
                    l.notes.covered = 1 - l.results.dist_retrain / l.results.dist_retrain_original
                    return band_of(l.notes.covered)
                end,
            },
            wait = "end",
            after = "It covers {covered:.0%}. The loss on the {n_forget} deleted rows goes from "
                .. "{loss_forget_original:.3f} to {loss_forget:.3f}; retraining, which never saw "
                .. "them, has {loss_forget_retrain:.3f}. The dots are the model after the step.",
        },
        {
            say = "A network's loss is no bowl: in places it curves down, and the step could fly "
                .. "off. So the paper adds damping, which shortens it. How much of retraining's "
                .. "rise in loss does the network's step reach?",
            ask = {
                SHARES[1],
                SHARES[2],
                SHARES[3],
                act = function(l)
                    l:start("unlearn.remove", nil, { as = "network" })
                    l:zoom("forgetting")
                end,
                say = "The network is trained, then retrained, and then takes its step.",
                answer = function(l)
                    l.notes.reached = share_forgotten(l)
                    return band_of(l.notes.reached)
                end,
            },
            wait = "end",
            after = "It reaches {reached:.0%}: from {loss_forget_original:.3f} to "
                .. "{loss_forget:.3f}, where retraining has {loss_forget_retrain:.3f}. Test "
                .. "accuracy goes from {acc_test_original:.1%} to {acc_test:.1%}, but a model "
                .. "that did nothing at all would keep its accuracy too.",
        },
        {
            act = function(l)
                l.notes.before = l.config.damping
                l.notes.floor = math.max(-l.results.lambda_min, 0)
                l.notes.lower = tonumber(("%.1g"):format(math.max(3 * l.notes.floor, 0.1)))
                l:start("unlearn.remove", nil, { pause_at = l.config.epochs // 2 })
            end,
            focus = "damping",
            say = "Less damping makes a longer step, but it must stay above {floor:.2g}, the "
                .. "steepest downward curve. Here is the same run, paused. Press Enter, type "
                .. "{lower}, and press Enter again.",
            allow = { "open" },
            wait = function(l)
                return l.config.damping ~= l.notes.before and l.config.damping > l.notes.floor
            end,
            assist = function(l)
                l:set({ damping = l.notes.lower })
            end,
            after = "The damping is now {damping}. It takes effect when the run goes on.",
        },
        {
            act = function(l)
                l:resume()
                l:zoom("forgetting")
            end,
            say = "The step is now solved with a damping of {damping}.",
            wait = "end",
            after = function(l)
                l.notes.now = share_forgotten(l)
                return l:text(
                    "With damping {damping} it reaches {now:.0%} of retraining's rise, beside "
                        .. "{reached:.0%}. The step is {step_norm:.2g} long, and the retrained "
                        .. "weights were {dist_retrain_original:.2g} away: a network that is "
                        .. "trained again may settle in another valley altogether."
                )
            end,
        },
        {
            act = function(l)
                l:show("network")
                l:zoom("distances")
                l.notes.diameter = 2 * l.config.max_norm
            end,
            say = function(l)
                local worth = "says something, if its assumed constants are true."
                if l.results.vacuous then
                    worth = "is vacuous: it says nothing at all. For a network it nearly always is."
                end
                return l:text(
                    "'Certified' means a bound on the distance to the retrained weights: here "
                        .. "{bound:.0f}. Training keeps ANY two models within {diameter} of each "
                        .. "other, so this bound "
                        .. worth
                )
            end,
        },
        {
            say = "Noise on the weights must hide that distance; epsilon says how well, and 1 is "
                .. "good. Ours is {epsilon}. With noise enough for epsilon 1, how much of the "
                .. "test accuracy of {acc_test:.0%} is left?",
            ask = {
                "nearly all",
                "most of it",
                "half or less",
                act = function(l)
                    l:start("unlearn.remove", { epsilon = 1 }, { seconds = 2 })
                    l:zoom("noise")
                end,
                say = "The same step, with more noise.",
                answer = function(l)
                    local left = l.results.acc_test / l.runs.network.results.acc_test
                    return left > 0.9 and 1 or left > 0.5 and 2 or 3
                end,
            },
            wait = "end",
            after = "{acc_test:.0%} is left, as every weight gets noise of size {sigma:.0f}. Along "
                .. "this curve, look for a point with both a useful model and a real guarantee. "
                .. "With a vacuous bound there is none.",
        },
        {
            act = function(l)
                l:show("network")
                l:zoom("certificate")
            end,
            say = "Every run says what its certificate is worth; j and k scroll. If you can afford "
                .. "to retrain, retrain. If not, audit the step on your own model:\n"
                .. "lathe unlearn.remove data=FILE weights=FILE arch=LAYERS forget=ROWS.txt",
        },
    },
}
