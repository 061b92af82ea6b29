-- When a run may begin: after the earlier runs of its thread, and then once its tenant has a place.
local Delivery = require("agent/delivery")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Fleet = require("kernel/fleet")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Artifacts = require("run/artifacts")
local Deadlines = require("run/deadlines")
local Faults = require("run/faults")
local Runs = require("run/runs")
local Tenants = require("run/tenants")
local Threads = require("run/threads")

local Queueing = {}

-- Lets a run's first agent go to a worker, now or when its tenant has a place.
function Queueing.enterTenant(run, first)
  if not (run.tenant and Tenants.caps(run.tenant).runs) then return Delivery.queue(first) end
  Delivery.withdraw(first)
  redis.call("ZADD", Tenants.key(run.tenant, "queued"), redis.call("HINCRBY", prefix .. "meta", "tickets", 1), run.id)
  if redis.call("SCARD", Tenants.key(run.tenant, "working")) >= Tenants.caps(run.tenant).runs then
    Deadlines.inherit(first, redis.call("GET", Tenants.key(run.tenant, "movedTo")))
  end
  Deferred.add("admitRuns", run.tenant)
end

local function leaveTenant(run)
  redis.call("ZREM", Tenants.key(run.tenant, "queued"), run.id)
  if redis.call("SREM", Tenants.key(run.tenant, "working"), run.id) == 1 then Deferred.add("admitRuns", run.tenant) end
end

function Deferred.work.admitRuns(tenant)
  local working = Tenants.key(tenant, "working")
  while redis.call("SCARD", working) < (Tenants.caps(tenant).runs or math.huge) do
    if not Batch.spend(1) then return false end
    local id = redis.call("ZPOPMIN", Tenants.key(tenant, "queued"))[1]
    if not id then break end
    local first = Agents.at(id .. ".0")
    if not first then
      Faults.dangling(id)
    elseif first.state ~= "ended" then
      redis.call("SADD", working, id)
      Faults.guard(id, Delivery.queue, first)
    end
  end
  return true
end

-- Takes back the places of runs whose keys are gone.
function Deferred.work.freePlaces(tenant)
  for _, id in ipairs(redis.call("SMEMBERS", Tenants.key(tenant, "working"))) do
    if not Runs.get(id) then leaveTenant({ id = id, tenant = tenant }) end
  end
  return true
end

local function begin(run)
  local first = Agents.get(run.id, 0)
  run.history = redis.call("LLEN", Threads.key(run.thread))
  Records.save(run)
  if first.state ~= "ended" then Queueing.enterTenant(run, first) end
end

-- Lets the thread's first run begin, unless it has. Returns that run, if there is one.
function Queueing.moveOn(thread)
  local id = Threads.liveRun(thread)
  local run = id and Runs.get(id)
  if run and not run.history then Faults.guard(id, begin, run) end
  return run
end

local function enterThread(run, first)
  Delivery.withdraw(first)
  redis.call("PERSIST", Threads.key(run.thread))
  Artifacts.setThreadExpiry(run.thread, nil)
  redis.call("ZADD", Threads.lineKey(run.thread), redis.call("HINCRBY", prefix .. "meta", "tickets", 1), run.id)
  local ahead = Queueing.moveOn(run.thread)
  if ahead and ahead ~= run then Deadlines.inherit(first, ahead.movedTo) end
end

local function leaveThread(run)
  -- It may have left already, if it was damaged after it ended.
  if redis.call("ZREM", Threads.lineKey(run.thread), run.id) == 0 then return end
  local policy = Fleet.policy()
  if Queueing.moveOn(run.thread) or not policy then return end
  redis.call("PEXPIRE", Threads.key(run.thread), policy.threadRetentionMs)
  Artifacts.setThreadExpiry(run.thread, realNow + policy.threadRetentionMs)
end

-- `first` is the run's first agent.
function Queueing.enter(run, first)
  if run.thread then enterThread(run, first) else Queueing.enterTenant(run, first) end
end

function Queueing.leave(run)
  if run.thread then leaveThread(run) end
  if run.tenant then leaveTenant(run) end
end

return Queueing
