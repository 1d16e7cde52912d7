-- Tasks for the screen tests, read as init.lua. They show that the workbench needs nothing but a
-- task's descriptor, and their numbers are plain arithmetic.

lathe.task({
    name = "toy.decay",
    summary = "a loss that shrinks by a share at each step",
    params = {
        { "lr", default = 0.1, range = "(0,inf)", live = true, log = true, help = "the share" },
        { "steps", default = 40, range = "[1,inf)", length = true, help = "how long it goes on" },
        { "start", default = 8.0, fresh = true, help = "the first loss" },
        { "flaw", default = -1, essential = false, help = "the step whose loss is not a number" },
    },
    views = {
        { "loss", title = "the loss", series = "loss" },
        { "gain", title = "the gain", series = "gain" },
    },
    headline = "loss",
    run = function(run)
        local state = run:keep({ loss = run.config.start })
        for step in run:steps(run.config.steps) do
            state.loss = state.loss * (1 - run.config.lr)
            run:log("loss", step == run.config.flaw and 0 / 0 or state.loss)
            run:log("gain", run.config.start - state.loss)
            run:show("note", { kind = "text", text = ("written at step %d."):format(step) })
        end
        run:result({ loss = state.loss })
    end,
})

lathe.task({
    name = "toy.area",
    summary = "the area of a rectangle",
    params = {
        { "width", default = 3, range = "[1,100]", unit = "m", help = "from side to side" },
        { "height", default = 4, range = "[1,100]", unit = "m", help = "from top to bottom" },
    },
    calculate = function(config)
        local area = config.width * config.height
        return { area = area }, ("AREA %d"):format(area)
    end,
    views = {
        {
            "sides",
            title = "the sides",
            compute = function(config)
                local values = { config.width, config.height }
                return { kind = "bars", rows = { "width", "height" }, values = values }
            end,
        },
    },
})
