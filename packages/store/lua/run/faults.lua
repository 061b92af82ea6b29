--[[ A script that throws keeps its writes, and a run's keys can be deleted by hand. Either leaves a run that cannot be
  trusted. It is then given up whole: it ends as `failed`, Agents.at no longer finds its instances, and whoever meets
  a reference to one drops it. So one run's damage never stops a queue that others share.
  The hash `faults` has what went wrong, by run, until retention deletes that run. Its field `fleet` is for a fault of no run.
]]
local Channels = require("kernel/channels")
local Deferred = require("kernel/deferred")
local Errors = require("kernel/errors")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Agents = require("run/agents")
local Index = require("run/index")
local Log = require("run/log")
local Runs = require("run/runs")

local Faults = {}

local key = prefix .. "faults"
local MAX_MESSAGE = 500

local function note(id, message)
  local fault = { runId = id, at = now, message = string.sub(message, 1, MAX_MESSAGE) }
  local isNew = redis.call(id and "HSETNX" or "HSET", key, id or "fleet", Json.encode(fault)) == 1
  if id and not isNew then return false end
  reply.faults = reply.faults or {}
  table.insert(reply.faults, fault)
  return true
end

-- What a client is given as a damaged run's answer.
function Faults.answerOf(run)
  local message = "The run's stored state is damaged, so it was ended. Check what it had done before you start it again. The fault: "
  return { ok = false, stopReason = "failed", error = { code = "run_damaged", message = message .. run.damaged } }
end

local function close(run, message)
  run.damaged, run.stopReason, run.questions = string.sub(message, 1, MAX_MESSAGE), "failed", nil
  Records.save(run)
  Runs.touch(run.id)
  if run.endedAt then return end
  run.endedAt = now
  pcall(Log.event, { run = run.id, id = Log.CLIENT }, { type = "end", stopReason = "failed" })
  pcall(function() Stats.add(1, "runs", Agents.get(run.id, 0).role, "failed") end)
  Deferred.add("recall", run.id, 0)
end

-- Gives up the run `id`. A refusal by the ACL is no fault of a run, and is thrown on.
function Faults.record(id, message)
  if string.find(message, "ACL failure") or string.find(message, "user executing the script") then error(message, 0) end
  local run = id and Runs.get(id)
  -- What is missing of it is in storage, where no script can have harmed it.
  if run and run.moved or not note(id, message) or not id then return end
  redis.call("ZREM", prefix .. "live", id)
  redis.call("ZADD", prefix .. "ended", "NX", now, id)
  Channels.publish(prefix .. "ended", id)
  Deferred.add("abandon", id)
  if run then return close(run, message) end
  Index.drop({ id = id })
  Deferred.add("unblock", "")
end

-- For a reference that Agents.at does not find. True, so that a caller can drop it in the same expression.
function Faults.dangling(ref)
  Faults.record(string.match(ref, "^%w+"), "Some of its keys are missing or unreadable. They may have been deleted by hand.")
  return true
end

-- Does some work for one run, which is given up if that throws.
function Faults.guard(id, work, ...)
  local ok, result = Errors.try(work, ...)
  if ok then return result end
  Faults.record(id, result)
end

local RUN_ID = "^" .. string.rep("%x", 20) .. "%x*"
-- Their first argument is a user's name for something, which could look like a run's id.
local SHARED = { pace = true, reopen = true, admitRuns = true, freePlaces = true }
local OF_DAMAGED = { abandon = true, recall = true }
local served

-- Names the run to give up if the deferred work that is serving a shared line throws.
function Faults.serving(id)
  served = id
end

local function perform(name, ...)
  return (Deferred.work[name] or error('this release knows no deferred work "' .. name .. '"'))(...)
end

--[[ Does a piece of deferred work, and says whether that is over. Most are of one run, which is their first argument.
  The others serve a line, and go on without the run that threw.
]]
function Faults.attempt(piece)
  local name = piece[1]
  local run = not SHARED[name] and type(piece[2]) == "string" and string.match(piece[2], RUN_ID) or nil
  local record = run and Runs.get(run)
  if run and not OF_DAMAGED[name] and (not record or record.damaged) then return true end
  served = nil
  local ok, result = Errors.try(perform, unpack(piece))
  if ok then return result end
  local blamed = not run and served
  Faults.record(run or blamed or nil, result)
  return not blamed
end

function Faults.forget(id)
  redis.call("HDEL", key, id)
end

return Faults
