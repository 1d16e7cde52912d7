--- Random numbers. In a task a draw depends only on the seed, the stage, the step, the stream's
--- name and the stream's earlier draws in that step, so no generator needs a checkpoint.
--- Elsewhere draws follow `math.randomseed`.
local check = require("lathe.check")
local core = require("lathe.core")

local random = {
    --- In a task, the generators of the present step, or of the stage outside its loops.
    ---@type table<string, userdata>?
    generators = nil,
}

local plain_random = math.random

---@param name string
---@return userdata
function random.generator(name)
    local generators = random.generators
    if not generators then
        return core.generator(name, plain_random(0))
    end
    generators[name] = generators[name] or core.generator(name)
    return generators[name]
end

---@class lathe.Random
---@field name string
local Random = { __name = "a random stream" }
Random.__index = Random

--- A named stream. Drawing more from one stream never shifts the numbers of another.
---@param name? string
---@return lathe.Random
function random.stream(name)
    return setmetatable({ name = check.type(name or "main", "string", "a stream's name") }, Random)
end

--- A number between 0 and 1, or a tensor of numbers between `low` and `high`.
---@param shape? lathe.Shape
---@param low? number
---@param high? number
---@param dtype? lathe.Dtype
---@return lathe.Tensor
---@overload fun(self: lathe.Random): number
function Random:uniform(shape, low, high, dtype)
    local generator = random.generator(self.name)
    if shape then
        return core.tensor_uniform(generator, shape, low, high, dtype)
    end
    return core.draw_uniform(generator)
end

--- A standard normal number, or a tensor of normal numbers around 0.
---@param shape? lathe.Shape
---@param deviation? number
---@param dtype? lathe.Dtype
---@return lathe.Tensor
---@overload fun(self: lathe.Random): number
function Random:normal(shape, deviation, dtype)
    local generator = random.generator(self.name)
    if shape then
        return core.tensor_normal(generator, shape, deviation, dtype)
    end
    return core.draw_normal(generator)
end

--- A whole number from `low` to `high`, both included.
---@param low integer
---@param high integer
---@return integer
function Random:integer(low, high)
    low = check.count(low, math.mininteger, "the lower end")
    high = check.count(high, low, "the upper end")
    return low + core.draw_below(random.generator(self.name), high - low + 1)
end

--- Indices from 0 to `count` - 1 in random order: all of them, or `size` different ones.
---@param count integer
---@param size? integer
---@return lathe.Tensor
function Random:permutation(count, size)
    count = check.count(count, 0, "the count")
    size = math.min(check.count(size or count, 0, "the size"), count)
    -- A Fisher-Yates shuffle that stores only the places that it has touched.
    local generator, moved, chosen = random.generator(self.name), {}, {}
    for i = 0, size - 1 do
        local j = i + core.draw_below(generator, count - i)
        chosen[i + 1], moved[j] = moved[j] or j, moved[i] or i
    end
    return core.tensor_from(chosen, "i64")
end

--- Makes `math.random` one more stream of the run, once a task is running.
function random.take_over_math()
    local stream = random.stream("math.random")
    ---@param low any
    ---@param high any
    ---@return any
    local function draw(low, high)
        if not random.generators then
            return high and plain_random(low, high) or low and plain_random(low) or plain_random()
        elseif not low then
            return stream:uniform()
        elseif low == 0 and not high then
            return stream:integer(math.mininteger, math.maxinteger)
        end
        return stream:integer(high and low or 1, high or low)
    end
    rawset(math, "random", draw)
end

return random
