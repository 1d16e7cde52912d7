--- What if the learning rate had changed at step 60? Forks share everything up to that step, the
--- batches and the noise after it too, so the change is all that differs between them.
---
---     lathe script fork_study.lua

local AT = 60
local parent = lathe.run("dp.train", { data = "wine", steps = 120, lr = 1, seed = 1 })

local rates, forks = { 0.1, 1, 4 }, {}
for i, lr in ipairs(rates) do
    forks[i] = parent:fork({ lr = lr }, { at = AT, note = "lr " .. lr .. " from step " .. AT })
end
lathe.wait(forks)

local cells = {}
for i, fork in ipairs(forks) do
    cells[i] = { rates[i], fork:last("loss"), fork.results.accuracy, fork.id }
end
print(lathe.view({
    kind = "table",
    title = ("Forks of %s at step %d"):format(parent.id, AT),
    columns = { "lr", "last loss", "accuracy", "run" },
    cells = cells,
}))

print("the unchanged fork equals its parent:", forks[2]:last("loss") == parent:last("loss"))
