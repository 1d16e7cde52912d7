local harness = require("harness")
require("tasks")
local test, equal, fails, edits = harness.test, harness.equal, harness.fails, harness.edits

test("run gives results, config and status", function()
    local labels = { name = "first", tags = { "a" } }
    local run = lathe.run("test.sum", { steps = "1k", lr = 0.5 }, labels)
    equal({ run.status, run.results.total, run.config.steps }, { "done", 500, 1000 })
    equal({ run.name, run.tags, run.progress.step, run.live }, { "first", { "a" }, 1000, false })
    equal(run:last("total"), 500)
    harness.contains(tostring(run), "test.sum done at step 1000")
end)

test("hooks see every step", function()
    local run, seen, tens = lathe.start("test.sum"), {}, {}
    equal({ run.status, run.config.lr, run.config.steps }, { "running", 1, 100 })
    run:every(1, function(r, step)
        seen[#seen + 1] = r:last("total") == step and #r:series("total") == step and step
    end)
    run:every(40, function(_, step)
        tens[#tens + 1] = step
    end)
    run:wait()
    equal({ #seen, seen[1], seen[57], seen[100], tens }, { 100, 1, 57, 100, { 40, 80 } })
end)

test("a hook's edit applies from the next step, reads back at once, and replays", function()
    local run, read_back = lathe.start("test.sum"), nil
    run:at(10, function(r)
        r:set({ lr = r.config.lr * 2 })
        r:set("lr", r.config.lr * 2)
        read_back = r.config.lr
    end)
    run:at(20, function(r)
        r:set("add", 1000)
    end)
    equal({ run:wait().results.total, read_back }, { 10 + 90 * 4 + 1000, 4 })
    equal(edits(run, "lr"), { { 10, 2 }, { 10, 4 } })
    local replay = run:replay():wait()
    equal({ replay.identical, replay.results, replay.parent }, { true, run.results, run.id })
end)

test("schedules", function()
    local run = lathe.start("test.sum", { steps = 6 })
    run:schedule("lr", lathe.schedule.step(8, 0.5, 2))
    equal(run:wait().results.total, 8 + 8 + 4 + 4 + 2 + 2)
    equal(edits(run, "lr"), { { 0, 8 }, { 2, 4 }, { 4, 2 } })
    local cosine, line = lathe.schedule.cosine(1, 0.5, 10), lathe.schedule.linear(0, 1, 4)
    equal({ cosine(0), cosine(10), cosine(99), line(1) }, { 1, 0.5, 0.5, 0.25 })
    harness.near(cosine(5), 0.75, 1e-15)
    fails("width is fixed", function()
        lathe.start("test.sum"):schedule("width", line)
    end)
end)

test("waiting for one run serves the hooks of all, past the core count", function()
    local runs, finished = {}, 0
    for i = 1, 12 do
        runs[i] = lathe.start("test.sum", { steps = 20 })
        runs[i]:at(5, function(r)
            r:set("lr", i)
        end)
        runs[i]:on_finish(function(r)
            finished = finished + (r.status == "done" and 1 or 0)
        end)
    end
    equal(runs[12]:wait().results.total, 5 + 15 * 12)
    lathe.wait(runs)
    equal({ finished, runs[3].results.total }, { 12, 5 + 15 * 3 })
end)

test("polling loops make progress", function()
    local looks = {
        function(run)
            return run.status == "done"
        end,
        function(run)
            return run:last("total") == 100
        end,
        function(run)
            return run.results.total
        end,
    }
    for _, finished in ipairs(looks) do
        local run = lathe.start("test.sum")
        run:every(10, function() end)
        repeat
        until finished(run)
    end
    local done = false
    lathe.start("test.sum"):on_finish(function()
        done = true
    end)
    repeat
    until done
end)

test("hooks may start and wait for runs while every core is held", function()
    local runs, totals = {}, {}
    for i = 1, 6 do
        runs[i] = lathe.start("test.sum", { steps = 10 })
        runs[i]:at(4, function(r)
            totals[i] = r:fork({ lr = 10 }):wait().results.total
            fails("cannot wait", r.wait, r)
        end)
    end
    lathe.wait(runs)
    equal(totals, { 64, 64, 64, 64, 64, 64 })
end)

test("pause, step, checkpoint, resume and stop", function()
    local run = lathe.start("test.sum", { steps = 1e9 })
    run:at(5, run.pause)
    equal({ run:wait().status, run.progress.step }, { "paused", 5 })
    equal(run:set("lr", 10):step():step(2):last("total"), 35)
    equal(run:checkpoint().checkpoints, { 8 })
    run:at(12, run.stop)
    equal({ run:resume():wait().status, run.results.total }, { "stopped", 75 })
    lathe.resume(run.id):at(20, run.stop)
    equal({ run:wait().results.total, run.resumed_from }, { 155, 12 })
    equal(lathe.start("test.sum"):step(3):stop().results.total, 3)
end)

test("a removed hook is not called, and a passed step is refused", function()
    local run, calls, hook = lathe.start("test.sum"), 0, nil
    hook = run:every(10, function(r, step)
        calls = calls + 1
        if step == 30 then
            hook:remove()
            fails("already past step 7", r.at, r, 7, print)
        end
    end)
    run:wait()
    equal(calls, 3)
    fails("has ended", run.every, run, 1, print)
end)

test("fork extends a finished run, or leaves it at a step", function()
    local run = lathe.run("test.sum", { steps = 10 })
    equal(run:fork({ lr = 3 }, 4):wait().results.total, 4 + 18)
    equal(run:fork({ steps = 15 }):wait().results.total, 15)
end)

test("stored runs are found, listed, labelled and trashed", function()
    local run = lathe.find("first")
    equal({ run == lathe.find(run.id), run == lathe.open(run.dir) }, { true, true })
    run:label({ note = "kept", name = false, tags = { "b" } })
    equal({ run.note, run.name == nil, #lathe.runs({ tag = "b" }) }, { "kept", true, 1 })
    equal(#lathe.runs({ task = "test.folds" }), 0)
    local count = #lathe.runs()
    run:trash()
    equal(#lathe.runs(), count - 1)
end)

test("a damaged run is one flagged entry", function()
    local run = lathe.run("test.sum")
    harness.write(run.dir .. "/run.json", "{")
    equal(#lathe.runs({ status = "damaged" }), 1)
    fails("run.json", run.series, run, "loss")
end)

test("series, views and export", function()
    local run = lathe.run("test.sum", { steps = 3 })
    local values, steps = run:series("total")
    equal({ values, steps }, { { 1, 2, 3 }, { 1, 2, 3 } })
    equal(run:view("total"):data().series[1].y, { 1, 2, 3 })
    harness.contains(harness.read(run:export("total.csv")), "total")
    equal(harness.read(run:export("loss", "any.png")):sub(2, 4), "PNG")
    fails("did you mean 'loss'", run.series, run, "los")
end)

test("mistakes name their cause and the user's line", function()
    fails("did you mean 'steps'", lathe.start, "test.sum", { stepz = 1 })
    fails("did you mean 'test.sum'", lathe.start, "test.sun")
    fails("did you mean 'name'", lathe.start, "test.sum", {}, { nme = "x" })
    fails("lr: expected a number", lathe.start, "test.sum", { lr = print })
    fails("table of keys and values", lathe.start, "test.sum", "lr=1")
    local run = lathe.start("test.sum", { fail_at = 3 })
    fails("test_runs.lua:" .. debug.getinfo(1, "l").currentline + 1 .. ": lr", function()
        run:set("lr", -1)
    end)
    fails("with a colon", run.wait)
    fails("whole number of at least 1", run.every, run, 0, print)
    fails("cannot be assigned", function()
        run.status = "done"
    end)
    fails("tasks.lua:17: as asked", run.wait, run)
    equal(run.status, "failed")
end)
