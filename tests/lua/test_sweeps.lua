local harness = require("harness")
require("tasks")
local test, equal, fails = harness.test, harness.equal, harness.fails

test("a grid is ranked, and found again", function()
    local options = { name = "grid", maximize = true, seeds = 2 }
    local sweep = lathe.sweep("test.sum", { lr = { 1, 2 }, steps = "10,20" }, options)
    equal({ sweep.status, sweep.counts }, { "done", { done = 8 } })
    equal(sweep.best.settings, { lr = 2, steps = 20 })
    equal({ sweep.best.mean, sweep.best.sd }, { 40, 0 })
    equal(lathe.find(sweep.best.runs[1]).results.total, 40)
    equal(lathe.find_sweep("grid").id, sweep.id)
    harness.contains(tostring(sweep), "rank")
    equal(#sweep:view("by-lr"):data().series[1].x, 4)
    equal(#lathe.sweep("test.sum", { lr = 2, steps = 20 }, { seeds = 2 }).points, 2)
    equal(#lathe.runs(), 8)
end)

test("mistakes are refused before anything runs", function()
    local before = #lathe.runs()
    fails("lr: needs a number above 0", lathe.sweep, "test.sum", { lr = { 1, -1 } })
    fails("did you mean 'random'", lathe.sweep, "test.sum", {}, { randm = 2 })
    fails("no sweep 'none'", lathe.find_sweep, "none")
    equal(#lathe.sweep("test.sum", { lr = "1..9" }, { random = 5, dry_run = true }).points, 5)
    equal(#lathe.runs(), before)
end)

test("a failed point is a row, and hooks of other runs are served meanwhile", function()
    local run, calls = lathe.start("test.sum", { steps = 3 }), 0
    run:every(1, function()
        calls = calls + 1
    end)
    local sweep = lathe.sweep("test.sum", { fail_at = { 5, 500 }, pace = 400 })
    equal({ sweep.counts, calls }, { { done = 1, failed = 1 }, 3 })
    harness.contains(sweep.leaderboard[2].error, "as asked")
end)

test("without waiting, another process does the work", function()
    equal(lathe.sweep("test.sum", { lr = { 7, 8 } }, { wait = false }):wait().best.mean, 700)
    local slow = lathe.sweep("test.sum", { steps = "1M", pace = 20 }, { wait = false })
    equal(slow.status, "running")
    equal(slow:stop().status, "stopped")
end)

test("the example runs", function()
    dofile(harness.folder .. "../../lua/examples/sweep.lua")
    equal(lathe.find_sweep("search").counts, { done = 8 })
end)
