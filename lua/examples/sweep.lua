--- Searches learning rates and clipping norms at random, then tries the best with more seeds.
--- Run it again, and the finished points are skipped.
---
---     lathe script sweep.lua

local space = { data = "wine", steps = 60, lr = "0.05..5", clip = { 0.5, 1, 2 }, seed = 1 }
local search = lathe.sweep("dp.train", space, { random = 8, name = "search" })
print(search)

local best = assert(search.best, "no point finished").settings
space.lr, space.clip, space.seed = best.lr, best.clip, "2..5"
local check = assert(lathe.sweep("dp.train", space).best, "no point finished")
print(("with %d new seeds: accuracy %.3f, sd %.3f"):format(check.n, check.mean, check.sd))
