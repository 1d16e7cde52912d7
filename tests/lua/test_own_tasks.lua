local harness = require("harness")
require("tasks")
local test, equal, fails = harness.test, harness.equal, harness.fails

local function body(code)
    return lathe.run("test.code", { code = code })
end

local whole = lathe.run("test.folds", { seed = 3 })

test("the seed decides everything", function()
    equal(lathe.run("test.folds", { seed = 3 }).results, whole.results)
    equal({ whole.results.note1, whole.progress.step }, { "62 60", 120 })
    assert(lathe.run("test.folds", { seed = 4 }).results.draws ~= whole.results.draws)
end)

test("a run stopped anywhere resumes to the same bits", function()
    local run = lathe.start("test.folds", { seed = 3 })
    for _, step in ipairs({ 1, 17, 30, 45, 60, 61, 119 }) do
        run:at(step, run.stop)
        equal(run:wait().status, "stopped")
        run:resume()
    end
    equal(run:wait().results, whole.results)
    equal(run:series("loss"), (whole:series("loss")))
end)

test("an unedited fork equals its parent, and an edited one replays", function()
    local parent = lathe.run("test.folds", { seed = 3, checkpoint_every = 25 })
    equal(parent:fork({}, 80):wait().results, whole.results)
    local fork = parent:fork({ lr = 0.2 }, 80):wait()
    local loss, other = fork:series("loss"), whole:series("loss")
    equal({ loss[81] == other[81], loss[82] == other[82] }, { true, false })
    equal(fork:replay():wait().identical, true)
end)

test("kept tables come back with their identities", function()
    local run = lathe.start("test.code", { code = [[
        local first = { n = 0 }
        local state = run:keep({ best = first, now = first, odd = { 0 / 0, -math.huge, 2 ^ 53 } })
        state.self = state
        for step in run:steps(6) do
            if step == 2 then
                state.now = { n = 10 }
                state.twin = state.now
            end
            state.now.n = state.now.n + 1
        end
        run:result({ first = first.n, twin = state.self.twin.n, same = state.best == first })
        run:result("odd", math.type(state.odd[3]) .. state.odd[2] .. tostring(state.odd[1] < 1))
    ]] })
    run:at(3, run.stop)
    local want = { first = 1, twin = 15, same = true, odd = "float-inffalse" }
    equal({ run:wait():resume():wait().results, run.resumed_from }, { want, 3 })
end)

test("a temporary cannot be used after its step", function()
    fails("code:1: this tensor was made in a step", body, [[
        local x = T.ones(1) for _ in run:steps(3) do x = x + 1 end]])
    fails("cannot hold the new tensor under 'w'", body, [[
        local s = run:keep({ w = T.ones(1) }) for _ in run:steps(3) do s.w = s.w + 1 end]])
    fails("cannot hold the new tensor", body, "run:stage('a', function() return T.ones(1) end)")
end)

test("memory stays flat over steps", function()
    local run = body([[
        local function resident()
            local file <close> = io.open("/proc/self/statm")
            return file and select(2, file:read("n", "n")) * 4096 or 0
        end
        local w, early = T.parameter(T.ones(1 << 18)), 0
        for step in run:steps(600) do
            lathe.grad((w * w):sum(), w)
            early = step == 50 and resident() or early
        end
        run:result({ growth = resident() - early, heap = collectgarbage("count") })]])
    -- Without scopes, each step would add 3 MB.
    assert(run.results.growth < 100e6 and run.results.heap < 4000, lathe.pretty(run.results))
end)

test("an endless loop in a task is broken by stop", function()
    local run = lathe.start("test.code", { code = [[
        for step in run:steps(5) do
            while step == 3 do pcall(function() while true do end end) end
        end]] })
    repeat
        lathe.sleep(0.05)
    until run.progress.step == 2
    equal(run:stop().status, "stopped")
end)

test("break, print, warnings, views and artefacts", function()
    local run = body([[
        for step in run:steps(math.huge) do
            if step == 4 then break end
        end
        for _ in run:steps(2) do io.write("a", 1) print("b") end
        run:warn("careful")
        run:show("pair", { kind = "bars", rows = { "a", "b" }, values = { 1, 2 } })
        run:artifact("chart", "pair.csv", "pair")
        local keys = {}
        for key in pairs({ z = 1, a = 1, m = 1, 5 }) do keys[#keys + 1] = key end
        run:result({ order = table.concat(keys), flag = false, big = math.huge })]])
    equal(run.results, { order = "1amz", flag = false, big = math.huge })
    equal({ run.progress.step, run.log[1].text, run.warnings }, { 6, "a1b", { "careful" } })
    harness.contains(harness.read(run.artifacts.chart), "b,2")
end)

test("misuse inside a task fails its run with the line", function()
    fails("code:1: unknown key 'cod'", body, "return run.config.cod")
    fails("inside a loop", body, "for _ in run:steps(2) do for _ in run:steps(2) do end end")
    fails("before the loop", body, "for _ in run:steps(2) do run:keep({}) end")
    fails("opens twice", body, "run:stage('a', print) run:stage('a', print)")
    fails("cannot start", body, "lathe.run('test.sum')")
    fails("only in a script", body, "os.exit(0)")
    fails("never ended", body, "run:steps(3)")
    fails("cut short", body, "pcall(run.stage, run, 'a', function() error('cut short') end)")
    fails("stack overflow", body, "local function f() return 1 + f() end f()")
    fails("not finite", body, "for _ in run:steps(3) do run:log('loss', 0 / 0) end")
end)

test("a bad definition is refused", function()
    local function define(spec)
        spec.name, spec.run = spec.name or "bad.task", print
        lathe.task(spec)
    end
    fails("did you mean 'params'", define, { param = {} })
    fails("did you mean 'default'", define, { params = { a = { defualt = 1 } } })
    fails("did you mean 'number'", define, { params = { a = { type = "numbr" } } })
    fails("default is not valid", define, { params = { a = { default = 2, range = "[0,1]" } } })
    fails("a range is written", define, { params = { a = { range = "0..1" } } })
    fails("declared twice", define, { params = { { "a" }, { "a" } } })
    fails("no name for a task", define, { name = "../x" })
end)
