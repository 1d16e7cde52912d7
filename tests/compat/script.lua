-- A user's script, written against the first Lua API. It never changes: each later Lathe must pass
-- it. It defines a task and runs it, and starts in a copy of format-1/saved.
local nn, tensor = lathe.nn, lathe.tensor

lathe.task{
    name = "compat.fit",
    summary = "a small network on a table",
    data = "wine",
    params = {
        { "lr", default = 0.02, range = "(0,inf)", live = true, log = true, help = "step size" },
        { "steps", default = 40, length = true },
        { "note", type = "text", command = true },
    },
    views = { { "loss", title = "loss", series = "loss", log_y = true } },
    headline = "accuracy",
    higher_is_better = true,
    run = function(run)
        local data = run:data()
        local model = nn.mlp({ data.width, 8, #data.classes }, { activation = "tanh" })
        local optimizer = nn.adam(model, { weight_decay = 1e-4 })
        run:keep{ model, optimizer }
        run:stage("train", function()
            for _ in run:steps(run.config.steps) do
                local x, y = data.train:sample(32)
                run:log("loss", optimizer:minimize(nn.cross_entropy(model(x), y), run.config.lr))
            end
        end)
        run:result{ accuracy = nn.accuracy(model(data.test.x), data.test.y) }
        run:result("draw", run:random("extra"):integer(1, 1000))
        run:show("sizes", { kind = "bars", rows = { "train" }, values = { data.train.count } })
        nn.save(model, run:artifact("model", "model.safetensors"))
    end,
}
if not lathe.main then
    return
end

local function near(got, want, tolerance)
    assert(math.abs(got - want) <= (tolerance or 1e-4), ("got %s, expected %s"):format(got, want))
end

-- Runs, hooks, forks and replays.
local calls, finished = 0, false
local run = lathe.start("compat.fit", { seed = 1 }, { name = "from-lua", tags = "old" })
run:every(10, function() calls = calls + 1 end)
run:at(20, function(r) r:set{ lr = r.config.lr / 2 }:checkpoint() end)
run:on_finish(function() finished = true end)
run:wait()
assert(run.status == "done" and not run.live and finished and calls >= 3)
assert(run.results.accuracy > 0.85 and run.config.lr == 0.01 and run.progress.step == 40)
assert(run.artifacts.model and #run.journal > 0 and #run.checkpoints > 0 and #run.views > 0)
local losses, steps = run:series("loss")
assert(#losses == 40 and steps[1] < steps[40] and run:last("loss") < losses[1])
assert(run:replay():wait().identical)
local fork = run:fork({ lr = 0.05 }, 20):wait()
assert(fork.parent == run.id and fork.forked_at == 20 and fork:last("loss") ~= run:last("loss"))
assert(lathe.find("from-lua").id == run.id and #lathe.runs{ parent = run.id } == 2)
assert(run:label{ note = "kept" }.note == "kept")
fork:trash()

local slow = lathe.start("dp.train", { data = "wine", steps = 20, sigma = 2, seed = 1 })
slow:schedule("lr", lathe.schedule.linear(1, 0.1, 20))
assert(slow:pause():step(2):stop().status == "stopped")
assert(lathe.resume(slow.id):wait().results.steps == 20)
assert(not pcall(lathe.run, "dp.train", { epsilom = 1 }))

-- Calculators, sweeps and what there is.
local answer = lathe.calculate("dp.epsilon", { n = "60k", batch = 600, epochs = 1, sigma = 2 })
near(answer.epsilon, 0.1808, 0.002)
assert(answer.headline and answer:view(answer.views[1]))
local sweep = lathe.sweep("compat.fit", { steps = 2, lr = { 0.01, 0.1 } })
assert(lathe.find(sweep.best.runs[1]).task == "compat.fit" and lathe.find_sweep(sweep.id))
assert(#lathe.tasks() >= 64 and #lathe.describe("dp.train").params > 10)

-- Views and tables.
run:export("loss", "loss.png")
assert(run:view("sizes"):data().kind == "bars")
local rows = { { 1, "x" }, { 2, "y" } }
local cells = lathe.view{ kind = "table", columns = { "a", "b" }, cells = rows }
cells:export("cells.csv")
local read = lathe.read_table("cells.csv")
assert(read.count == 2 and read.names[2] == "b" and read:column("a")[2] == 2)
local line = lathe.view{ title = "a line", series = { { name = "s", x = { 1, 2 }, y = { 3, 4 } } } }
assert(tostring(line):find("a line"))
assert(lathe.json{ 1, 2 } == "[1,2]" and lathe.pretty{ a = 1 }:find("a"))

-- Tensors, and weights that an earlier Lathe saved.
local x = tensor({ { 1, 2 }, { 3, 4 } }):watch()
local total = (x:matmul(x) * 2):sum()
near(total:item(), 108)
near(lathe.grad(total, { x })[1]:at(0, 0), 14)
assert(x.shape[2] == 2 and x:table()[2][1] == 3 and tensor.zeros{ 2, 3 }.size == 6)
local old = nn.mlp{ 2, 3, 1 }
nn.load(old, "lua-weights.safetensors")
near(old(tensor{ { 0.5, -1 } }):item(), 0.19746)

print("the script works")
