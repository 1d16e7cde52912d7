--- A task of your own: an MLP on any table, with a form, curves, steering and checkpoints.
---
---     lathe run mlp.lua data=patients.csv target=outcome
---     lathe mlp.lua                                         in the workbench
local nn = lathe.nn

---@param data lathe.Data
---@param logits lathe.Tensor of the test rows
---@return lathe.ViewData
local function confusion(data, logits)
    local counts = lathe.tensor.zeros({ #data.classes, #data.classes }):table()
    local predicted = logits:argmax(1):table()
    for row, class in ipairs(data.test.y:table()) do
        local line, column = counts[class + 1], predicted[row] + 1
        line[column] = line[column] + 1
    end
    return {
        kind = "heatmap",
        title = "Test rows by class",
        x = "predicted",
        y = "true",
        rows = data.classes,
        columns = data.classes,
        values = counts,
    }
end

---@param run lathe.TaskRun
local function train(run)
    local config, data = run.config, run:data()
    local model = nn.mlp({ data.width, config.hidden, #data.classes }, { dropout = config.dropout })
    local optimizer = nn.adamw(model, { weight_decay = 0.01 })

    -- Everything that the loop changes is kept. That is all it takes to resume and fork.
    local state = run:keep({ model = model, optimizer = optimizer, smooth_loss = nil })

    for step in run:steps(config.steps) do
        local x, y = data.train:sample(config.batch)
        -- `lr` is live, so it is read anew at every step.
        local loss = optimizer:minimize(nn.cross_entropy(model(x, true), y), config.lr)
        state.smooth_loss = 0.9 * (state.smooth_loss or loss) + 0.1 * loss
        run:log({ loss = loss, smooth_loss = state.smooth_loss })
        if step % 10 == 0 then
            run:log("accuracy", nn.accuracy(model(data.test.x), data.test.y))
        end
    end

    local logits = model(data.test.x)
    run:result({ accuracy = nn.accuracy(logits, data.test.y), loss = state.smooth_loss })
    run:show("confusion", confusion(data, logits))
    nn.save(model, run:artifact("model", "model.safetensors"))
end

lathe.task({
    name = "example.mlp",
    summary = "train an MLP to classify the rows of a table",
    data = "wine", -- adds the keys data, target, drop, group_column, test_fraction and split_seed
    params = {
        { "lr", default = 0.01, range = "(0,inf)", live = true, log = true, help = "step size" },
        { "batch", default = 32, range = "[1,inf)", live = true, log = true, help = "rows a step" },
        { "steps", default = 400, smoke = 40, range = "[1,inf)", length = true, help = "updates" },
        { "hidden", default = { 32 }, range = "[1,inf)", fresh = true, help = "layer widths" },
        { "dropout", default = 0.1, range = "[0,1)", fresh = true, help = "share of units off" },
    },
    views = {
        { "loss", title = "Training loss", series = { "loss", "smooth_loss" }, log_y = true },
        { "accuracy", title = "Test accuracy", series = "accuracy" },
        { "confusion", title = "Test rows by class" },
    },
    headline = "accuracy",
    higher_is_better = true,
    run = train,
})
