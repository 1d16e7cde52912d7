--- pivot: one search round by round, and then what rounds and instances buy over many pictures.

--- Starts a run with the stand-in, which the text speaks of. A class's own photo needs its `box`.
---@param l lathe.Teacher
---@param task string
---@param settings lathe.Settings
---@param options lathe.LessonRunOptions
local function start(l, task, settings, options)
    settings.selector = "simulated"
    l:start(task, settings, options)
end

---@type lathe.Lesson
return {
    title = "pointing by multiple choice",
    task = { "pivot.point", "pivot.eval" },
    steps = {
        {
            act = function(l)
                start(l, "pivot.point", { parallel = 1, blunder = 0 }, { pause_at = 1 })
                l:zoom("picture")
            end,
            say = "A vision-language model writes words, and is poor at coordinates. So PIVOT "
                .. "draws {samples} numbered markers at random, and asks which {top_k} are "
                .. "nearest to the thing named under the picture. The picks are highlighted.",
            allow = { "zoom_pane", "export" },
        },
        {
            act = function(l)
                l.notes.first_error = l.run:series("error")[1]
            end,
            say = "No model is picking here: a stand-in is told the answer, and judges with "
                .. "some noise. The next markers are drawn around its picks, and the question is "
                .. "asked again. Press . to play that round.",
            allow = { "step" },
            wait = function(l)
                return l.run.progress.step >= 2
            end,
            assist = function(l)
                l:press(".")
            end,
            after = "The markers have gathered where the picks were. Draw, pick, and draw "
                .. "around the picks: that is the whole method, and nothing is trained.",
        },
        {
            say = "The middle of the first picks was {first_error:.1%} of the picture's diagonal "
                .. "from the target. The search has {iterations} rounds, and then asks for one "
                .. "marker. How far off will that be?",
            ask = {
                "under half as far",
                "nearer, but not by half",
                "no nearer",
                act = function(l)
                    l:finish()
                end,
                answer = function(l)
                    local ratio = l.results.error / l.notes.first_error
                    return ratio < 0.5 and 1 or ratio < 1 and 2 or 3
                end,
            },
            after = function(l)
                l.notes.verdict = l.results.hit and "inside" or "outside"
                return l:text(
                    "It is {error:.1%} off after {calls} questions, {verdict} the target's box. "
                        .. "Markers may not overlap, or their numbers could not be read, so "
                        .. "more rounds cannot get much nearer than a marker's radius."
                )
            end,
        },
        {
            act = function(l)
                start(l, "pivot.point", {}, { seconds = 4 })
                l:view("rounds")
                l:action("zoom_pane")
            end,
            say = "Now the stand-in blunders, and {parallel} searches run side by side.",
            wait = "end",
            after = "A model also blunders, and one wild pick can lead a search astray. So "
                .. "{parallel} searches run, a row each, and a last question chooses among "
                .. "their answers if they differ. That took {calls} questions.",
        },
        {
            say = "One picture proves little, so we try many, and count the answers inside the "
                .. "box. The stand-in picks at random in {blunder:.0%} of its replies. Which does "
                .. "better by itself?",
            ask = {
                "one search of several rounds",
                "several searches of one round",
                act = function(l)
                    start(l, "pivot.eval", { ablate = true }, { as = "usual", seconds = 6 })
                    l:view("variants")
                end,
                say = "Every picture is searched in four ways.",
                answer = function(l)
                    local results = l.results
                    return results.accuracy_no_parallel >= results.accuracy_no_iteration and 1 or 2
                end,
            },
            wait = "end",
            after = "On {items} pictures one round hits {accuracy_single:.0%}. More rounds give "
                .. "{accuracy_no_parallel:.0%}, more searches {accuracy_no_iteration:.0%}, and "
                .. "both {accuracy:.0%}. The whiskers show how much of that may be luck.",
        },
        {
            act = function(l)
                start(l, "pivot.eval", { ablate = true }, { pause_at = 0, seconds = 6 })
            end,
            focus = "blunder",
            say = "How good must the model be? Here is the same test again. Make the stand-in "
                .. "blunder half the time or more: press Enter, type 0.5, and press Enter.",
            allow = { "left", "right", "open", "undo" },
            wait = function(l)
                return l.config.blunder >= 0.5
            end,
            assist = function(l)
                l:press("Enter")
                l:type("0.5")
                l:press("Enter")
            end,
            after = "It will now pick at random in {blunder:.0%} of its replies. Press >.",
        },
        {
            say = "The full search hit {usual.accuracy:.0%} of the targets before. How much of "
                .. "that will be left?",
            ask = {
                "over three quarters",
                "a half to three quarters",
                "under half",
                act = function(l)
                    l:resume()
                    l:view("variants")
                end,
                answer = function(l)
                    local left = l.results.accuracy / math.max(l.runs.usual.results.accuracy, 1e-9)
                    return left > 0.75 and 1 or left >= 0.5 and 2 or 3
                end,
            },
            wait = "end",
            after = "It hits {accuracy:.0%}. The search can only sharpen what the picker knows. "
                .. "All these figures test the search with a stand-in, and say nothing of how "
                .. "well any real model points.",
        },
        {
            act = function(l)
                local one = { seed = l.given.seed or 0, parallel = 1 }
                start(l, "pivot.act", one, { pause_at = 1 })
                l:zoom("picture")
            end,
            say = "The same search moves a robot. Each marker is now the end of a move, drawn "
                .. "as an arrow from the gripper: blue comes towards the camera, and red goes "
                .. "away. Press . for the next round.",
            allow = { "step", "pause" },
        },
        {
            act = function(l)
                l:finish()
                l:open("pivot.point")
            end,
            focus = "image",
            say = "With selector=human the class plays the model. For a real one, served with "
                .. "an OpenAI-style API:\n"
                .. 'lathe pivot.point image=PHOTO instruction="the blue mug" endpoint=URL',
        },
    },
}
