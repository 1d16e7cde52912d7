--- ahac: what contact does to a gradient, then a hopper that learns from such gradients.

--- The variance of an exact gradient, over that of an estimate from losses alone.
---@param run lathe.Run
---@return number
local function noise_ratio(run)
    return run.results.var_fo / run.results.var_zo
end

---@type lathe.Lesson
return {
    title = "gradients through a bounce",
    task = { "ahac.gradients", "ahac.train" },
    settings = { seed = 0 },
    steps = {
        {
            act = function(l)
                l:say("Balls are being thrown at the floor, and bounce towards a wall.")
                l:start("ahac.gradients", nil, { as = "soft", seconds = 3 })
                l:finish()
                l:view("scene")
            end,
            say = "A ball is thrown {samples} times, at slightly different velocities. To aim it "
                .. "at the target we want a gradient: how the miss changes with the velocity. The "
                .. "simulator gives that exactly, through every bounce.",
        },
        {
            act = function(l)
                l.notes.ratio = noise_ratio(l.runs.soft)
                l:view("estimates")
            end,
            say = "First order averages those exact gradients. Zeroth order only compares "
                .. "misses, as most reinforcement learning does. Lower is steadier: first order "
                .. "starts far ahead, and ends with {ratio:.2g} times the other's variance.",
        },
        {
            say = "Real ground is hard. Make the floor and the wall ten times as stiff, and "
                .. "throw again. Which estimate is then the steadier at the end?",
            ask = {
                "first order, as it is exact",
                "zeroth order",
                act = function(l)
                    local stiff = { ke = math.min(10 * l.runs.soft.config.ke, 1e6) }
                    l:start("ahac.gradients", stiff, { as = "stiff", seconds = 4 })
                    l:finish()
                    l:view("estimates")
                end,
                say = "The same throws, with stiffness ke = {ke}.",
                answer = function(l)
                    l.notes.ratio = noise_ratio(l.runs.stiff)
                    return l.notes.ratio < 1 and 1 or 2
                end,
            },
            wait = "end",
            after = "First order now has {ratio:.3g} times the variance of zeroth order. Each "
                .. "gradient is exact, but a hard bounce turns a tiny change into a large one. "
                .. "So how far a gradient is followed, its horizon, has to depend on contact.",
        },
        {
            act = function(l)
                l:say("A robot is starting to learn.")
                local short = { steps = l.given.steps or 40000, baselines = "ppo" }
                l:start("ahac.train", short, { as = "robot", pause_at = 1, seconds = 20 })
                l:advance(math.max(l.run.progress.steps // 4, 2))
                l:view("robot")
                l.notes.first_threshold = l.config.threshold
            end,
            say = "AHAC trains a robot this way. It simulates a short window of steps, follows "
                .. "the reward's gradient back through it, and lets a learned critic guess the "
                .. "rest. After {step} windows, the horizon is {horizon:.0f} steps.",
        },
        {
            act = function(l)
                l:view("window")
            end,
            say = "Each bar is the ground's force at one step of the window, in body weights. "
                .. "Where it passes the threshold C, a price builds up for that step: the dual. "
                .. "Where it stays below, the price falls back towards 0.",
        },
        {
            focus = "threshold",
            say = "You decide what counts as hard contact. The threshold is {threshold} body "
                .. "weights. Press h to lower it.",
            allow = { "left", "right", "open", "undo" },
            wait = function(l)
                return l.config.threshold < l.notes.first_threshold
            end,
            assist = function(l)
                l:set("threshold", 0.75 * l.notes.first_threshold)
            end,
            after = "C is {threshold}, so more of the steps count as hard contact. The policy "
                .. "pays the duals, which teaches it to land softly, and the duals also move "
                .. "the horizon.",
        },
        {
            act = function(l)
                l.notes.before = l.run:last("horizon")
                l:view("horizon")
            end,
            say = "The horizon is {before:.0f} steps. As the robot learns to hop, it will hit the "
                .. "ground harder. What will the horizon do?",
            ask = {
                "shrink",
                "stay within a step",
                "grow",
                act = function(l)
                    l:resume()
                end,
                say = "Training goes on. After it, PPO gets as many steps, with no gradients "
                    .. "from the simulator.",
                answer = function(l)
                    local change = l.results.horizon - l.notes.before
                    return change < -1 and 1 or change <= 1 and 2 or 3
                end,
            },
            wait = "end",
            after = "From {before:.0f} to {horizon}. The paper's motive is to stop before hard "
                .. "contact, but its update only lengthens the horizon: it starts short, and grows "
                .. "once the gait has impacts. algo=ahac1 is the variant that cuts at contact.",
        },
        {
            act = function(l)
                l:view("curve")
            end,
            say = "From the same {steps} steps, AHAC earns a return of {return:.0f} and PPO "
                .. "{return_ppo:.0f}; doing nothing earns {return_zero:.0f}. That is one seed, and "
                .. "PPO's steps are cheaper. The paper's gain in final reward needs hours.",
        },
        {
            act = function(l)
                l:view("robot")
            end,
            say = "It covers {distance:.1f} m an episode; the demo trains for longer. For your own "
                .. "MuJoCo robot:\nlathe ahac robot=FILE.xml reward=hopper min_height=0.8 "
                .. "baselines=shac,ppo",
        },
    },
}
