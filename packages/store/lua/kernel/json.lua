-- JSON out. cjson would round integers to 14 digits, and cannot splice in text that is JSON already.
local Json = {}

function Json.raw(text)
  return text and { ["$raw"] = text }
end

-- An empty table is otherwise written as an object.
function Json.list(items)
  return items[1] == nil and Json.raw("[]") or items
end

-- The same few names and values fill most of what a script writes.
local firstNames, laterNames, scalars, parts = {}, {}, {}, {}

local function remember(known, from, text)
  known[from] = text
  return text
end

-- Adds a table to `parts`, which has `count` already, and returns the new count.
local function write(value, count)
  local isList, names = value[1] ~= nil, firstNames
  for name, item in (isList and ipairs or pairs)(value) do
    local opening = names == laterNames and "," or isList and "[" or "{"
    parts[count + 1] = isList and opening or names[name] or remember(names, name, opening .. '"' .. name .. '":')
    names = laterNames
    local text = scalars[item]
    if not text then
      local kind = type(item)
      text = kind == "table" and item["$raw"]
        or kind ~= "table" and remember(scalars, item, kind == "number" and string.format("%d", item) or cjson.encode(item))
    end
    if text then parts[count + 2], count = text, count + 2 else count = write(item, count + 1) end
  end
  parts[count + 1] = names == firstNames and "{}" or isList and "]" or "}"
  return count + 1
end

function Json.encode(value)
  return value["$raw"] or table.concat(parts, "", 1, write(value, 0))
end

return Json
