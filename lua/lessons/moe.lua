--- moe: the rule on the model of the proof, where the truth is known, and then on real pictures.

---@class lathe.moe.Expert
---@field name string LAYER:EXPERT
---@field score number
---@field useful boolean

--- The bars on screen, the highest first.
---@param l lathe.Teacher
---@return lathe.moe.Expert[]
local function experts(l)
    local bars, list = l.run:view("experts"):data(), {}
    for _, series in ipairs(bars.series) do
        for i, score in ipairs(series.y) do
            local row = math.floor(series.x and series.x[i] + 1 or i)
            list[#list + 1] = {
                name = bars.rows[row],
                score = score,
                useful = bars.notes[row]:find("useful") ~= nil,
            }
        end
    end
    table.sort(list, function(a, b)
        return a.score > b.score
    end)
    return list
end

--- The useful experts' share of all the routers' growth.
---@param l lathe.Teacher
---@return number
local function useful_share(l)
    local useful, all = 0, 0
    for _, expert in ipairs(experts(l)) do
        local growth = math.max(expert.score, 0)
        useful, all = useful + (expert.useful and growth or 0), all + growth
    end
    return all > 0 and useful / all or 0
end

--- The accuracy that the bars' title gives for the cut on screen.
---@param l lathe.Teacher
---@param flipped string experts toggled by hand
---@return number
local function accuracy_with(l, flipped)
    local title = l.run:view("experts", { keys = { flip_view = flipped } }):data().title or ""
    return assert(tonumber(title:match("accuracy (%S+)")), "the cut has not been tested")
end

---@type lathe.Lesson
return {
    title = "which experts can go",
    task = { "moe.theory", "moe.vision" },
    steps = {
        {
            act = function(l)
                local few = { experts = l.given.experts or 8, useful = l.given.useful or 1 }
                few.ratio = 0
                l:start("moe.theory", few, { as = "proof", pause_at = 1, seconds = 10 })
                l:view("experts")
            end,
            say = "A mixture of experts has many small networks, and a router vector for each, "
                .. "which picks the tokens that it sees. Of these {experts}, only those marked "
                .. "useful start out seeing the one token that decides the label.",
            allow = { "up", "down" },
        },
        {
            say = "We now fine-tune all of them. Each bar will show how much longer that "
                .. "expert's router has become. Whose routers will grow?",
            ask = {
                "all about alike",
                "mostly the useful",
                "mostly the others",
                act = function(l)
                    l:advance(l.config.steps - 1)
                end,
                say = "Fine-tuning. The bars are never told which experts are useful.",
                answer = function(l)
                    l.notes.share = useful_share(l)
                    local even = 2 * l.config.useful / l.config.experts
                    return l.notes.share > (1 + even) / 2 and 2
                        or l.notes.share < even / 2 and 3
                        or 1
                end,
            },
            allow = { "up", "down" },
            after = "The useful experts have {share:.0%} of all the growth. A router is only "
                .. "rewarded for sending more of a token that helps. So the paper's rule is: "
                .. "keep the experts whose routers grew most. It needs no data.",
        },
        {
            focus = "ratio",
            say = "Now prune. ratio is the share of the experts to remove, the lowest bars "
                .. "first. Press Enter, type 0.75, and press Enter again.",
            allow = { "left", "right", "open", "undo" },
            wait = function(l)
                return l.config.ratio >= 0.75
            end,
            assist = function(l)
                l:press("Enter")
                l:type("0.75")
                l:press("Enter")
            end,
            after = "The experts whose bars fall short of the cut will go. Press > to test the "
                .. "model without them.",
        },
        {
            say = "With every expert, the accuracy is {acc_finetuned:.0%}, and guessing gives 50%. "
                .. "What will it be with only those that the rule keeps?",
            ask = {
                "within 5 points",
                "5 to 20 points lower",
                "lower still",
                act = function(l)
                    l:finish()
                    l:view("curve")
                end,
                answer = function(l)
                    local lost = l.results.acc_finetuned - l.results.acc_pruned
                    return lost <= 0.05 and 1 or lost <= 0.2 and 2 or 3
                end,
            },
            after = "The rule gets {acc_pruned:.0%}. Removing as many at random gives "
                .. "{acc_random:.0%}, and keeping the lowest bars {acc_reverse:.0%}. Each line is "
                .. "one way to rank the experts; norm_change is the paper's.",
        },
        {
            act = function(l)
                l:view("experts")
                l.notes.top = experts(l)[1].name
                l:cursor({ row = l.notes.top })
            end,
            say = "Overrule it. The cursor is on {top}, whose router grew most. Press x to "
                .. "remove that expert too, and watch the accuracy in the title.",
            allow = { "up", "down", "act" },
            wait = function(l)
                return (l.config.flip_view or "") ~= ""
            end,
            assist = function(l)
                l:press("x")
            end,
            after = function(l)
                l.notes.by_hand = accuracy_with(l, l.config.flip_view)
                return l:text(
                    "The accuracy was {acc_pruned:.0%}, and is now {by_hand:.0%}. Half of the "
                        .. "experts vote for each label, and a label needs one useful expert. "
                        .. "Try others with j, k and x."
                )
            end,
        },
        {
            say = "That model was built for the proof. Next, a small vision transformer is "
                .. "pre-trained, fine-tuned on real pictures, and pruned by the same rule. "
                .. "How will that do beside a random choice?",
            ask = {
                "over 2 points better",
                "within 2 points",
                "over 2 points worse",
                act = function(l)
                    ---@type lathe.Settings
                    local small = { pre_steps = 150, steps = 150, retune_steps = 50 }
                    small.image_size, small.patch, small.limit = 12, 4, 3000
                    for key in pairs(small) do
                        small[key] = l.given[key] or small[key]
                    end
                    l:start("moe.vision", small, { as = "vision", seconds = 12 })
                    l:view("experts")
                end,
                say = "Pre-training, then fine-tuning. Here nobody knows which experts are useful.",
                answer = function(l)
                    local lead = l.results.acc_pruned - l.results.acc_random
                    return lead > 0.02 and 1 or lead >= -0.02 and 2 or 3
                end,
            },
            wait = "end",
            after = "From {acc_finetuned:.1%}, the rule leaves {acc_pruned:.1%} and a random "
                .. "choice {acc_random:.1%}. This is one small run, and another seed may turn the "
                .. "order round. The paper's own evidence is from far larger models.",
        },
        {
            act = function(l)
                l:view("curve")
            end,
            say = "On real pictures every expert does some work, so no line stays flat for "
                .. "long. The paper then fine-tunes once more: here that turns {acc_pruned:.1%} "
                .. "into {acc_retuned:.1%}, with {params_removed} weights fewer than before.",
        },
        {
            act = function(l)
                l:open("moe.checkpoint")
            end,
            focus = "base",
            say = "For your own model, give it from before and after fine-tuning. The routers "
                .. "must have been trained, and you must test the result yourself:\n"
                .. "lathe moe.checkpoint base=BEFORE model=AFTER out=smaller",
        },
    },
}
