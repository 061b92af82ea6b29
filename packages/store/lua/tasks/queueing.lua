-- When a run may begin: at the time that it was started for, after the earlier runs of its thread, and then once its tenant has a place.
local Delivery = require("agent/delivery")
local Deferred = require("kernel/deferred")
local Fleet = require("kernel/fleet")
local Records = require("kernel/records")
local Timers = require("kernel/timers")
local Agents = require("run/agents")
local Artifacts = require("run/artifacts")
local Deadlines = require("run/deadlines")
local Faults = require("run/faults")
local Runs = require("run/runs")
local ThreadList = require("run/thread-list")
local Threads = require("run/threads")
local Places = require("tasks/places")

local Queueing = {}

local function begin(run)
  local first = Agents.get(run.id, 0)
  if run.cut and first.state ~= "ended" then Threads.cut(run) end
  run.history = redis.call("LLEN", Threads.key(run.thread))
  Records.save(run)
  if first.state ~= "ended" then Places.enter(run, first) end
end

-- Lets the thread's first run begin, unless it has. Returns that run, if there is one.
function Queueing.moveOn(thread)
  local id = Threads.liveRun(thread)
  local run = id and Runs.get(id)
  if run and not run.history then Faults.guard(id, begin, run) end
  return run
end

local function keepThread(thread)
  redis.call("PERSIST", Threads.key(thread))
  Artifacts.setThreadExpiry(thread, nil)
end

-- Its retention begins once it has no run that is yet to end.
local function releaseThread(thread)
  local policy = Fleet.policy()
  if Queueing.moveOn(thread) or Threads.isAwaited(thread) or not policy then return end
  redis.call("PEXPIRE", Threads.key(thread), policy.threadRetentionMs)
  Artifacts.setThreadExpiry(thread, realNow + policy.threadRetentionMs)
end

local function enterThread(run, first)
  Delivery.withdraw(first)
  keepThread(run.thread)
  redis.call("ZADD", Threads.lineKey(run.thread), redis.call("HINCRBY", prefix .. "meta", "tickets", 1), run.id)
  Threads.claim(run)
  local ahead = Queueing.moveOn(run.thread)
  if ahead and ahead ~= run then Deadlines.inherit(first, ahead.movedTo) end
end

local function leaveThread(run)
  -- It may have left already, if it was damaged after it ended.
  if redis.call("ZREM", Threads.lineKey(run.thread), run.id) == 0 then return end
  run.threadEnd = run.history and redis.call("LLEN", Threads.key(run.thread))
  Records.save(run)
  releaseThread(run.thread)
end

local function enterNow(run, first)
  if run.thread then enterThread(run, first) else Places.enter(run, first) end
end

local function enterLater(run, first)
  Delivery.withdraw(first)
  run.isDelayed = true
  Timers.set("start " .. run.id, run.startsAt)
  if not run.thread then return end
  redis.call("SADD", Threads.delayedKey(run.thread), run.id)
  keepThread(run.thread)
  Threads.claim(run)
end

-- `first` is the run's first agent.
function Queueing.enter(run, first)
  if run.startsAt then enterLater(run, first) else enterNow(run, first) end
  ThreadList.add(run, first.role)
end

local function endDelay(run)
  run.isDelayed = nil
  Records.save(run)
  Timers.clear("start " .. run.id)
  if run.thread then redis.call("SREM", Threads.delayedKey(run.thread), run.id) end
end

function Deferred.work.startDelayed(id)
  local run, first = Runs.get(id), Agents.get(id, 0)
  if not run.isDelayed or first.state == "ended" then return true end
  run.capped = run.capped or (Fleet.policy() or {}).caps and true
  endDelay(run)
  enterNow(run, first)
  return true
end

function Queueing.leave(run)
  local wasDelayed = run.isDelayed
  if wasDelayed then endDelay(run) end
  if run.thread and wasDelayed then releaseThread(run.thread) elseif run.thread then leaveThread(run) end
  Threads.claim(run)
  ThreadList.touch(run)
  if run.tenant then Places.leave(run) end
end

return Queueing
