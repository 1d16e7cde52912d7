--- Steer a run with hooks, then prove that the steering repeats without them.
---
---     lathe script steer.lua

-- The run takes its first step when the script waits, so these hooks miss nothing.
local run = lathe.start("dp.train", { data = "wine", epsilon = 2, steps = 200, seed = 1 })

-- Halve the learning rate whenever the loss has not fallen since the last look. The run waits
-- while a hook is called, and the edit applies from the very next step.
local previous = math.huge
run:every(25, function(r, step)
    local loss = r:last("loss") or previous
    if loss >= previous then
        r:set({ lr = r.config.lr / 2 })
        print(("step %d: loss %.3f, so lr is now %g"):format(step, loss, r.config.lr))
    end
    previous = loss
end)

run:at(100, function(r)
    r:checkpoint()
end)

run:on_finish(function(r)
    print(("%s, with accuracy %.3f"):format(r.status, r.results.accuracy))
end)

run:wait()
print("saved " .. run:export("loss.png"))

-- Edits are in the run's journal, so a replay needs no Lua.
print("the replay is identical:", run:replay():wait().identical)
