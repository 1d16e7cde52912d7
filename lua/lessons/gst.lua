--- gst: transport on a tree is a sum; what the tree costs, what Phi changes, and what is gained.

--- Which of three choices a value falls in, between two bounds.
---@param value number
---@param low number
---@param high number
---@return integer
local function band(value, low, high)
    return value < low and 1 or value <= high and 2 or 3
end

--- A view of the calculator's present answer.
---@param l lathe.Teacher
---@param name string
---@return table
local function view_of(l, name)
    local settings = {}
    for _, param in ipairs(lathe.describe("gst.distance").params) do
        settings[param.name] = l.given[param.name]
    end
    settings.phi, settings.root = l.config.phi, l.config.root
    return lathe.calculate("gst.distance", settings):view(name):data()
end

--- The share of the sum that the edge with the largest gap h holds.
---@param l lathe.Teacher
---@return number
local function share_of_widest(l)
    local widest = { "", 0, 0, 0 }
    for _, row in ipairs(view_of(l, "edges").cells) do -- edge, w, h, share
        widest = row[3] > widest[3] and row or widest
    end
    return widest[4]
end

---@type lathe.Lesson
return {
    title = "transport without the search",
    task = { "gst.distance", "gst.pairwise", "gst.classify" },
    steps = {
        {
            act = function(l)
                l:open("gst.distance", { phi = "linear" })
                l:view("tree")
                l.notes.piles = (l.given.graph or l.given.data) and "Two of your measures"
                    or "Two digits, as ink on a grid,"
            end,
            say = "{piles} are piles of mass on a graph. Optimal transport searches for the "
                .. "cheapest way to move one onto the other. GST keeps only the shortest paths "
                .. "from a root: a tree, of which this is a part.",
        },
        {
            act = function(l)
                l:view("edges")
            end,
            say = "A tree leaves no choice: over each edge, of length w, must go the surplus h "
                .. "below it. The sum of w h is {distance:.3g}. What does the best plan on the "
                .. "graph cost?",
            ask = {
                "less",
                "the same",
                "more",
                act = function(l)
                    l:set({ baselines = "ot" })
                end,
                answer = function(l)
                    return band(l.results.ot_distance / l.results.distance, 0.999, 1.001)
                end,
            },
            after = "Exact transport costs {ot_distance:.3g}, against {distance:.3g}. A tree has "
                .. "no short cuts, so it never costs less. It is another distance, and no "
                .. "estimate of that one.",
        },
        {
            act = function(l)
                l:set({ baselines = "none" })
                l.notes.before, l.notes.old_root = l.results.distance, l.config.root or false
                l:view("tree")
                l:cursor({ node = #view_of(l, "tree").nodes })
            end,
            say = "Another root gives another tree. Pick a node with the arrows, and press x to "
                .. "make it the root.",
            allow = { "up", "down", "left", "right", "act" },
            wait = function(l)
                return (l.config.root or false) ~= l.notes.old_root
            end,
            assist = function(l)
                l:press("x")
            end,
            after = "From {root} the distance is {distance:.3g}, and it was {before:.3g}. So keep "
                .. "one root for all your pairs, or average over several with roots=10.",
        },
        {
            act = function(l)
                l:view("edges")
                l.notes.linear_share = share_of_widest(l)
            end,
            focus = "phi",
            say = "The paper's idea is to put each h through a convex function Phi. The largest "
                .. "h now has {linear_share:.1%} of the sum. What will it have with Phi = "
                .. "e^t - t - 1?",
            ask = {
                "less",
                "the same",
                "more",
                act = function(l)
                    l:set({ phi = "exp1" })
                end,
                answer = function(l)
                    l.notes.share = share_of_widest(l)
                    return band(l.notes.share / l.notes.linear_share, 0.99, 1.01)
                end,
            },
            after = "From {linear_share:.1%} to {share:.1%}. The steeper Phi is, the more one "
                .. "large difference counts beside many small ones.",
        },
        {
            act = function(l)
                l:view("objective")
            end,
            say = "The distance, {distance:.3g}, is the lowest value of this curve: a search over "
                .. "one number k. Its rival with the same Phi, Orlicz-Wasserstein, solves a whole "
                .. "transport problem at each try.",
        },
        {
            say = "Now all pairs, and a race on some of them. How many times faster than "
                .. "Orlicz-Wasserstein is GST?",
            ask = {
                "under ten",
                "tens",
                "over a hundred",
                act = function(l)
                    l:start("gst.pairwise", { baselines = "ow" }, { seconds = 4 })
                    l:view("matrix")
                end,
                say = "Each tile is one pair's distance.",
                answer = function(l)
                    return band(l.results.speedup_vs_ow, 10, 100)
                end,
            },
            wait = "end",
            after = "{speedup_vs_ow:.0f} times on this machine, and {speedup_vs_ot:.1f} times "
                .. "against plain transport. All {n_pairs} pairs took {us_per_pair:.1f} "
                .. "microseconds each.",
        },
        {
            act = function(l)
                l.notes.unlabelled = l.given.graph ~= nil and l.given.labels == nil
                l.notes.items = l.notes.unlabelled and "digits (yours have no labels)" or "items"
            end,
            say = "The paper also finds that a steep Phi classifies better. We label held-out "
                .. "{items} by their distances. How does it do beside the plain sum?",
            ask = {
                "worse",
                "within 2 points",
                "better",
                act = function(l)
                    local digits = { graph = "", measures = "", root = "", data = "digits" }
                    l:start("gst.classify", l.notes.unlabelled and digits or nil, { seconds = 4 })
                    l:view("accuracy")
                end,
                say = "A classifier is being trained on each of the two distances.",
                answer = function(l)
                    return band(l.results.accuracy - l.results.accuracy_st, -0.02, 0.02)
                end,
            },
            wait = "end",
            after = "{accuracy:.1%} against {accuracy_st:.1%}, and splits differ by about "
                .. "{accuracy_sd:.1%}. The paper's graphs have thousands of nodes, and this one "
                .. "has {n_nodes}. Count on the speed, and test the accuracy.",
        },
        {
            say = "Bring a graph (u,v,weight) with measures (id,node,mass), or documents:\n"
                .. "lathe gst.pairwise graph=roads.csv measures=trips.csv\n"
                .. "lathe gst.classify data=abstracts.csv vectors=glove.txt",
        },
    },
}
