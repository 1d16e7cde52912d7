local harness = require("harness")
local test, equal, near, fails = harness.test, harness.equal, harness.near, harness.fails
local T, nn, grad = lathe.tensor, lathe.nn, lathe.grad

test("operators, methods and functions", function()
    local a = T({ { 1, 2 }, { 3, 4 } })
    equal({ a.shape, a.dtype, a.size, #a, a:at(1, 0) }, { { 2, 2 }, "f32", 4, 2, 3 })
    equal((1 - (a * 2 + T({ 10, 20 })) / 2):table(), { { -5, -11 }, { -7, -13 } })
    equal({ (-a ^ 2):sum():item(), (2 ^ a):at(0, 1) }, { -30, 4 })
    equal(a:matmul(a:transpose()):table(), { { 5, 11 }, { 11, 25 } })
    equal({ a:sum(0, true).shape, a:reshape({ -1 }).shape }, { { 1, 2 }, { 4 } })
    equal(T.concat({ a, a }, 1).shape, { 2, 4 })
    equal(T.where(a:greater(2), a, 0):cast("i64"):table(), { { 0, 0 }, { 3, 4 } })
    equal(tostring(a:argmax(1)), "i64[2] {1, 1}")
end)

test("misuse is an error, and the next call works", function()
    fails("[2]", T.add, T({ 1, 2 }), T({ 1, 2, 3 }))
    fails("as long as its first", T, { { 1, 2 }, { 3 } })
    fails("does not fit", T, { 300 }, "u8")
    fails("expected a tensor, got string", T.exp, "x")
    fails("count from 0", T({ 1 }).at, T({ 1 }), 1)
    fails("negative", T.zeros, { -1 })
    fails("memory", T.zeros, { 1 << 25, 1 << 25 })
    equal(T.ones(3):sum():item(), 3)
end)

test("gradients of gradients", function()
    local x = T.parameter(2, "f64")
    local first = grad(x ^ 4, x, { create_graph = true })
    local second = grad(first, x, { create_graph = true })
    equal({ first:item(), second:item(), grad(second, x):item() }, { 32, 48, 48 })
    local y = T({ 1, 2 }, "f64"):watch()
    local both = grad(x * y, { x, y }, { seed = T({ 1, 10 }, "f64") })
    equal({ both[1]:item(), both[2]:table() }, { 21, { 2, 20 } })
    local constant = T.no_grad(function()
        return x * x
    end)
    equal(grad(constant * x, x):item(), 4)
end)

test("a temporary ends with its scope, and a copy does not", function()
    local leaked
    local result = T.scope(function()
        leaked = T.ones(4) * 2
        return leaked + 1
    end)
    T.scope(function()
        fails("scope that has ended", leaked.sum, leaked)
    end)
    equal(result:table(), { 3, 3, 3, 3 })
end)

test("what a temporary points at outlives its last name", function()
    local view = T.parameter({ 1, 2, 3, 4 }):reshape(2, 2)
    local x = T.ones({ 1, 3 }):watch()
    local output = nn.mlp({ 3, 4, 1 })(x)
    local weight = nn.linear(3, 2).tensors.weight
    collectgarbage()
    collectgarbage()
    equal({ view:sum():item(), grad(output, x).shape, weight:copy().size }, { 10, { 1, 3 }, 6 })
end)

test("optimisers follow their update rules", function()
    local w = T.parameter({ 1, -2 }, "f64")
    local sgd = nn.sgd({ w }, { lr = 0.25 })
    equal({ sgd:minimize(w:dot(w)), w:table() }, { 5, { 0.5, -1 } })
    sgd:step({ T({ 1, 1 }, "f64") }, 0.5)
    equal(w:table(), { 0, -1.5 })
    nn.adam(w):minimize(w:sum() * 7, 0.1) -- Adam's first step is lr in each coordinate
    near(w:at(0), -0.1, 1e-8)
    fails("is a temporary", nn.sgd, { T.ones(2) })
    fails("got 0 gradients for 1", sgd.step, sgd, {})
    fails("did you mean 'momentum'", nn.sgd, w, { momentun = 0.9 })
end)

test("image layers train, and running statistics are saved but not optimised", function()
    local function model()
        return {
            conv = nn.conv(1, 4, 3, { pad = 1, bias = false }),
            batch = nn.batch_norm(4),
            group = nn.group_norm(2, 4),
        }
    end
    local x = T.normal({ 3, 1, 4, 4 })
    local function loss(m, training)
        local y = m.group(m.batch(m.conv(x), training):relu())
        return y:max_pool(2):upsample(2):avg_pool(4):square():mean()
    end
    local a, b = model(), model()
    local adam = nn.adam(a, { lr = 0.05 })
    equal(#adam.parameters, 5)
    local first = adam:minimize(loss(a, true))
    for _ = 1, 20 do
        adam:minimize(loss(a, true))
    end
    equal(loss(a, true):item() < first / 2, true)
    equal(a.batch.tensors.running_var:sum():item() ~= 4, true)
    nn.save(a, "images.safetensors")
    nn.load(b, "images.safetensors")
    equal(loss(b):item(), loss(a):item())
end)

test("models are saved and loaded by name", function()
    local function model()
        return { body = nn.mlp({ 2, { 3 }, 2 }), norm = nn.layer_norm(2) }
    end
    local a, b, x = model(), model(), T.normal({ 5, 2 })
    equal(select(2, nn.parameters(a))[1], "body.0.bias")
    nn.save(a, "a.safetensors")
    nn.load(b, "a.safetensors")
    equal(b.norm(b.body(x)):table(), a.norm(a.body(x)):table())
    fails("lack this array", nn.load, { other = nn.linear(1, 1) }, "a.safetensors")
end)

test("losses and data", function()
    near(nn.cross_entropy(T.zeros({ 2, 4 }), T({ 0, 3 }, "i64")):item(), math.log(4), 1e-6)
    equal(nn.mse(T({ 1, 3 }), T({ 0, 0 })):item(), 5)
    equal(nn.accuracy(T({ { 1, 0 }, { 1, 0 } }), T({ 0, 1 }, "i64")), 0.5)
    local wine = lathe.data("wine")
    equal({ wine.train.count, wine.test.x.shape, #wine.classes }, { 143, { 35, 13 }, 3 })
    local x, y = wine.train:sample(8)
    equal({ x.shape, y.dtype }, { { 8, 13 }, "i64" })
    equal(lathe.data({ data = "diabetes", predict = "number", dtype = "f64" }).train.y.dtype, "f64")
end)

test("random numbers follow math.randomseed outside a task", function()
    local function draw()
        math.randomseed(5)
        return { T.normal(3):table(), lathe.random():permutation(6):table() }
    end
    equal(draw(), draw())
    local order = draw()[2]
    table.sort(order)
    equal(order, { 0, 1, 2, 3, 4, 5 })
end)

test("the definitions for editors list every op", function()
    local definitions = harness.read(harness.folder .. "../../lua/types/ops.lua")
    for name in pairs(require("lathe.core").ops()) do
        harness.contains(definitions, "---@field " .. name .. " ")
    end
end)
