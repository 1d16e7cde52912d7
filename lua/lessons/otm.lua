--- otm: a graph forms while its gaps are filled; then what earns the gain, and what breaks it.

local REPEATS = 5

--- The graph's strongest edge, as the names of its ends.
---@param l lathe.Teacher
---@return string from
---@return string to
local function strongest_edge(l)
    local graph, best = l.run:view("graph"):data(), nil
    for _, edge in ipairs(graph.edges) do
        best = best and math.abs(best.weight) >= math.abs(edge.weight) and best or edge
    end
    return best.from, best.to
end

--- Scores need a known graph, so these runs are simulated even when the class has data.
---@param l lathe.Teacher
---@param name string
---@param settings lathe.Settings
local function simulate(l, name, settings)
    settings.repeats, settings.seed = REPEATS, l.given.seed
    l:start("otm.compare", settings, { as = name, seconds = 0 })
    l:finish()
    l:view("scores")
end

--- Fewer wrong pairs, the same within one, or more.
---@param wrong number
---@param before number
---@return integer
local function change(wrong, before)
    return wrong < before - 1 and 1 or wrong <= before + 1 and 2 or 3
end

---@type lathe.Lesson
return {
    title = "a causal graph despite gaps",
    task = "otm.learn",
    steps = {
        {
            act = function(l)
                local small = not l.given.data and { nodes = l.given.nodes or 6 } or nil
                l:start("otm.learn", small, { as = "first", pause_at = 1, seconds = 12 })
                l:view("gaps")
            end,
            say = "Which column of a table drives which? This one has {n_rows} rows and {n_vars} "
                .. "columns, and {n_missing} of its cells are missing. To fill the gaps well you "
                .. "need the graph, and to learn the graph you need the gaps filled.",
        },
        {
            act = function(l)
                l:view("graph")
                l:say("OTM does both at once.")
                l:advance(l.run.progress.steps // 4)
            end,
            say = "OTM does both at once. One model fills the gaps, another predicts each column "
                .. "from the rest, and both learn from the same error. A growing penalty drives "
                .. "out cycles. So far there are {n_edges} edges.",
        },
        {
            act = function(l)
                l.notes.from, l.notes.to = strongest_edge(l)
                l:cursor({ from = l.notes.from, to = l.notes.to })
            end,
            say = "The strongest edge is {from} -> {to}. You may know things that the data "
                .. "cannot show. Suppose that this edge cannot be right: press x to forbid it.",
            allow = { "act" },
            wait = function(l)
                return (l.config.forbid_edges or "") ~= ""
            end,
            assist = function(l)
                l:press("x")
            end,
            after = "From the next step on, {from} -> {to} is held at zero.",
        },
        {
            say = "The two columns still move together. What will the finished graph have "
                .. "between {from} and {to}?",
            ask = {
                "no edge",
                "the edge {to} -> {from}",
                act = function(l)
                    l:view("graph")
                    l:resume()
                end,
                say = "Training goes on without that edge.",
                answer = function(l)
                    for _, edge in ipairs(l.run:view("graph"):data().edges) do
                        local back = edge.from == l.notes.to and edge.to == l.notes.from
                        if back and math.abs(edge.weight) > l.config.threshold then
                            return 2
                        end
                    end
                    return 1
                end,
            },
            wait = "end",
            after = "It ends with {n_edges} edges. The model explains what it sees by whatever "
                .. "edges it may use, so a wrong rule bends the graph. ( and ) move the threshold.",
        },
        {
            say = "Is doing both at once worth it? On 5 simulated tables, we count the pairs of "
                .. "columns that are linked wrongly. How does filling with the mean first do?",
            ask = {
                "better than OTM",
                "the same, within 1",
                "worse",
                act = function(l)
                    l:say("Each method is learning five graphs.")
                    simulate(l, "usual", { baselines = "mean_impute,iterative" })
                end,
                answer = function(l)
                    return change(l.results.shd_mean_impute, l.results.shd)
                end,
            },
            after = "Wrong pairs (SHD): {shd:.1f} for OTM, {shd_mean_impute:.1f} after the mean, "
                .. "and {shd_iterative:.1f} after filling by regression. A mean ignores the rest "
                .. "of its row, and so blurs the very links that are sought.",
        },
        {
            say = "The paper's name comes from a transport term, which keeps the filled rows "
                .. "distributed like the predicted ones. How does OTM do without it?",
            ask = {
                "better",
                "the same, within 1",
                "worse",
                act = function(l)
                    l:say("The same five tables, with eta=0.")
                    simulate(l, "plain", { baselines = "none", eta = 0 })
                end,
                answer = function(l)
                    return change(l.results.shd, l.runs.usual.results.shd)
                end,
            },
            after = "{plain.shd:.1f} wrong pairs without it, and {usual.shd:.1f} with it. In "
                .. "Lathe's measurements the gain comes from training the two models together, "
                .. "and hardly from that term.",
        },
        {
            say = "A change of units changes no cause. So rescale every column to variance 1. "
                .. "How does OTM do now?",
            ask = {
                "better",
                "the same, within 1",
                "worse",
                act = function(l)
                    l:say("The same five tables, standardised.")
                    simulate(l, "rescaled", { baselines = "none", standardize = true })
                end,
                answer = function(l)
                    return change(l.results.shd, l.runs.usual.results.shd)
                end,
            },
            after = "{rescaled.shd:.1f} wrong pairs against {usual.shd:.1f}; a graph with no "
                .. "edges has {shd_empty:.1f}. Such learners lean on effects varying more than "
                .. "their causes, which real units need not give.",
        },
        {
            act = function(l)
                l:show("first")
                l:view("graph")
            end,
            say = "So read directions as hypotheses. Forbid what cannot be right, and resample "
                .. "to see which edges are stable. For your own table:\n"
                .. "lathe otm.learn data=FILE standardize=true bootstrap=50",
        },
    },
}
