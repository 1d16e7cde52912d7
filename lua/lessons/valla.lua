--- valla: error bars around a finished network, from a few points that stand in for its data.

local MAP_STEPS = 1500

--- The step at which the network has been trained, and VaLLA begins.
---@param l lathe.Teacher
---@return integer
local function trained_at(l)
    return l.given.weights and 0 or math.floor(tonumber(l.given.map_steps) or MAP_STEPS)
end

--- Words about the band suit the built-in curve alone: other data may be drawn as a map or as bars.
---@param curve string
---@param other string
---@return fun(l: lathe.Teacher): string
local function by_data(curve, other)
    return function(l)
        return l:text(l.given.data and other or curve)
    end
end

--- The network's variance in the run on screen beside the first run's: 1 less, 2 alike, 3 more.
---@param l lathe.Teacher
---@return integer
local function change_in_doubt(l)
    l.notes.times = l.results.f_var / l.runs.first.results.f_var
    return l.notes.times < 0.9 and 1 or l.notes.times <= 1.1 and 2 or 3
end

---@type lathe.Lesson
return {
    title = "error bars for a finished network",
    task = { "valla.fit", "valla.compare" },
    -- The demo's settings, which a class's own data would otherwise switch off.
    settings = {
        inducing = 20,
        steps = 3500,
        map_steps = MAP_STEPS,
        alpha = 0,
        tune = false,
        val_fraction = 0,
        start = "bunched",
        overlay = "none",
    },
    steps = {
        {
            act = function(l)
                l:say("An ordinary network is being trained.")
                local almost = math.max(trained_at(l) - 1, 0)
                l:start("valla.fit", nil, { as = "first", pause_at = almost, seconds = 15 })
                l:zoom("uncertainty")
            end,
            say = by_data(
                "A network has learned these points. It answers as firmly in the gap, where it saw "
                    .. "nothing, as on the data. Many other weights would fit as well and disagree "
                    .. "there: that disagreement is the error bar that we want.",
                "A network has learned your rows. It answers as firmly far from them as among "
                    .. "them. Many other weights would fit as well and disagree elsewhere: that "
                    .. "disagreement is the error bar that we want."
            ),
        },
        {
            act = function(l)
                l:advance(trained_at(l) + 100)
            end,
            say = "Working that out exactly (a Laplace approximation) takes a matrix of all "
                .. "weights by all weights. VaLLA lets {inducing} 'inducing points' stand in for "
                .. "the data. They start in a bunch, so there is doubt almost everywhere.",
        },
        {
            say = "Now VaLLA trains: it moves the points, and learns how much doubt each removes. "
                .. "What happens to the network's own predictions meanwhile?",
            ask = {
                "they move towards the data",
                "they stay exactly as they are",
                say = "The points spread out to the data, and the doubt shrinks around them.",
                answer = function(l)
                    return l.results.mean_shift == 0 and 2 or 1
                end,
            },
            wait = "end",
            after = by_data(
                "The largest shift is {mean_shift}. That is the paper's idea: keep the network as "
                    .. "the mean, and learn only the doubt around it. The band is now narrow on "
                    .. "the data, and wide in the gap and beyond the ends.",
                "The largest shift is {mean_shift}. That is the paper's idea: keep the network as "
                    .. "the mean, and learn only the doubt around it."
            ),
        },
        {
            act = function(l)
                l:start("valla.compare", { methods = "map,lla,diag,last,valla" }, { seconds = 0 })
                l:say("The exact answer and two shortcuts are being worked out beside VaLLA.")
                l:finish()
                l:zoom("uncertainty")
            end,
            say = "This network is small enough for the exact answer, called lla. Is VaLLA close "
                .. "to it? Press ) until the overlay is lla.",
            allow = { "nudge_up", "nudge_down" },
            wait = function(l)
                return l.config.overlay == "lla"
            end,
            assist = function(l)
                l:set({ overlay = "lla" })
            end,
            after = function(l)
                local far = l.results.f_var_valla > 2 * l.results.f_var_lla
                return l:text(
                    "Variance on test rows: exact {f_var_lla:.2g}, VaLLA {f_var_valla:.2g}"
                        .. (far and " (too few points or steps). " or ". ")
                        .. "Go on with ) to two shortcuts: diag treats each weight alone "
                        .. "({f_var_diag:.2g}), and last doubts only the last layer "
                        .. "({f_var_last:.2g})."
                )
            end,
        },
        {
            say = "A step of VaLLA costs more with more points, but not with more rows. Suppose "
                .. "that we take 4 points in place of {inducing}. The error bars get:",
            ask = {
                "narrower",
                "no different",
                "wider",
                act = function(l)
                    l:start("valla.fit", { inducing = 4 })
                    l:zoom("uncertainty")
                end,
                say = "The same network is trained again, and then gets four points.",
                answer = change_in_doubt,
            },
            wait = "end",
            after = "The variance on test rows is {times:.3g} times what it was. A point can only "
                .. "take doubt away, so too few of them tend to err on the side of caution.",
        },
        {
            act = function(l)
                l.notes.prior = l.config.prior_std
                l.notes.lower = l.notes.prior / 5
                l:start("valla.fit", nil, { pause_at = trained_at(l) + 100 })
                l:view("uncertainty")
            end,
            focus = "prior_std",
            say = "Back to {inducing} points. Far from data, the doubt comes from an assumption: "
                .. "prior_std, how far a weight might be off. Lower it: press Enter, type "
                .. "{lower:.3g}, and press Enter again.",
            allow = { "left", "right", "open" },
            wait = function(l)
                return l.config.prior_std < l.notes.prior
            end,
            assist = function(l)
                l:set({ prior_std = l.notes.lower })
            end,
            after = function(l)
                l.notes.chosen = l.config.prior_std
                return l:text("prior_std is now {chosen:.3g}. It counts once the run goes on.")
            end,
        },
        {
            act = function(l)
                l:zoom("uncertainty")
            end,
            say = "VaLLA goes on with your prior_std of {chosen:.3g}.",
            wait = "end",
            after = by_data(
                "Same network, same data, and less doubt in the gap. No test row lies there to say "
                    .. "which is right: away from data, an error bar is only as good as its prior.",
                "Same network, same data, and a variance of {f_var:.2g} in place of "
                    .. "{first.f_var:.2g}. Away from data, an error bar is only as good as its "
                    .. "prior."
            ),
        },
        {
            act = function(l)
                l:show("first")
                l:view("calibration")
                l:action("zoom_pane")
            end,
            say = function(l)
                local gain = l.results.nll_map - l.results.nll
                local size = gain > 0.2 and "A clear" or gain > 0 and "A small" or "No"
                return l:text(
                    "Did it help? NLL is the surprise at the test rows, and lower is better: "
                        .. "{nll:.2f} with our first error bars, {nll_map:.2f} without (map). "
                        .. size
                        .. " gain. Test rows lie near the data, where there is least to doubt."
                )
            end,
        },
        {
            say = "For your own network, save its state_dict as safetensors and list its layers. "
                .. "Read nll beside nll_map; valla.predict then serves new rows.\n"
                .. "lathe valla.fit data=FILE weights=FILE arch=linear:30,tanh,linear:1",
        },
    },
}
