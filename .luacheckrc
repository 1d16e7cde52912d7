std = "lua54"
max_line_length = 100
read_globals = { "lathe" }

-- The library replaces standard functions where a terminal, a load or a seed requires it.
files["lua/lathe"] = { ignore = { "121", "122" } }
-- An annotation cannot be broken over lines.
files["lua/examples/init.lua"] = { ignore = { "122" } }
files["lua/types"] = { globals = { "lathe", "run" }, max_line_length = false }
