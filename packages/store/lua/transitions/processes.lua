--[[ What each long-running process says of itself, on shard 0. It is only for people: nothing is decided by it.
  processes       their ids, by when each last reported
  processReports  each one's last report, as JSON that no script reads
]]
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")

local index, reports = prefix .. "processes", prefix .. "processReports"

-- One that died is listed for this long, so that an operator can see what it was.
local KEPT_MS = 300000

local function remove(id)
  redis.call("ZREM", index, id)
  redis.call("HDEL", reports, id)
end

--[[ Args    id, report (JSON; without one, the process is leaving)
  Resend  safe
]]
function Transitions.reportProcess(args)
  for _, id in ipairs(redis.call("ZRANGE", index, 0, realNow - KEPT_MS, "BYSCORE", "LIMIT", 0, Batch.ITEMS)) do remove(id) end
  if not args.report then
    remove(args.id)
    return {}
  end
  redis.call("ZADD", index, realNow, args.id)
  redis.call("HSET", reports, args.id, args.report)
  for _, key in ipairs({ index, reports }) do redis.call("PEXPIRE", key, KEPT_MS) end
  return {}
end

-- Reply  { now, processes }, each { id, seenAt, report }
function Transitions.listProcesses()
  local seen, found = redis.call("ZRANGE", index, realNow - KEPT_MS, "+inf", "BYSCORE", "WITHSCORES"), {}
  for position = 1, #seen, 2 do
    local report = redis.call("HGET", reports, seen[position])
    if report then found[#found + 1] = { id = seen[position], seenAt = tonumber(seen[position + 1]), report = Json.raw(report) } end
  end
  Batch.count(#found)
  return { now = realNow, processes = Json.list(found) }
end
