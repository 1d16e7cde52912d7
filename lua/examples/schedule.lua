--- Compare learning-rate schedules. The runs go on side by side, each with a schedule of its own.
---
---     lathe script schedule.lua

local STEPS = 150
local cosine = lathe.schedule.cosine(2, 0.05, STEPS)

-- A schedule is any function of the steps done.
---@type {name: string, lr: lathe.Schedule, run: lathe.Run?}[]
local plans = {
    { name = "cosine", lr = cosine },
    { name = "halving", lr = lathe.schedule.step(2, 0.5, 40) },
    {
        name = "warm-up",
        lr = function(step, run)
            return math.min(1, (step + 1) / 20) * cosine(step, run)
        end,
    },
}

for _, plan in ipairs(plans) do
    plan.run = lathe.start("dp.train", { data = "wine", steps = STEPS, seed = 1 }, {
        tags = { "schedules", plan.name },
    })
    plan.run:schedule("lr", plan.lr)
end

-- Waiting for one run serves the hooks of all.
local series = {}
for i, plan in ipairs(plans) do
    local loss, steps = plan.run:wait():series("loss")
    series[i] = { name = plan.name, x = steps, y = loss }
    print(("%-8s accuracy %.3f"):format(plan.name, plan.run.results.accuracy))
end

local chart = lathe.view({ title = "Loss by schedule", x = "step", y = "loss", series = series })
print("saved " .. chart:export("schedules.png", { smoothing = 0.8 }))
