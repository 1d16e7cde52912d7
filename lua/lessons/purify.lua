--- purify: an attack, the noise that drowns it, and what guidance adds under honest attacks.

--- Settings that use the models of the first step, with `more` over them.
---@param l lathe.Teacher
---@param more table<string, any>
---@return table<string, any>
local function with_models(l, more)
    local made = l.runs.models.artifacts
    more.model = l.given.model or made.classifier
    more.diffusion = l.given.diffusion or made.diffusion
    return more
end

---@type lathe.Lesson
return {
    title = "washing out an attack",
    task = { "purify.train", "purify.attack", "purify.eval" },
    settings = { data = "digits", eps = 0.1, classifier_steps = 150, steps = 400, seed = 0 },
    steps = {
        {
            act = function(l)
                l:start("purify.train", nil, { as = "models" })
            end,
            say = "Two networks are learning from {data}: a classifier, which names an image, "
                .. "and a diffusion model, which takes noise out of one.",
            wait = "end",
            after = "A classifier has learned to name {clean_acc:.0%} of unseen images rightly, "
                .. "and a diffusion model to take noise out of them. Neither has ever met an "
                .. "attack.",
        },
        {
            say = "An attacker may move each pixel by a small share of its range, and follows the "
                .. "classifier's gradient to choose the direction. How much of the accuracy is "
                .. "left?",
            ask = {
                "over 90% of it",
                "half to 90%",
                "under half",
                act = function(l)
                    local model = l.given.model or l.runs.models.artifacts.classifier
                    l:start("purify.attack", { model = model, limit = 64 }, { seconds = 3 })
                    l:finish()
                    l:view("strip")
                end,
                say = "The attack takes {attack_steps} small steps.",
                answer = function(l)
                    local left = l.results.robust_acc / l.results.clean_acc
                    return left > 0.9 and 1 or left >= 0.5 and 2 or 3
                end,
            },
            wait = "end",
            after = "Moving pixels by at most {eps:.0%} took accuracy from {clean_acc:.0%} to "
                .. "{robust_acc:.0%}. The last column magnifies the change; under each image is "
                .. "the classifier's answer.",
        },
        {
            act = function(l)
                l:say("Now the same attack, and stronger ones, against a defence.")
                local times = { t_sweep = "0,0.025,0.05,0.1,0.2,0.3" }
                l:start("purify.eval", with_models(l, times), { as = "study" })
                l:finish()
                l:view("strip")
            end,
            say = "Purification drowns the attack in noise of size {noise_sigma:.2f}, and the "
                .. "diffusion model takes the noise out again, step by step. The same attack now "
                .. "leaves {transfer_unguided:.0%}, in place of {robust_none:.0%}.",
        },
        {
            act = function(l)
                local quick = { defences = "unguided", attacks = "transfer" }
                l:start("purify.eval", with_models(l, quick), { pause_at = 1, seconds = 3 })
                l:view("strip")
            end,
            focus = "t_star",
            say = "If some noise helps, why not more? t_star says how far the noising goes, and "
                .. "is now {t_star}. Press Enter, type 0.3, and press Enter again.",
            allow = { "left", "right", "open", "undo" },
            wait = function(l)
                return l.config.t_star >= 0.25
            end,
            assist = function(l)
                l:press("Enter")
                l:type("0.3")
                l:press("Enter")
            end,
            after = "t_star is {t_star}. The run is paused, and will measure with your value.",
        },
        {
            say = "At t_star {study.t_star}, {study.transfer_unguided:.0%} of the attacked images "
                .. "were named rightly. What will t_star {t_star} do to that?",
            ask = {
                "raise it",
                "not raise it",
                act = function(l)
                    l:resume()
                end,
                answer = function(l)
                    local before = l.runs.study.results.transfer_unguided
                    return l.results.transfer_unguided > before and 1 or 2
                end,
            },
            wait = "end",
            after = "It is {transfer_unguided:.0%}, and {clean_unguided:.0%} with no attack at "
                .. "all. Noise of size {noise_sigma:.2f} drowns the image too, and the diffusion "
                .. "model may draw another in its place.",
        },
        {
            act = function(l)
                l:show("study")
                l:view("sweep")
            end,
            say = "So there is a best amount, here t_star {best_t_star}. The paper's idea is to "
                .. "guide the way back: each image is pulled towards what the classifier saw in "
                .. "it a step before, and pushed away from the others in its batch.",
        },
        {
            say = "A fair test lets the attacker know the defence. Under the worst of three "
                .. "attacks, does guidance beat plain purification by more than the margin of "
                .. "error of {n_images} images?",
            ask = {
                "yes",
                "no clear difference",
                "it is worse",
                act = function(l)
                    l:view("accuracy")
                end,
                answer = function(l)
                    local a, b = l.results.robust_guided, l.results.robust_unguided
                    -- Of a 95% interval for the difference of two shares.
                    local variance = (a * (1 - a) + b * (1 - b)) / l.results.n_images
                    local margin = 1.96 * math.sqrt(variance)
                    l.notes.margin = 100 * margin
                    return a - b > margin and 1 or b - a > margin and 3 or 2
                end,
            },
            after = "Guided keeps {robust_guided:.0%} and unguided {robust_unguided:.0%}, with a "
                .. "margin of {margin:.0f} points. The paper's own gain also vanishes under its "
                .. "stronger attack. Here, full takes gradients through the whole purifier.",
        },
        {
            say = "No one attack is always the worst, so trust only a defence's shortest bar; a "
                .. "cleverer attack may shorten that too. For your own classifier:\n"
                .. "lathe purify model=FOLDER data=IMAGES limit=256",
        },
    },
}
