--- Copy this to ~/.config/lathe/init.lua. The workbench's console runs it at start-up, and the
--- command line reads it for the tasks that it defines.

lathe.option("mouse", true)

-- A key for one of the actions that `?` lists.
lathe.bind("x", "export")

-- A key for a function, which gets the open run.
lathe.bind("H", function(run)
    if run then
        run:set("lr", run.config.lr / 2)
    end
end, "halve the learning rate")

--- Globals are there in the console: type `cool(run, 500)`.
---@param run lathe.Run
---@param steps integer
---@return lathe.Hook
function _G.cool(run, steps)
    local lr, from = run.config.lr, run.progress.step
    local cosine = lathe.schedule.cosine(lr, lr / 100, steps)
    return run:schedule("lr", function(step)
        return cosine(step - from, run)
    end, 10)
end

-- Your own tasks join the home screen with a line such as:
--     dofile(os.getenv("HOME") .. "/study/mlp.lua")
