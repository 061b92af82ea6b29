--[[ An artifact is a hash, `artifact:<key>`: its numbered chunks, its `length` once they are all there, and the number of
  `runs` and threads that use it. It is kept while one of those is, and until its time in `artifacts` if a client put it.
]]
local Batch = require("kernel/batch")
local Runs = require("run/runs")

local Artifacts = {}

local expiries = prefix .. "artifacts"

function Artifacts.key(key) return prefix .. "artifact:" .. key end

function Artifacts.pin(key, id)
  local run = id and Runs.get(id)
  if not run or run.purged then return false end
  if redis.call("SADD", Runs.key(id, "artifacts"), key) == 1 then redis.call("HINCRBY", Artifacts.key(key), "runs", 1) end
  return true
end

function Artifacts.keepUntil(key, at)
  redis.call("ZADD", expiries, "GT", at, key)
end

function Artifacts.keepForRun(key, id)
  if redis.call("EXISTS", Artifacts.key(key)) == 1 then Artifacts.pin(key, id) end
end

local function dropIfUnused(key)
  local isUsed = tonumber(redis.call("HGET", Artifacts.key(key), "runs") or 0) > 0 or redis.call("ZSCORE", expiries, key)
  if not isUsed then redis.call("UNLINK", Artifacts.key(key)) end
end

local function release(set)
  while Batch.spend(1) do
    local key = redis.pcall("SPOP", set)
    if type(key) ~= "string" then return true end
    redis.call("HINCRBY", Artifacts.key(key), "runs", -1)
    dropIfUnused(key)
  end
end

-- True once the run has let go of them all.
function Artifacts.release(run)
  return release(Runs.key(run.id, "artifacts"))
end

-- A thread keeps its files as a run does. Its messages expire by themselves, so `idleThreads` says when to let go.
local idleThreads = prefix .. "idleThreads"

local function filesOf(thread) return prefix .. "thread:" .. thread .. ":files" end

function Artifacts.keepFor(thread, key)
  if redis.call("SADD", filesOf(thread), key) == 1 then redis.call("HINCRBY", Artifacts.key(key), "runs", 1) end
end

-- `at` is by Redis's own clock, as the messages' expiry is; nil while the thread is in use.
function Artifacts.setThreadExpiry(thread, at)
  if redis.call("EXISTS", filesOf(thread)) == 0 then return end
  if at then redis.call("ZADD", idleThreads, at, thread) else redis.call("ZREM", idleThreads, thread) end
end

-- Does one batch. True if there may be more.
function Artifacts.expire()
  local thread = redis.call("ZRANGE", idleThreads, 0, realNow, "BYSCORE", "LIMIT", 0, 1)[1]
  if thread then
    if release(filesOf(thread)) then redis.call("ZREM", idleThreads, thread) end
    return true
  end
  local keys = redis.call("ZRANGE", expiries, 0, now, "BYSCORE", "LIMIT", 0, Batch.ITEMS)
  for _, key in ipairs(keys) do
    redis.call("ZREM", expiries, key)
    dropIfUnused(key)
  end
  return keys[1] ~= nil
end

return Artifacts
