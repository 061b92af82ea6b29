--[[ Erasing a tenant from one shard (see src/erasure). `erasing` has each tenant for which that has begun and not finished,
  by when a supervisor is to take it over. None of them may start a run.
]]
local Accounts = require("budget/accounts")
local Breakers = require("calls/breakers")
local Deletion = require("fleet/deletion")
local Schedules = require("fleet/schedules")
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Spaces = require("memory/spaces")
local Artifacts = require("run/artifacts")
local Runs = require("run/runs")
local Tenants = require("run/tenants")
local ThreadList = require("run/thread-list")
local Threads = require("run/threads")
local Slices = require("shards/slices")

local LEASE_MS, PAGE = 60000, 100

--[[ Args    tenant; isResumed (then it begins nothing that is not under way)
  Reply   whether the tenant is being erased
  Resend  safe
]]
function Transitions.beginErasure(args)
  if args.isResumed and not Tenants.isBeingErased(args.tenant) then return false end
  Fleet.stampFormat()
  redis.call("ZADD", Tenants.erasing, now + LEASE_MS, args.tenant)
  return true
end

-- Reply  some tenants whose erasure nobody seems to be working on
function Transitions.listErasures()
  return Json.list(redis.call("ZRANGE", Tenants.erasing, 0, now, "BYSCORE", "LIMIT", 0, PAGE))
end

-- Each of these is true once nothing of its kind is left.

local function eraseSchedules(within)
  for _, id in ipairs(redis.call("ZRANGE", Schedules.ids, "(" .. within, "(" .. within .. "~", "BYLEX")) do
    if Schedules.get(id).source ~= "definition" then
      if not Batch.spend(1) then return false end
      Schedules.remove(id)
    end
  end
  return true
end

-- Its second result is a run that has yet to end.
local function eraseRuns(tenant)
  local index, deleting = Tenants.key(tenant, "runs"), Tenants.key(tenant, "deleting")
  while Batch.spend(4) do
    local id = redis.call("SRANDMEMBER", deleting) or redis.call("ZRANGE", index, 0, 0)[1]
    if not id then return true end
    local run = Runs.get(id) or Deletion.remainsOf(id)
    if not (run.endedAt or run.damaged) then return false, id end
    run.tenant = tenant
    if not Deletion.purge(run) then return false end
  end
end

local function eraseThreads(tenant)
  local index = Tenants.key(tenant, "threads")
  while Batch.spend(1) do
    local thread = redis.call("ZRANGE", index, 0, 0)[1]
    if not thread then return true end
    if not Artifacts.releaseThread(thread, tenant) then return false end
    redis.call("UNLINK", Threads.key(thread), Threads.lineKey(thread), Threads.delayedKey(thread))
    redis.call("ZREM", index, thread)
  end
end

-- The list may have threads whose messages have expired.
local function eraseThreadNames(tenant)
  while Batch.spend(1) do
    local thread = redis.call("ZPOPMIN", ThreadList.key(tenant))[1]
    if not thread then return true end
    ThreadList.forget(thread)
  end
end

local function eraseArtifacts(tenant)
  while Batch.spend(1) do
    local key = redis.call("SPOP", Tenants.key(tenant, "artifacts"))
    if not key then return true end
    local users = tonumber(redis.call("HGET", Artifacts.key(key), "runs") or 0)
    Artifacts.drop(key)
    -- A thread that is gone may have yet to let go, which must not count against the same content if it is put again.
    if users > 0 then redis.call("HSET", Artifacts.key(key), "runs", users) end
  end
end

local function eraseSpaces(owner)
  while Batch.spend(2) do
    local space = redis.call("SRANDMEMBER", Spaces.ownedBy(owner))
    if not space then return true end
    local id = redis.call("ZRANGE", Spaces.key(space, "feed"), 0, 0)[1]
    redis.call("UNLINK", Spaces.key(space, "ledger"))
    if id then Spaces.remove(space, id) else redis.call("SREM", Spaces.ownedBy(owner), space) end
  end
end

local function eraseControls(tenant)
  Tenants.forget(tenant)
  Accounts.forget(tenant)
  Breakers.forget(tenant)
  for _, slice in ipairs({ "spend " .. tenant, Tenants.slice(tenant) }) do
    Slices.forget(slice)
    redis.call("UNLINK", prefix .. "pool:" .. slice)
  end
end

--[[ Deletes one batch of what a tenant has here.
  Args    tenant, owner (of its spaces), schedules (what their ids begin with)
          isLast  if nothing is left, the erasure is over here
  Reply   { hasMore, liveRun (one that must end first) }
  Resend  safe: once the erasure is over it deletes nothing
]]
function Transitions.eraseTenant(args)
  local tenant = args.tenant
  if not Tenants.isBeingErased(tenant) then return { hasMore = false } end
  redis.call("ZADD", Tenants.erasing, now + LEASE_MS, tenant)
  if not eraseSchedules(args.schedules) then return { hasMore = true } end
  local hasNoRuns, liveRun = eraseRuns(tenant)
  if not (hasNoRuns and eraseThreads(tenant) and eraseThreadNames(tenant) and eraseArtifacts(tenant) and eraseSpaces(args.owner)) then
    return { hasMore = true, liveRun = liveRun }
  end
  eraseControls(tenant)
  if args.isLast then redis.call("ZREM", Tenants.erasing, tenant) end
  return { hasMore = false }
end
