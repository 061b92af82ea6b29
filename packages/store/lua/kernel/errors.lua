-- Catches what a piece of work throws, and says where in the source that was.
local Errors = {}

-- Scripts have no debug library, but `error` puts the place of any level of the stack before its message.
local function thrownAt()
  for level = 4, 8 do
    local line = string.match(select(2, pcall(error, "", level)), ":(%d+): $")
    if line then return " (at " .. sourceOf(tonumber(line)) .. ")" end
  end
  return ""
end

local function describe(problem)
  local message = tostring(type(problem) == "table" and problem.err or problem)
  if string.find(message, "%(at %S+%.lua:%d+%)$") then return message end
  return string.gsub(message, "^%S+:%d+: ", "") .. thrownAt()
end

-- As `pcall`, for work with one result. An error is text that ends with its file and line.
function Errors.try(work, ...)
  local count, args = select("#", ...), { ... }
  return xpcall(function() return work(unpack(args, 1, count)) end, describe)
end

return Errors
