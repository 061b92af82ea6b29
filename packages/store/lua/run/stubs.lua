--[[ What Redis keeps of a run that has moved to storage: its record, as one field of the hash `stubs`.
  Names would be half of it, so the known ones are stored as negative numbers. Others are kept as they are.
]]
local Stubs = {}

-- A name's place in this list is stored: add only at the end.
local NAMES = {
  "id", "tenant", "threadName", "startedAt", "endedAt", "stopReason", "idempotencyKey", "request", "agents", "seq", "version",
  "successor", "firstRun", "moved", "draft", "outline", "role", "deadline", "lastAgent", "node",
  "index", "closed", "revision", "limit", "spent", "estimated", "held", "carved", "overrun", "tokens", "usd", "toolCalls",
  "sum", "seal", "slot", "tallied",
}

local long, short = {}, {}
for position, name in ipairs(NAMES) do long[-position], short[name] = name, -position end

local function renamed(value, names)
  if type(value) ~= "table" then return value end
  local copy = {}
  for name, item in pairs(value) do copy[names[name] or name] = renamed(item, names) end
  return copy
end

function Stubs.pack(run) return cmsgpack.pack(renamed(run, short)) end

function Stubs.unpack(packed) return renamed(cmsgpack.unpack(packed), long) end

return Stubs
