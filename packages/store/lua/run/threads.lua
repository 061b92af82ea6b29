--[[ A thread is a list of messages, `thread:<hash>`, and a line of the runs that have yet to end, of which only the first
  is at work. A run sees the `history` messages that were there when its turn came, so all its replays see the same.
  The list only grows: a run that starts `after` a message adds a cut, which readers follow back (see threads.ts).
]]
local Json = require("kernel/json")
local Records = require("kernel/records")
local Faults = require("run/faults")
local Runs = require("run/runs")
local Tenants = require("run/tenants")

local Threads = {}

function Threads.key(thread) return prefix .. "thread:" .. thread end
-- Its runs that were started for later, and are not in its line yet.
function Threads.delayedKey(thread) return Threads.key(thread) .. ":delayed" end
function Threads.lineKey(thread) return Threads.key(thread) .. ":runs" end

function Threads.isAwaited(thread) return redis.call("EXISTS", Threads.delayedKey(thread)) == 1 end

-- The same test as in placement.ts.
function Threads.exists(thread)
  return redis.call("EXISTS", Threads.key(thread), Threads.lineKey(thread), Threads.delayedKey(thread)) > 0
end

--[[ Brings the run's thread up to date in its tenant's list of them. That is by when each expires, and expires with the last.
  It is also called as a run leaves Redis, since format 1 listed none.
]]
function Threads.claim(run)
  if not (run.tenant and run.thread) then return end
  local index, leftMs = Tenants.key(run.tenant, "threads"), redis.call("PTTL", Threads.key(run.thread))
  local expiresAt = not Threads.exists(run.thread) and 0 or leftMs < 0 and "+inf" or string.format("%d", realNow + leftMs + 1)
  redis.call("ZADD", index, expiresAt, run.thread)
  for _, thread in ipairs(redis.call("ZRANGE", index, 0, realNow, "BYSCORE", "LIMIT", 0, 10)) do redis.call("ZREM", index, thread) end
  local lastAt = redis.call("ZRANGE", index, -1, -1, "WITHSCORES")[2]
  if lastAt == "inf" then return redis.call("PERSIST", index) end
  return lastAt and redis.call("PEXPIRE", index, string.format("%d", lastAt - realNow))
end

-- The id of the run whose turn it is.
function Threads.liveRun(thread)
  while true do
    local id = redis.call("ZRANGE", Threads.lineKey(thread), 0, 0)[1]
    if not id or Runs.get(id) then return id end
    redis.call("ZREM", Threads.lineKey(thread), id)
    Faults.dangling(id)
  end
end

function Threads.add(agent, message)
  local run = Runs.get(agent.run)
  local head = { runId = run.id, id = run.messageId }
  redis.call("RPUSH", Threads.key(run.thread), Json.encode(head):sub(1, -2) .. "," .. message:sub(2))
  if not run.messageId then return end
  run.messageId = nil
  Records.save(run)
end

function Threads.cut(run)
  redis.call("RPUSH", Threads.key(run.thread), string.format('{"cut":%d}', run.cut))
end

return Threads
