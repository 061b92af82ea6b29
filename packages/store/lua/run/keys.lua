--[[ Idempotency keys. The hash `idempotency` has each key's run. With shards, a run on a thread has to live with that
  thread, so its key is first reserved on the key's own shard, as `<run> <request>`.
  `reservations`  each `<key> <run>`, by when a supervisor is to see whether that run still stands
  `void:<run>`    on the run's shard: no run may be started under that id, as its reservation is to be given up
  `aliases`       the ids of starts that made no run of their own, each with the run that stands for it
]]
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Runs = require("run/runs")

local Keys = {}

Keys.hash, Keys.reservations = prefix .. "idempotency", prefix .. "reservations"
local aliases = prefix .. "aliases"

-- A start that read a reservation before it was given up arrives long before this.
local VOID_MS, LEAST_CHECK_MS = 3600000, 60000

local function voidKey(id) return prefix .. "void:" .. id end

-- Returns the key's run, the request that it stands for, and whether it is a reservation.
function Keys.find(key)
  local stored = redis.call("HGET", Keys.hash, key) or ""
  local id, request = string.match(stored, "^(%x+) (%x+)$")
  if id then return id, request, true end
  -- A run that was deleted by hand takes its key with it, as one that retention deletes does.
  local run = stored ~= "" and Runs.get(stored)
  if run then return stored, run.request, false end
  if stored ~= "" then redis.call("HDEL", Keys.hash, key) end
end

-- While a fleet moves to sealing, a request has two hashes.
function Keys.isFor(args, request)
  return request == args.request or request == args.alias
end

function Keys.checkLater(key, id)
  local policy = Fleet.policy()
  redis.call("ZADD", Keys.reservations, now + math.max(policy and policy.retentionMs or 0, LEAST_CHECK_MS), key .. " " .. id)
end

function Keys.reserve(key, id, request)
  redis.call("HSET", Keys.hash, key, id .. " " .. request)
  Keys.checkLater(key, id)
end

-- Has a resend of the start `args`, and any start with its key, give `run`.
function Keys.alias(args, run)
  redis.call("HSET", aliases, args.id, run.id)
  redis.call("SADD", Runs.key(run.id, "aliases"), args.id)
  if args.idempotencyKey then Keys.reserve(args.idempotencyKey, args.id, args.request) end
end

-- The id of the run that the start `id` made or was given, if that is kept.
function Keys.standsFor(id)
  local run = Runs.get(id) or Runs.get(redis.call("HGET", aliases, id) or id)
  return run and not run.purged and run.id or nil
end

-- True once the run has none left.
function Keys.dropAliases(run)
  while Batch.spend(1) do
    local id = redis.pcall("SPOP", Runs.key(run.id, "aliases"))
    if type(id) ~= "string" then return true end
    redis.call("HDEL", aliases, id)
  end
end

function Keys.isVoid(id)
  return redis.call("EXISTS", voidKey(id)) == 1
end

function Keys.void(id)
  redis.call("SET", voidKey(id), "", "PX", VOID_MS)
end

-- For a run that is being deleted. The id of one whose key is reserved stays void until someone has come to ask.
function Keys.forget(run)
  if run.idempotencyKey then redis.call("HDEL", Keys.hash, run.idempotencyKey) end
  if run.isReserved then redis.call("SET", voidKey(run.id), "") end
  run.idempotencyKey, run.isReserved = nil, nil
end

return Keys
