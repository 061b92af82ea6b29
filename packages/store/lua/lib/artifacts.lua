--[[ An artifact is a hash, `artifact:<key>`: its numbered chunks, its `length` once they are all there, and the number of
  `runs` and threads that use it. It is kept while one of those is, and until its time in `artifacts` if a client put it.
]]
local expiries = prefix .. "artifacts"

local function hashOf(key) return prefix .. "artifact:" .. key end

local function pin(key, id)
  local run = id and Runs.get(id)
  if not run or run.purged then return false end
  if redis.call("SADD", Runs.key(id, "artifacts"), key) == 1 then redis.call("HINCRBY", hashOf(key), "runs", 1) end
  return true
end

function Artifacts.keepForRun(key, id)
  if redis.call("EXISTS", hashOf(key)) == 1 then pin(key, id) end
end

local function dropIfUnused(key)
  local isUsed = tonumber(redis.call("HGET", hashOf(key), "runs") or 0) > 0 or redis.call("ZSCORE", expiries, key)
  if not isUsed then redis.call("UNLINK", hashOf(key)) end
end

local function release(set)
  while Chores.spend(1) do
    local key = redis.pcall("SPOP", set)
    if type(key) ~= "string" then return true end
    redis.call("HINCRBY", hashOf(key), "runs", -1)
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
  if redis.call("SADD", filesOf(thread), key) == 1 then redis.call("HINCRBY", hashOf(key), "runs", 1) end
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
  local keys = redis.call("ZRANGE", expiries, 0, now, "BYSCORE", "LIMIT", 0, BATCH_ITEMS)
  for _, key in ipairs(keys) do
    redis.call("ZREM", expiries, key)
    dropIfUnused(key)
  end
  return keys[1] ~= nil
end

--[[ Stores one chunk. They are sent in order.
  Args    key, run (if one is putting it), number, chunk (JSON), length (with the last)
  Reply   whether the artifact is whole
  Resend  safe
]]
function Transitions.putArtifact(args)
  local hash = hashOf(args.key)
  Fleet.stampFormat()
  if not pin(args.key, args.run) then
    -- Long enough for a run that is given the ref to wait in a queue, and then be kept.
    local policy = Fleet.policy()
    local keptMs = policy and policy.limits.runTimeoutMs + policy.retentionMs or 8 * 86400000
    redis.call("ZADD", expiries, "GT", now + keptMs, args.key)
  end
  if redis.call("HEXISTS", hash, "length") == 1 then return true end
  redis.call("HSET", hash, args.number, args.chunk)
  -- A failover may have lost an earlier chunk.
  local isWhole = args.length ~= nil and redis.call("HLEN", hash) - redis.call("HEXISTS", hash, "runs") > args.number
  if isWhole then redis.call("HSET", hash, "length", args.length) end
  return isWhole
end

-- Reply  { length, chunk (if `number` is given) }; nothing if there is no such artifact. A `run` that reads it keeps it.
function Transitions.readArtifact(args)
  local stored = redis.call("HMGET", hashOf(args.key), "length", args.number or "")
  if not stored[1] then return nil end
  pin(args.key, args.run)
  return { length = tonumber(stored[1]), chunk = Json.raw(stored[2] or nil) }
end
