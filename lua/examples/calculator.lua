--- A calculator of your own: its screen answers on every key, and scripts call it as a function.
---
---     lathe calculator.lua
---     lathe run calculator.lua accuracy=0.9 rows=2k

local Z = 1.959964 -- the normal quantile for 95%

--- Wilson's score interval for a proportion.
---@param p number
---@param n number
---@return number low
---@return number high
local function wilson(p, n)
    local centre, scale = p + Z ^ 2 / (2 * n), 1 + Z ^ 2 / n
    local half = Z * math.sqrt(p * (1 - p) / n + Z ^ 2 / (4 * n ^ 2))
    return (centre - half) / scale, (centre + half) / scale
end

lathe.task({
    name = "example.interval",
    summary = "how sure is a test accuracy?",
    params = {
        { "accuracy", default = 0.85, range = "[0,1]", help = "as measured" },
        { "rows", default = 200, range = "[1,inf)", log = true, help = "in the test set" },
    },
    calculate = function(config)
        local low, high = wilson(config.accuracy, config.rows)
        return { low = low, high = high }, ("95%% INTERVAL %.3f to %.3f"):format(low, high)
    end,
    views = {
        {
            "interval",
            title = "The interval against the size of the test set",
            compute = function(config)
                local band = { name = "accuracy", x = {}, y = {}, low = {}, high = {} }
                for i = 1, 41 do
                    band.x[i], band.y[i] = 10 ^ (0.9 + i / 10), config.accuracy
                    band.low[i], band.high[i] = wilson(config.accuracy, band.x[i])
                end
                return {
                    x = { label = "rows", log = true },
                    y = "accuracy",
                    series = { band },
                    marks = { { kind = "x_rule", x = config.rows, label = "yours" } },
                }
            end,
        },
    },
})
