--- longest: choose by length, train on the choice, and see why a judge must be checked for length.

--- The lower of two held-out losses, as a choice: 1 or 3, or 2 if they are within 5%.
---@param l lathe.Teacher
---@return integer
local function lower_loss(l)
    local ratio = l.results.loss_after / l.results.loss_after_baseline
    return ratio < 0.95 and 1 or ratio <= 1.05 and 2 or 3
end

--- Fine-tunes on the longest records, beside those of `baselines`.
---@param l lathe.Teacher
---@param baselines string
local function train_beside(l, baselines)
    local settings = { baselines = baselines, mode = l.given.mode or "full" }
    settings.epochs = l.given.epochs or 4
    l:start("longest.finetune", settings, { as = baselines, seconds = 8 })
    l:view("test_loss")
end

local STRIKE = "This run has only begun, and lists its choice so far. Press x to strike out a "
    .. "record that you would not teach from."

---@type lathe.Lesson
return {
    title = "the longest answers as teachers",
    task = { "longest.select", "longest.finetune" },
    steps = {
        {
            act = function(l)
                l:start("longest.select", { k = l.given.k or 100 }, { seconds = 3 })
                l:view("lengths")
            end,
            say = "Lathe is reading instructions, each with the response that a model should give.",
            wait = "end",
            after = "A model learns to follow instructions from examples. Of these {records}, "
                .. "which should it get? The paper's answer is simply the longest: here the "
                .. "{selected} whose responses have {min_len} {unit} or more.",
        },
        {
            act = function(l)
                if l.run.progress.steps > 2 then -- a short file is read before it can be steered
                    l:start("longest.select", { k = l.config.k }, { pause_at = 1, seconds = 2 })
                end
                l:view("chosen")
                l:cursor({ row = 1 })
            end,
            say = function(l)
                return "No model grades them, so read what you get: j and k move. "
                    .. (l.run.live and STRIKE or "While a longer file is read, x strikes one out.")
            end,
            allow = { "up", "down", "act" },
            wait = function(l)
                local struck = l.config.exclude
                return not l.run.live or type(struck) == "table" and #struck > 0
            end,
            assist = function(l)
                if l.run.live then
                    l:press("x")
                end
            end,
            after = "A record that is struck out stays out, whatever its length, and the next "
                .. "longest takes its place. > finishes the choice.",
        },
        {
            act = function(l)
                l:finish()
            end,
            say = "The chosen average {mean_len:.0f} {unit}, and all the records "
                .. "{mean_len_all:.0f}. Now two copies of a small model train for as many steps, "
                .. "on the longest and on the shortest. Which will predict new responses better?",
            ask = {
                "the longest",
                "within 5%",
                "the shortest",
                act = function(l)
                    train_beside(l, "shortest")
                end,
                say = "The loss is on held-out records; lower is better. The baseline has the "
                    .. "shortest.",
                answer = lower_loss,
            },
            wait = "end",
            after = "The loss was {loss_before:.3g}. The longest took it to {loss_after:.3g}, and "
                .. "the shortest to {loss_after_baseline:.3g}. But the longest also gave "
                .. "{supervised_tokens} tokens to learn from, against "
                .. "{supervised_tokens_baseline}.",
        },
        {
            act = function(l)
                l:view("samples")
            end,
            say = "Both models answer one unseen prompt after every epoch, the newest on top. "
                .. "A model picks up the manner of its examples, their length too, more than "
                .. "any facts. j and k scroll back to the untrained one.",
        },
        {
            say = "The shortest are an easy rival. A fairer one is {k} records drawn at random. "
                .. "Which will have the lower held-out loss now?",
            ask = {
                "the longest",
                "within 5%",
                "the random",
                act = function(l)
                    train_beside(l, "random")
                end,
                say = "The baseline now has the random records.",
                answer = lower_loss,
            },
            wait = "end",
            after = "The longest give {loss_after:.3g}, and the random {loss_after_baseline:.3g}. "
                .. "A loss on a tiny model cannot settle the paper's claim, which is that a "
                .. "judge, GPT-4, prefers the answers of a large model trained on the longest.",
        },
        {
            act = function(l)
                l:start("longest.judge", { seed = l.given.seed or 0 }, { seconds = 3 })
                l:view("pairs")
                l:cursor({ row = 1 })
            end,
            say = "A judge is grading pairs of answers, each pair in both orders.",
            wait = "end",
            after = "Judges have biases. A script plays one here, on {pairs} made-up pairs. It "
                .. "likes whichever answer comes first, so each pair is shown in both orders. "
                .. "{flips} verdicts flipped with the order, and count as ties.",
        },
        {
            say = "With a tie as half a win, side a wins {win_rate:.0%}. But it also tends to "
                .. "write more. What would its rate be if the answers were equally long?",
            ask = {
                "over 3 points lower",
                "about the same",
                "over 3 points higher",
                act = function(l)
                    l:view("length_bias")
                end,
                answer = function(l)
                    local change = l.results.lc_win_rate - l.results.win_rate
                    return change < -0.03 and 1 or change <= 0.03 and 2 or 3
                end,
            },
            after = "{lc_win_rate:.0%}, read from the fit where the lengths are equal. The script "
                .. "made both sides equally good, and pays for length. So the paper must show "
                .. "more than wins: it also makes the rival models answer at length.",
        },
        {
            act = function(l)
                l:open("longest.select")
            end,
            focus = "data",
            say = "The rule costs one pass over a file of any size, which makes it the baseline "
                .. "for any cleverer choice. On its result, r goes on to fine-tuning:\n"
                .. "lathe longest.select data=FILE k=1000 out=picked",
        },
    },
}
