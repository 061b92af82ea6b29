-- A tenant's `runs` cap: a run works only while it has one of that many places (see tenants.lua).
local Delivery = require("agent/delivery")
local Batch = require("kernel/batch")
local Channels = require("kernel/channels")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Deadlines = require("run/deadlines")
local Faults = require("run/faults")
local Runs = require("run/runs")
local Tenants = require("run/tenants")
local Slices = require("shards/slices")

local Places = {}

local function taken(tenant) return redis.call("SCARD", Tenants.key(tenant, "working")) end

-- While another shard waits, only the places that were just lent are for this one's line. One that came free meanwhile goes back.
local function justLent(tenant)
  local answer = shards and Slices.answer(Tenants.slice(tenant))
  return answer and answer.isScarce and answer.extra
end

local function hasPlace(tenant)
  local cap, lent = Tenants.caps(tenant).runs, justLent(tenant)
  if not cap then return true end
  if lent and (lent.runs or 0) <= 0 then return false end
  return taken(tenant) < (shards and math.min(cap, Slices.size(Tenants.slice(tenant), "runs")) or cap)
end

-- Lets a run's first agent go to a worker, now or when its tenant has a place. It has waited `since` then; default: now.
function Places.enter(run, first, since)
  local cap = run.tenant and Tenants.caps(run.tenant).runs
  if not cap then return Delivery.queue(first) end
  Delivery.withdraw(first)
  run.queuedAt = since or now
  Records.save(run)
  redis.call("ZADD", Tenants.key(run.tenant, "queued"), redis.call("HINCRBY", prefix .. "meta", "tickets", 1), run.id)
  if taken(run.tenant) >= cap or shards and Slices.isShort(Tenants.slice(run.tenant)) then
    Deadlines.inherit(first, redis.call("GET", Tenants.key(run.tenant, "movedTo")))
  end
  Deferred.add("admitRuns", run.tenant)
end

function Places.leave(run)
  redis.call("ZREM", Tenants.key(run.tenant, "queued"), run.id)
  if redis.call("SREM", Tenants.key(run.tenant, "working"), run.id) == 0 then return end
  if shards then Slices.touch(Tenants.slice(run.tenant)) end
  Deferred.add("admitRuns", run.tenant)
end

function Deferred.work.admitRuns(tenant)
  while hasPlace(tenant) do
    if not Batch.spend(1) then return false end
    local id = redis.call("ZPOPMIN", Tenants.key(tenant, "queued"))[1]
    if not id then return true end
    local first = Agents.at(id .. ".0")
    if not first then
      Faults.dangling(id)
    elseif first.state ~= "ended" then
      redis.call("SADD", Tenants.key(tenant, "working"), id)
      if shards then Slices.touch(Tenants.slice(tenant)) end
      if justLent(tenant) then add(justLent(tenant), "runs", -1) end
      Faults.guard(id, Delivery.queue, first)
    end
  end
  if shards and redis.call("EXISTS", Tenants.key(tenant, "queued")) == 1 then
    Slices.want(Tenants.slice(tenant))
    -- The caller may be a client, which carries no exchange.
    if reply.exchangeInMs == 0 then Channels.notify(prefix .. "slices") end
  end
  return true
end

-- Takes back the places of runs whose keys are gone.
function Deferred.work.freePlaces(tenant)
  for _, id in ipairs(redis.call("SMEMBERS", Tenants.key(tenant, "working"))) do
    if not Runs.get(id) then Places.leave({ id = id, tenant = tenant }) end
  end
  return true
end

-- Its facts and its news are how far the deadline of a run that has a place has been moved (see deadlines.lua).
Slices.kinds.runs = {
  describe = function(tenant)
    local used, wants = {}, {}
    add(used, "runs", taken(tenant))
    for position, id in ipairs(redis.call("ZRANGE", Tenants.key(tenant, "queued"), 0, Slices.WANTS - 1)) do
      wants[position] = { at = (Runs.get(id) or {}).queuedAt or 0, amounts = { runs = 1 } }
    end
    return { used = used, wants = wants, facts = { movedTo = tonumber(redis.call("GET", Tenants.key(tenant, "movedTo")) or nil) } }
  end,

  left = function(tenant, pool)
    local movedTo = 0
    for _, part in pairs(pool.parts) do movedTo = math.max(movedTo, part.facts.movedTo or 0) end
    return { runs = Tenants.caps(tenant).runs }, { movedTo = movedTo }
  end,

  serve = function(tenant, answer, wasShort)
    local movedTo = answer.isShort and answer.news.movedTo or 0
    if movedTo > now and (Deadlines.noteMoved(tenant, movedTo) or not wasShort) then
      Deferred.add("postpone", Tenants.key(tenant, "queued"), movedTo, 0)
    end
    Deferred.add("admitRuns", tenant)
  end,
}

return Places
