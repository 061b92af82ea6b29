--[[ An artifact is a hash, `artifact:<key>`: its numbered chunks, its `length` once they are all there, and the number of
  `runs` and threads that use it. It is kept while one of those is, and until its time in `artifacts` if a client put it.
  `tenant` is its owner, if it has one. Once it has moved to storage, `draft` says where, `sum` is its hash, and it has no chunks.
]]
local Batch = require("kernel/batch")
local Storage = require("kernel/storage")
local Runs = require("run/runs")
local Tenants = require("run/tenants")

local Artifacts = {}

local expiries = prefix .. "artifacts"

function Artifacts.key(key) return prefix .. "artifact:" .. key end

-- Lists it among its tenant's. That is also done as a run or a thread lets go of it, since format 1 listed none.
function Artifacts.claim(key, tenant)
  if tenant and redis.call("HSETNX", Artifacts.key(key), "tenant", tenant) == 1 then redis.call("SADD", Tenants.key(tenant, "artifacts"), key) end
end

function Artifacts.draftOf(key)
  return tonumber(redis.call("HGET", Artifacts.key(key), "draft") or nil)
end

function Artifacts.isMovable(key)
  return redis.call("HEXISTS", Artifacts.key(key), "length") == 1 and not Artifacts.draftOf(key)
end

-- It is written anew, as Redis would keep the layout of a large hash.
function Artifacts.finishMove(key, draft, sum)
  local hash, kept, earlier = Artifacts.key(key), {}, Artifacts.draftOf(key)
  if earlier then Storage.release("artifacts/" .. key, earlier) end
  for _, field in ipairs(redis.call("HKEYS", hash)) do
    if not string.find(field, "^%d+$") then kept[field] = redis.call("HGET", hash, field) end
  end
  kept.draft, kept.sum = string.format("%d", draft), sum
  redis.call("UNLINK", hash)
  for field, value in pairs(kept) do redis.call("HSET", hash, field, value) end
  Storage.keep("artifacts/" .. key, draft)
end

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

function Artifacts.drop(key)
  local tenant = redis.call("HGET", Artifacts.key(key), "tenant")
  if tenant then redis.call("SREM", Tenants.key(tenant, "artifacts"), key) end
  Storage.forget("artifacts/" .. key, Artifacts.draftOf(key))
  redis.call("ZREM", expiries, key)
  redis.call("UNLINK", Artifacts.key(key))
end

local function dropIfUnused(key)
  local isUsed = tonumber(redis.call("HGET", Artifacts.key(key), "runs") or 0) > 0 or redis.call("ZSCORE", expiries, key)
  if not isUsed then Artifacts.drop(key) end
end

local function release(set, tenant)
  while Batch.spend(1) do
    local key = redis.pcall("SPOP", set)
    if type(key) ~= "string" then return true end
    redis.call("HINCRBY", Artifacts.key(key), "runs", -1)
    Artifacts.claim(key, tenant)
    dropIfUnused(key)
  end
end

-- True once the run has let go of them all.
function Artifacts.release(run)
  return release(Runs.key(run.id, "artifacts"), run.tenant)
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

-- True once the thread has let go of them all.
function Artifacts.releaseThread(thread, tenant)
  return release(filesOf(thread), tenant) and redis.call("ZREM", idleThreads, thread)
end

-- Does one batch. True if there may be more.
function Artifacts.expire()
  local thread = redis.call("ZRANGE", idleThreads, 0, realNow, "BYSCORE", "LIMIT", 0, 1)[1]
  if thread then
    Artifacts.releaseThread(thread)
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
