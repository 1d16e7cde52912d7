--- Tensors and autograd. Axes, indices and classes count from 0, as in NumPy.
--- The ops are the engine's catalogue; lua/types/ops.lua lists them.
local check = require("lathe.check")
local core = require("lathe.core")
local random = require("lathe.random")

---@alias lathe.Dtype "f32"|"f64"|"i64"|"i32"|"u8"
---@alias lathe.Shape integer|integer[]

---@class lathe.Tensor: lathe.Ops
---@field shape integer[]
---@field dtype lathe.Dtype
---@field size integer its number of elements
---@operator add(lathe.Tensor|number): lathe.Tensor
---@operator sub(lathe.Tensor|number): lathe.Tensor
---@operator mul(lathe.Tensor|number): lathe.Tensor
---@operator div(lathe.Tensor|number): lathe.Tensor
---@operator pow(lathe.Tensor|number): lathe.Tensor
---@operator unm: lathe.Tensor
---@operator len: integer
local Tensor = core.ops()

--- Calling it makes a tensor from a number or nested lists. It also has every op as a function.
---@class lathe.tensor: lathe.Ops
---@overload fun(values: number|table, dtype?: lathe.Dtype): lathe.Tensor
local tensor = core.ops()

-- Printed in full up to this many elements.
local MOST_SHOWN = 100

--- Its one element.
---@return number
function Tensor:item()
    return core.tensor_item(self)
end

--- One element, by an index for each axis.
---@param ... integer
---@return number
function Tensor:at(...)
    return core.tensor_at(self, ...)
end

--- Its elements as nested lists.
---@return any
function Tensor:table()
    return core.tensor_table(self)
end

--- A copy without history that outlasts the step or scope.
---@return lathe.Tensor
function Tensor:copy()
    return core.tensor_copy(self, false)
end

--- Overwrites its elements, unrecorded: how a kept tensor or a parameter takes a new value.
---@param value lathe.Tensor of the same shape and dtype
---@return lathe.Tensor self
function Tensor:set(value)
    core.tensor_assign(self, value)
    return self
end

--- The same elements as a constant.
---@return lathe.Tensor
function Tensor:detach()
    return core.tensor_detach(self)
end

--- The same elements as something to differentiate by.
---@return lathe.Tensor
function Tensor:watch()
    return core.tensor_watch(self)
end

local meta = { __name = "tensor", names = { Tensor, { shape = true, dtype = true, size = true } } }

function meta.__index(x, key)
    if Tensor[key] then
        return Tensor[key]
    elseif type(key) == "number" then
        check.fail("a tensor is read with x:at(i, j), x:slice(axis, start, stop) or x:table()")
    end
    local shape, dtype, size = core.tensor_facts(x)
    return key == "shape" and shape or key == "dtype" and dtype:lower() or key == "size" and size
        or nil
end

meta.__add, meta.__sub, meta.__mul, meta.__div = Tensor.add, Tensor.sub, Tensor.mul, Tensor.div

function meta.__unm(x)
    return Tensor.neg(x)
end

function meta.__pow(base, exponent)
    return (type(exponent) == "number" and Tensor.power or Tensor.pow)(base, exponent)
end

function meta.__len(x)
    return x.shape[1] or check.fail("a single number has no length")
end

function meta.__lt()
    check.fail("compare numbers with x:item(), or elements with x:less(y)")
end
meta.__le = meta.__lt

---@param values any
---@return string
local function nested_text(values)
    if type(values) ~= "table" then
        return (math.type(values) == "integer" and "%d" or "%.6g"):format(values)
    end
    for i, item in ipairs(values) do
        values[i] = nested_text(item)
    end
    return "{" .. table.concat(values, ", ") .. "}"
end

function meta.__tostring(x)
    if not select(2, core.is_tensor(x)) then
        return "a tensor whose step or scope has ended"
    end
    local kind = ("%s[%s]"):format(x.dtype, table.concat(x.shape, ", "))
    return x.size > MOST_SHOWN and kind or kind .. " " .. nested_text(x:table())
end

for _, metatable in ipairs({ core.tensor_metatables() }) do
    for key, value in pairs(meta) do
        metatable[key] = value
    end
end

setmetatable(tensor --[[@as table]], {
    __call = function(_, values, dtype)
        return core.tensor_from(values, dtype)
    end,
})

---@param shape lathe.Shape
---@param value number
---@param dtype? lathe.Dtype
---@return lathe.Tensor
function tensor.full(shape, value, dtype)
    return core.tensor_full(shape, check.type(value, "number", "the value"), dtype)
end

---@param shape lathe.Shape
---@param dtype? lathe.Dtype
---@return lathe.Tensor
function tensor.zeros(shape, dtype)
    return core.tensor_full(shape, 0, dtype)
end

---@param shape lathe.Shape
---@param dtype? lathe.Dtype
---@return lathe.Tensor
function tensor.ones(shape, dtype)
    return core.tensor_full(shape, 1, dtype)
end

--- 0, 1, ... up to `count` - 1.
---@param count integer
---@param dtype? lathe.Dtype
---@return lathe.Tensor
function tensor.range(count, dtype)
    return core.tensor_range(count, dtype)
end

---@param shape lathe.Shape
---@param deviation? number
---@param dtype? lathe.Dtype
---@return lathe.Tensor
function tensor.normal(shape, deviation, dtype)
    return core.tensor_normal(random.generator("main"), shape, deviation, dtype)
end

---@param shape lathe.Shape
---@param low? number
---@param high? number
---@param dtype? lathe.Dtype
---@return lathe.Tensor
function tensor.uniform(shape, low, high, dtype)
    return core.tensor_uniform(random.generator("main"), shape, low, high, dtype)
end

--- A copy that lasts, that gradients can be taken by, and that an optimiser can train.
---@param values any a tensor, a number or nested lists
---@param dtype? lathe.Dtype for numbers
---@return lathe.Tensor
function tensor.parameter(values, dtype)
    local x = core.is_tensor(values) and values or core.tensor_from(values, dtype)
    return core.tensor_copy(x, true)
end

--- The gradient of `output` by one tensor, or a list of gradients by a list.
---@generic T: lathe.Tensor|lathe.Tensor[]
---@param output lathe.Tensor|lathe.Tensor[] of one element, unless there is a seed
---@param inputs T
---@param options? {create_graph?: boolean, seed?: lathe.Tensor|lathe.Tensor[]}
---@return T
function tensor.grad(output, inputs, options)
    options = check.keys(options, "create_graph,seed", "option")
    local function listed(x)
        return core.is_tensor(x) and { x } or x
    end
    local gradients =
        core.grad(listed(output), listed(inputs), listed(options.seed), options.create_graph)
    return core.is_tensor(inputs) and gradients[1] or gradients
end

--- A value for `local _ <close>`.
---@param action function
---@param argument any
---@return table
local function on_close(action, argument)
    return setmetatable({}, {
        __close = function()
            action(argument)
        end,
    })
end

--- Calls `body` without recording anything for gradients.
---@param body function
---@return any ... what it returns
function tensor.no_grad(body)
    local _ <close> = on_close(core.no_grad, core.no_grad(true))
    return body()
end

--- Calls `body`, then frees the tensors that it made. Those that it returns are copied out.
---@param body function
---@return any ...
function tensor.scope(body)
    local _ <close> = on_close(core.scope_close, core.scope_open())
    local results = table.pack(body())
    for i = 1, results.n do
        results[i] = core.is_tensor(results[i]) and results[i]:copy() or results[i]
    end
    return table.unpack(results, 1, results.n)
end

return tensor
