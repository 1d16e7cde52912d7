--- A task on bare tensors, and the script that runs it, in one file: Newton's method against
--- gradient descent on Rosenbrock's function, with the Hessian as a gradient of gradients.
---
---     lathe script newton.lua
local T, grad = lathe.tensor, lathe.grad

---@param w lathe.Tensor (x, y)
---@return lathe.Tensor
local function rosenbrock(w)
    local x, y = w:slice(0, 0, 1), w:slice(0, 1, 2)
    return ((x - 1) ^ 2 + (y - x ^ 2) ^ 2 * 100):sum()
end

--- Solves H d = g for the two unknowns.
---@param f lathe.Tensor
---@param w lathe.Tensor
---@return lathe.Tensor
local function newton_direction(f, w)
    local g = grad(f, w, { create_graph = true })
    local a, b = table.unpack(grad(g:slice(0, 0, 1), w):table())
    local c, d = table.unpack(grad(g:slice(0, 1, 2), w):table())
    return T({ { d, -b }, { -c, a } }, "f64"):matmul(g) / (a * d - b * c)
end

lathe.task({
    name = "example.newton",
    summary = "Newton's method against gradient descent",
    params = {
        { "steps", default = 20, range = "[1,inf)", help = "of each method" },
        { "lr", default = 0.001, range = "(0,inf)", live = true, help = "gradient descent's" },
    },
    views = { { "value", title = "f(x, y)", series = { "descent", "newton" }, log_y = true } },
    headline = "newton",
    run = function(run)
        run:expect_steps(2 * run.config.steps)
        for _, method in ipairs({ "descent", "newton" }) do
            -- A resumed run skips a stage that had finished, and still gets what it returned.
            local value = run:stage(method, function()
                local w = T.parameter({ -1.2, 1 }, "f64")
                run:keep({ w = w })
                for _ in run:steps(run.config.steps) do
                    local f = rosenbrock(w)
                    run:log(method, f)
                    -- What a step makes is freed after it, so the new value is written into w.
                    if method == "newton" then
                        w:set(w - newton_direction(f, w))
                    else
                        w:set(w - grad(f, w) * run.config.lr)
                    end
                end
                return rosenbrock(w):item()
            end)
            run:result({ [method] = value })
        end
    end,
})

-- The run loads this file again for its task. That load stops at the first call that starts a run.
local results = lathe.run("example.newton").results
print(("after 20 steps, descent is at %.3g and Newton at %.3g"):format(
    results.descent,
    results.newton
))
