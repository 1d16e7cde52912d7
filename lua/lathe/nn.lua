--- Layers, losses and optimisers. A model is any table that holds layers and parameters, however
--- deeply; their names are the keys on the way, so weights load into a like torch.nn module.
local check = require("lathe.check")
local core = require("lathe.core")
local kept = require("lathe.kept")
local random = require("lathe.random")
local tensor = require("lathe.tensor")

---@alias lathe.Model lathe.Layer|lathe.Tensor|table

--- Call it on a batch. With `training`, an MLP drops units out, and a batch norm uses the
--- batch's statistics and updates its running ones.
---@class lathe.Layer
---@field tensors table<string, lathe.Tensor> by name: "weight", "0.bias"
---@field package box userdata
---@overload fun(x: lathe.Tensor, training?: boolean): lathe.Tensor
local Layer = { __name = "a layer", kept_as = "tensors" } --[[@as any]]

---@class lathe.MlpOptions
---@field activation? "relu"|"tanh"|"sigmoid"|"softplus"|"gelu"|"silu"
---@field layer_norm? boolean
---@field dropout? number
---@field dtype? lathe.Dtype

---@class lathe.ConvOptions
---@field stride? integer
---@field pad? integer
---@field bias? boolean true unless given
---@field dtype? lathe.Dtype

---@class lathe.OptimizerSettings
---@field lr? number
---@field weight_decay? number
---@field clip? number a bound on the whole gradient's norm
---@field momentum? number SGD's
---@field beta1? number
---@field beta2? number
---@field epsilon? number

--- Its settings are fields, and may change between steps.
---@class lathe.Optimizer: lathe.OptimizerSettings
---@field parameters lathe.Tensor[] in the order in which `step` takes their gradients
---@field tensors table<string, lathe.Tensor> its state
---@field package box userdata
---@field package own lathe.Tensor[]
local Optimizer = { __name = "an optimizer", kept_as = "tensors" }
Optimizer.__index = Optimizer

local nn = {}

---@param layer lathe.Layer
---@param x lathe.Tensor
---@param training? boolean
---@return lathe.Tensor
local function forward(layer, x, training)
    return core.forward(layer.box, x, training and random.generator("dropout"))
end
rawset(Layer --[[@as table]], "__call", forward)

---@param kind string
---@param widths integer[]
---@param options table
---@return lathe.Layer
local function layer(kind, widths, options)
    local design = { widths = {} }
    for key, value in pairs(options) do
        design[key] = value
    end
    for i, width in ipairs(check.type(widths, "table", "the widths")) do
        design.widths[i] = check.count(width, 1, "a width")
    end
    local box, tensors = core.module(kind, design, options.dtype, random.generator("layers"))
    return setmetatable({ box = box, tensors = tensors }, Layer --[[@as table]]) --[[@as any]]
end

---@param inputs integer
---@param outputs integer
---@param dtype? lathe.Dtype
---@return lathe.Layer
function nn.linear(inputs, outputs, dtype)
    return layer("linear", { inputs or false, outputs or false }, { dtype = dtype })
end

--- Over the last axis.
---@param width integer
---@param dtype? lathe.Dtype
---@return lathe.Layer
function nn.layer_norm(width, dtype)
    return layer("layer_norm", { width or false }, { dtype = dtype })
end

--- Over images [count, inputs, height, width], with square kernels.
---@param inputs integer
---@param outputs integer
---@param kernel integer
---@param options? lathe.ConvOptions
---@return lathe.Layer
function nn.conv(inputs, outputs, kernel, options)
    options = check.keys(options, "stride,pad,bias,dtype", "option")
    check.count(options.stride or 1, 1, "the stride")
    check.count(options.pad or 0, 0, "the padding")
    return layer("conv", { inputs or false, outputs or false, kernel or false }, options)
end

--- Over each image's groups of channels. As many groups as channels make an instance norm.
---@param groups integer
---@param channels integer
---@param dtype? lathe.Dtype
---@return lathe.Layer
function nn.group_norm(groups, channels, dtype)
    return layer("group_norm", { channels or false, groups or false }, { dtype = dtype })
end

--- Over each channel of a batch [count, channels, ...].
---@param channels integer
---@param dtype? lathe.Dtype
---@return lathe.Layer
function nn.batch_norm(channels, dtype)
    return layer("batch_norm", { channels or false }, { dtype = dtype })
end

--- Linear layers with an activation between them.
---@param widths (integer|integer[])[] the input's, the hidden ones or a list of them, the output's
---@param options? lathe.MlpOptions
---@return lathe.Layer
function nn.mlp(widths, options)
    local flat = {}
    for i = 1, #check.type(widths, "table", "the widths") do
        local part = type(widths[i]) == "table" and widths[i] or { widths[i] }
        table.move(part --[[@as table]], 1, #part, #flat + 1, flat)
    end
    return layer("mlp", flat, check.keys(options, "activation,layer_norm,dropout,dtype", "option"))
end

--- Zeroes each element with probability `rate`, and scales the rest to keep the mean.
---@param x lathe.Tensor
---@param rate number
---@return lathe.Tensor
function nn.dropout(x, rate)
    return core.dropout(x, check.type(rate, "number", "the rate"), random.generator("dropout"))
end

---@param name string
---@return fun(outputs: lathe.Tensor, targets: lathe.Tensor): lathe.Tensor
local function loss(name)
    return function(outputs, targets)
        return core.loss(name, outputs, targets)
    end
end

--- The mean over rows, from logits and either classes or probabilities.
nn.cross_entropy = loss("cross_entropy")
--- The same for each row.
nn.cross_entropy_each = loss("cross_entropy_each")
--- The mean, from logits and targets from 0 to 1.
nn.binary_cross_entropy = loss("binary_cross_entropy")
--- The mean squared error. The shapes must match.
nn.mse = loss("mse")

--- The share of rows whose largest logit is that of their class.
---@param logits lathe.Tensor
---@param classes lathe.Tensor
---@return number
function nn.accuracy(logits, classes)
    return tensor.scope(function()
        local predicted = tensor.argmax(logits, -1):cast("f64")
        local truth = tensor.cast(classes, "f64"):reshape(predicted.shape)
        return truth.size == 0 and 0 / 0 or predicted:equal(truth):mean():item()
    end)
end

---@param model lathe.Model
---@return lathe.Tensor[]
---@return string[]
local function state_of(model)
    local tensors, names = kept.tensors(model)
    if #tensors == 0 then
        check.fail("the model holds no layer or parameter")
    end
    return tensors, names
end

--- A model's tensors in the order of their names, and the names. Running statistics are left out.
---@param model lathe.Model
---@return lathe.Tensor[]
---@return string[]
function nn.parameters(model)
    local tensors, names = state_of(model)
    for i = #names, 1, -1 do
        local last = names[i]:match("[^.]*$")
        if last == "running_mean" or last == "running_var" then
            table.remove(tensors, i)
            table.remove(names, i)
        end
    end
    return tensors, names
end

--- Writes a model's tensors as a safetensors file.
---@param model lathe.Model
---@param path string
function nn.save(model, path)
    if not require("lathe.views").muted() then
        core.weights_save(check.type(path, "string", "the file"), state_of(model))
    end
end

--- Fills a model from a safetensors file, by name.
---@param model lathe.Model
---@param path string
function nn.load(model, path)
    core.weights_load(check.type(path, "string", "the file"), state_of(model))
end

---@param kind string
---@param known string
---@return fun(model: lathe.Model, settings?: lathe.OptimizerSettings): lathe.Optimizer
local function optimizer(kind, known)
    return function(model, settings)
        local new = {}
        settings = check.keys(settings, "lr,weight_decay,clip," .. known, "setting")
        for key, value in pairs(settings) do
            new[key] = value
        end
        local tensors, names = nn.parameters(model)
        new.box, new.tensors = core.optimizer(kind, tensors, names, new)
        new.parameters, new.own = table.move(tensors, 1, #tensors, 1, {}), tensors
        return setmetatable(new, Optimizer)
    end
end

nn.sgd = optimizer("sgd", "momentum")
nn.adam = optimizer("adam", "beta1,beta2,epsilon")
nn.adamw = optimizer("adamw", "beta1,beta2,epsilon")

---@param self lathe.Optimizer
---@param towards lathe.Tensor|lathe.Tensor[]
---@param lr? number
---@return number
local function optimize(self, towards, lr)
    check.self(self, getmetatable(self) == Optimizer, "optimizer:minimize(loss)")
    self.lr = lr or self.lr or check.fail("the optimizer needs an lr")
    return core.optimize(self.box, self, towards)
end

--- Takes a step down the gradient of `value`, unless that is not finite, and returns it.
---@param value lathe.Tensor
---@param lr? number from now on
---@return number
function Optimizer:minimize(value, lr)
    return optimize(self, value, lr)
end

--- Takes a step on gradients, one for each of `self.parameters`.
---@param gradients lathe.Tensor[]
---@param lr? number from now on
function Optimizer:step(gradients, lr)
    optimize(self, check.type(gradients, "table", "the gradients"), lr)
end

return nn
