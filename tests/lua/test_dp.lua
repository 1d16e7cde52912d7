local harness = require("harness")
local test, equal = harness.test, harness.equal

--- Stops a secure run after 20 of its 200 steps, and ends two forks of it that run side by side.
--- Returns the steps that the three took, and the larger of the forks' epsilons.
local function siblings(settings)
    settings.secure, settings.steps = true, 200
    local parent = lathe.start("dp.train", settings)
    parent:at(20, function(run)
        run:stop()
    end)
    local before = parent:wait().results.steps
    local forks = { parent:fork({ pace = 400 }), parent:fork({ pace = 400 }) }
    lathe.wait(forks)
    local a, b = forks[1].results, forks[2].results
    return a.steps + b.steps - before, math.max(a.epsilon, b.epsilon), parent.results
end

test("secure forks in one process stop when together they reach the target", function()
    local steps, epsilon = siblings({ epsilon = 3 })
    equal({ steps, epsilon <= 3 }, { 200, true })
end)

test("without a target, the later fork's epsilon counts its sibling's steps", function()
    local steps, epsilon, parent = siblings({ sigma = 2 })
    local all = lathe.calculate("dp.epsilon", { n = parent.n, sigma = 2, steps = steps })
    equal({ steps, epsilon }, { 380, all.epsilon })
end)
