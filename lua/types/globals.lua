---@meta
--- For editors: add this repository's lua/ folder to the language server's `workspace.library`.
--- The library in lua/lathe/ carries the annotations of everything that is not listed in here.

---@type lathe
lathe = require("lathe")

--- In the workbench's console, the run that is open.
---@type lathe.Run?
run = nil
