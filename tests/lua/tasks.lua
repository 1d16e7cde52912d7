-- Small tasks that the Lua, shell and console tests run.

-- Adds `lr` at every step, so its total tells at which step each edit arrived.
lathe.task({
    name = "test.sum",
    params = {
        { "lr", default = 1.0, range = "(0,inf)", live = true },
        { "steps", default = 100, length = true },
        { "width", default = 1 },
        { "fail_at", type = "integer" },
        { "add", type = "number", command = true },
    },
    headline = "total",
    run = function(run)
        local state = run:keep({ total = 0 })
        for step in run:steps(run.config.steps) do
            assert(step ~= run.config.fail_at, "as asked")
            state.total = state.total + run.config.lr + (run:command("add") or 0)
            run:log({ loss = 1 / step, total = state.total })
        end
        run:result("total", state.total)
    end,
})

-- Uses every kind of kept state and of random numbers, in nested stages and several loops.
lathe.task({
    name = "test.folds",
    data = "moons",
    params = { lr = { default = 0.05, live = true }, steps = 30 },
    run = function(run)
        local nn, data = lathe.nn, run:data()
        local shared = run:keep({ draws = {}, scale = lathe.tensor.ones(2):copy() })
        local draws = shared.draws
        for fold = 1, 2 do
            local accuracy, note = run:stage("fold" .. fold, function()
                local model = { nn.mlp({ data.width, 8, 8 }, { dropout = 0.1 }), nn.linear(8, 2) }
                local optimizer = nn.adam(model)
                local state = run:keep({ model, optimizer, text = "\0\\", count = 0 })
                for _ = 1, 2 do
                    state.offset = math.random()
                    for step in run:steps(run.config.steps) do
                        local x, y = data.train:sample(16)
                        x = x * shared.scale + lathe.tensor.normal(x.shape, 0.01) + state.offset / 9
                        local loss = nn.cross_entropy(model[2](model[1](x, true)), y)
                        run:log("loss", optimizer:minimize(loss, run.config.lr))
                        shared.scale:set(shared.scale * 0.999)
                        draws[#draws + 1] = step % 7 == 0 and math.random(1000) or nil
                        state.text, state.count = state.text .. step % 10, state.count + 1
                    end
                end
                local logits = model[2](model[1](data.test.x))
                return nn.accuracy(logits, data.test.y), #state.text .. " " .. state.count
            end)
            run:result({ ["accuracy" .. fold] = accuracy, ["note" .. fold] = note })
        end
        run:result({ draws = table.concat(draws, " "), scale = shared.scale:sum() })
        run:result("last_draw", math.random())
    end,
})

-- Runs `code` as the body of a task.
lathe.task({
    name = "test.code",
    params = { code = "" },
    run = function(run)
        assert(load("local run, T = ...; " .. run.config.code, "=code"))(run, lathe.tensor)
    end,
})
