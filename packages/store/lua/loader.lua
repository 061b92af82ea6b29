--[[ Redis keeps nothing between scripts, so each would pay to define every function of the program. Instead a file is
  run when something of it is first used. The linker turns `require("a/b")` into `modules["a/b"]`, and supplies:
  define(path, module)  runs that file, which fills `module`
  definerOf(name)       the path of the file that defines an entry such as `Kinds.call`, if any does
]]
-- luacheck: ignore 211/registry 221/define 221/definerOf
local define, definerOf
local unloaded = {}

local function loaded(module)
  local path = unloaded[module]
  unloaded[module] = nil
  if path then define(path, setmetatable(module, nil)) end
  return module
end

local ON_FIRST_USE = {
  __index = function(module, field) return loaded(module)[field] end,
  __newindex = function(module, field, value) loaded(module)[field] = value end,
}

local modules = setmetatable({}, {
  __index = function(known, path)
    local module = setmetatable({}, ON_FIRST_USE)
    known[path], unloaded[module] = module, path
    return module
  end,
})

-- Makes `entries` a table that other files fill, each with a line that starts `<name>.<entry> =` or `function <name>.<entry>(`.
local function registry(name, entries)
  return setmetatable(entries, {
    __index = function(_, entry)
      local path = definerOf(name .. "." .. tostring(entry))
      return path and loaded(modules[path]) and rawget(entries, entry)
    end,
  })
end
