-- A learner for otm:  lathe run otm.learn learner=otm_learner.lua
--
-- It orders the columns by variance, and regresses each on the earlier ones with a lasso. This is
-- "sortnregress" (Reisach, Seiler and Weichwald, 2021). Where it does as well as DAGMA, the
-- directions rest on the columns' units.
local PENALTY, SWEEPS = 0.05, 200

---@param rows number[][]
---@return number[][]
local function covariance(rows)
    local x = lathe.tensor(rows, "f64")
    x = x - x:mean(0)
    return (x:transpose():matmul(x) / #rows):table()
end

---@param X number[][] the completed table, row by row
---@return number[][] weights where [i][j] is the edge i -> j
return function(X)
    local C, W = covariance(X), {}
    for i = 1, #C do
        W[i] = {}
        for j = 1, #C do
            W[i][j] = 0
        end
    end
    for _ = 1, SWEEPS do
        for j = 1, #C do
            for i = 1, #C do
                if C[i][i] > 0 and C[i][i] < C[j][j] then
                    local pull = C[i][j] + C[i][i] * W[i][j]
                    for k = 1, #C do
                        pull = pull - C[i][k] * W[k][j]
                    end
                    W[i][j] = (math.max(pull - PENALTY, 0) + math.min(pull + PENALTY, 0)) / C[i][i]
                end
            end
        end
    end
    return W
end
