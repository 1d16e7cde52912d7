--- Tabulate a calculator. `lathe.calculate` is a plain function: it makes no run.
---
---     lathe script tabulate.lua

local sigmas, epochs = { 0.8, 1, 1.2, 1.5, 2 }, { 5, 10, 20, 40 }

local grid = {}
for row, sigma in ipairs(sigmas) do
    grid[row] = {}
    for column, count in ipairs(epochs) do
        local settings = { n = "60k", batch = 600, epochs = count, sigma = sigma, delta = 1e-5 }
        grid[row][column] = lathe.calculate("dp.epsilon", settings).epsilon
    end
end

local view = lathe.view({
    kind = "heatmap",
    title = "Epsilon for 60,000 rows in batches of 600",
    x = "epochs",
    y = "sigma",
    value = "epsilon",
    rows = sigmas,
    columns = epochs,
    values = grid,
})
print(view)
print("saved " .. view:export("epsilon.png") .. " and " .. view:export("epsilon.csv"))
