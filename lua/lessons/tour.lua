--- The workbench itself: home, a form, steering, the cursor, a fork, a comparison, a calculator.

---@param run lathe.Run
---@return number
local function final_loss(run)
    local losses, sum = run:series("loss"), 0
    local count = math.min(#losses, 10) -- a single batch's loss is noisy
    for i = #losses - count + 1, #losses do
        sum = sum + losses[i]
    end
    return sum / count
end

---@type lathe.Lesson
return {
    title = "a tour of the workbench",
    task = "dp.train",
    settings = { seed = 0 },
    steps = {
        {
            act = function(l)
                l:home("dp")
            end,
            say = "This is home: the methods on the left, and your runs on the right. Move with "
                .. "j and k to read what each method takes and gives. In a lesson, > goes on, "
                .. "< goes back, and Esc lets you look around by yourself.",
            allow = { "up", "down", "page_up", "page_down", "first", "last" },
        },
        {
            act = function(l)
                l:open("dp.train")
            end,
            focus = "data",
            say = "Enter on a method opens a form like this. It shows how the data was read, "
                .. "and the command that does the same from a shell. r would start the run; "
                .. "this time, > does.",
            allow = { "up", "down", "copy" },
        },
        {
            act = function(l)
                l:say("A classifier is learning, and every chart follows it.")
                l:start("dp.train", nil, { as = "steered", pause_at = 1, seconds = 12 })
                -- A share of the run, whose length depends on the data.
                l.notes.turn = math.max(l.run.progress.steps // 4, 1)
                l.notes.first_lr = l.config.lr
                l:advance(l.notes.turn)
            end,
            focus = "lr",
            say = "The run is paused at step {step}. Its live keys can be changed between any "
                .. "two steps. Press h a few times, until the learning rate lr, now {lr}, is a "
                .. "fifth of what it was or less.",
            allow = { "left", "right", "open", "undo" },
            wait = function(l)
                return l.config.lr <= l.notes.first_lr / 5
            end,
            assist = function(l)
                while l.config.lr > l.notes.first_lr / 5 do
                    l:press("h")
                end
            end,
            after = "lr is {lr}. The edit goes into the run's journal with its step, so the run "
                .. "can be repeated exactly, and u would take it back.",
        },
        {
            say = "Press Space to let the run go on. The same key pauses it, and . takes a "
                .. "single step.",
            allow = { "pause", "step", "pace" },
            wait = "end",
            assist = function(l)
                l:press("Space")
            end,
            after = "It is done, with accuracy {accuracy:.1%}. Under each chart, E marks your "
                .. "edit and C a checkpoint.",
        },
        {
            act = function(l)
                l:view("loss")
                l:cursor({ x = l.notes.turn })
            end,
            say = "The digits choose a tab, and Tab moves between the settings and the views. "
                .. "Here h and l move a cursor, + and - zoom, s smooths, L takes logarithms, "
                .. "and e saves the picture with its numbers.",
        },
        {
            act = function(l)
                l:show("steered")
                l:view("loss")
            end,
            say = "Was your edit wise? A fork can tell: it goes back to step {turn}, keeps lr "
                .. "at {first_lr}, and meets the very same batches and noise. Which "
                .. "ends with the lower training loss?",
            ask = {
                "my run",
                "the fork",
                act = function(l)
                    l:fork({ lr = l.notes.first_lr }, { at = l.notes.turn, as = "fork" })
                    l:view("loss")
                end,
                say = "f does this at the cursor. The fork is drawn over its parent, dashed.",
                answer = function(l)
                    l.notes.mine, l.notes.other = final_loss(l.runs.steered), final_loss(l.run)
                    return l.notes.mine < l.notes.other and "my run" or "the fork"
                end,
            },
            wait = "end",
            after = "Over the last steps your run's loss is {mine:.3f}, and the fork's "
                .. "{other:.3f}. Nothing but lr differs, so lr is the cause.",
        },
        {
            act = function(l)
                l:compare("steered", "fork")
            end,
            say = "At home, m marks runs and c compares them: their curves overlaid, only the "
                .. "settings and edits that differ, and the results side by side. ] and [ go "
                .. "through the tabs.",
        },
        {
            act = function(l)
                l:open("dp.epsilon")
            end,
            focus = "epsilon",
            say = "Some tasks are calculators, which make no run and answer on every key. "
                .. "Press h and l: this budget needs sigma {sigma}. m pins an answer, to compare "
                .. "it with the next.",
        },
        {
            act = function(l)
                l:home("runs")
                l:action("first")
            end,
            say = "Runs stay on disk, with forks under their parents. Anywhere, ? lists what "
                .. "can be done, and : opens Lua. Back among the methods, r starts a demo and T "
                .. "its lesson.",
        },
    },
}
