--- Ready-made functions of the steps done, for `run:schedule`.
local check = require("lathe.check")

---@alias lathe.Schedule fun(step: integer, run: lathe.Run): any

local schedule = {}

---@param from number
---@param to number
---@param steps integer
---@param shape fun(part: number): number from 0 to 1 as `part` goes from 0 to 1
---@return lathe.Schedule
local function ramp(from, to, steps, shape)
    check.type(from, "number", "the first value")
    check.type(to, "number", "the last value")
    check.count(steps, 1, "the number of steps")
    return function(step)
        return step >= steps and to or from + (to - from) * shape(step / steps)
    end
end

--- A straight line from `from` to `to` over `steps` steps, and `to` from then on.
---@param from number
---@param to number
---@param steps integer
---@return lathe.Schedule
function schedule.linear(from, to, steps)
    return ramp(from, to, steps, function(part)
        return part
    end)
end

--- Half a cosine from `from` to `to` over `steps` steps, and `to` from then on.
---@param from number
---@param to number
---@param steps integer
---@return lathe.Schedule
function schedule.cosine(from, to, steps)
    return ramp(from, to, steps, function(part)
        return (1 - math.cos(math.pi * part)) / 2
    end)
end

--- `from`, multiplied by `factor` after every `every` steps.
---@param from number
---@param factor number
---@param every integer
---@return lathe.Schedule
function schedule.step(from, factor, every)
    check.type(from, "number", "the first value")
    check.type(factor, "number", "the factor")
    check.count(every, 1, "the number of steps")
    return function(step)
        return from * factor ^ (step // every)
    end
end

return schedule
