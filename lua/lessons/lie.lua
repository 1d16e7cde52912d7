--- lie: a network that is right in every frame because of how it is built.

---@type lathe.Lesson
return {
    title = "right in every frame",
    task = "lie.dynamics",
    settings = { baselines = "mlp", frame_angle = 0 },
    steps = {
        {
            act = function(l)
                l:start("lie.dynamics", nil, { as = "trained", seconds = 8 })
                l:zoom("spin")
            end,
            say = "A body tumbles freely, and a sensor reads its spin about three axes. Two "
                .. "networks learn to predict that: an ordinary one (MLP), and Lie Neurons.",
            wait = "end",
            after = "The curves are a tumbling body's spin about three axes. Over {horizon} "
                .. "seconds of a new tumble, an ordinary network (MLP) predicts it to within "
                .. "{error_mlp:.2g} radians a second on average, and Lie Neurons to {error:.2g}.",
        },
        {
            say = "Now bolt the sensor on at another angle. The physics is the same, but every "
                .. "number changes: this is a new frame. Neither network is trained again. "
                .. "Whose error more than doubles?",
            ask = {
                "neither's",
                "the MLP's",
                "Lie Neurons'",
                "both",
                act = function(l)
                    l:set({ frame_angle = 120 })
                end,
                answer = function(l)
                    local results = l.results
                    return 1
                        + (results.error_conj_mlp > 2 * results.error_mlp and 1 or 0)
                        + (results.error_conj > 2 * results.error and 2 or 0)
                end,
            },
            after = "In random frames the MLP goes from {error_mlp:.2g} to {error_conj_mlp:.2g}, "
                .. "and Lie Neurons from {error:.2g} to {error_conj:.2g}. They must be told the "
                .. "turn, to turn the body's axes that they learned; an MLP has no axes to turn.",
        },
        {
            act = function(l)
                l:zoom("frames")
            end,
            say = "Here is the error at every angle; the marker is at {frame_angle} degrees. Turn "
                .. "the sensor yourself with ( and ), and look for an angle that troubles Lie "
                .. "Neurons.",
            allow = { "nudge_up", "nudge_down" },
            wait = function(l)
                return tonumber(l.config.frame_angle) ~= 120
            end,
            assist = function(l)
                l:press(")", ")")
            end,
            after = "At {frame_angle} degrees or any other, the line is flat: turn the input, and "
                .. "the answer turns with it. That is called equivariance. The MLP is at home "
                .. "only at 0 and 360, the frame that it was trained in.",
        },
        {
            say = "Did Lie Neurons learn that? Take a network with no training at all. It will "
                .. "be wrong, but is it equally wrong in every frame?",
            ask = {
                "yes, to the last digits",
                "no, that takes training",
                act = function(l)
                    l:start("lie.dynamics", { steps = 0 })
                    l:finish()
                    l:zoom("frames")
                end,
                answer = function(l)
                    return math.abs(l.results.error_conj / l.results.error - 1) < 1e-6 and 1 or 2
                end,
            },
            after = "{error:.6f} in the data's frame, {error_conj:.6f} in random ones. It is built "
                .. "in: the layers only add whole vectors and take dot and cross products, and "
                .. "none of those cares how the axes lie.",
        },
        {
            say = "The paper extends both products to other Lie algebras, such as the warps of a "
                .. "camera image (sl3). There we also give an MLP the usual cure, and train it on "
                .. "random frames. Its error, beside Lie Neurons', is:",
            ask = {
                "lower",
                "up to 10 times",
                "over 10 times",
                act = function(l)
                    l:start("lie.fit", { algebra = "sl3", steps = 800 })
                    l:zoom("frames")
                end,
                say = "Three networks learn one function of two warps. The dashed line is the "
                    .. "MLP that sees random frames.",
                answer = function(l)
                    l.notes.times = l.results.mse_conj_mlp_aug / l.results.mse_conj
                    return l.notes.times < 1 and 1 or l.notes.times <= 10 and 2 or 3
                end,
            },
            wait = "end",
            after = "In random frames: the plain MLP {mse_conj_mlp:.2g}, the cured one "
                .. "{mse_conj_mlp_aug:.2g}, Lie Neurons {mse_conj:.2g}. The MLP spends "
                .. "{n_params_mlp} weights on learning what the other's {n_params} get for free.",
        },
        {
            act = function(l)
                l:start("lie.fit", { problem = "bch", steps = 400 }, { seconds = 4 })
                l:zoom("frames")
            end,
            say = "A fair warning. These networks learn to combine two rotations, from samples "
                .. "that already point every way.",
            wait = "end",
            after = "If samples already point every way, as here, turning costs the MLP little: "
                .. "{mse_mlp:.2g}, then {mse_conj_mlp:.2g}. And if the answer does depend on the "
                .. "frame, as with gravity, a network that cannot tell frames apart is wrong.",
        },
        {
            say = "For your own gyroscope log, or arrays of rotations or other elements:\n"
                .. "lathe lie.dynamics data=gyro.csv\n"
                .. "lathe lie.fit algebra=so3 data=train.npz",
        },
    },
}
