--[[ The questions to people that have been closed, for as long as their runs are kept. A question's place is `<time>.<id>`.
  `decided`, `tenant:<hash>:decided`  the places, which sort by time
  `decidedByRun`                      each `<id> <time>`, so that those of a run can be found after it has moved to storage
]]
local Batch = require("kernel/batch")
local Tenants = require("run/tenants")

local Decided = {}

local byRun = prefix .. "decidedByRun"

function Decided.key(tenant)
  return tenant and Tenants.key(tenant, "decided") or prefix .. "decided"
end

function Decided.add(run, id)
  local time = string.format("%015d", now)
  redis.call("ZADD", byRun, 0, id .. " " .. time)
  redis.call("ZADD", Decided.key(), 0, time .. "." .. id)
  if run.tenant then redis.call("ZADD", Decided.key(run.tenant), 0, time .. "." .. id) end
end

-- Does one batch. True once the run has none left.
function Decided.forget(run)
  while true do
    local entry = redis.call("ZRANGE", byRun, "(" .. run.id .. ".", "(" .. run.id .. ".~", "BYLEX", "LIMIT", 0, 1)[1]
    if not entry then return true end
    if not Batch.spend(1) then return false end
    local id, time = string.match(entry, "^(%S+) (%d+)$")
    redis.call("ZREM", Decided.key(), time .. "." .. id)
    if run.tenant then redis.call("ZREM", Decided.key(run.tenant), time .. "." .. id) end
    redis.call("ZREM", byRun, entry)
  end
end

return Decided
