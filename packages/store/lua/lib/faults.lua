--[[ A script that throws keeps its writes, and a run's keys can be deleted by hand. Either leaves a run that cannot be
  trusted. It is then given up whole: it ends as `failed`, Agents.at no longer finds its instances, and whoever meets
  a reference to one drops it. So one run's damage never stops a queue that others share.
  The hash `faults` has what went wrong, by run, until retention deletes that run. Its field `fleet` is for a fault of no run.
]]
local key = prefix .. "faults"
local MAX_MESSAGE = 500

function Faults.textOf(problem)
  return tostring(type(problem) == "table" and problem.err or problem)
end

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
  if run.endedAt then return end
  run.endedAt = now
  pcall(Log.event, { run = run.id, id = CLIENT }, { type = "end", stopReason = "failed" })
  pcall(function() Stats.add(1, "runs", Agents.get(run.id, 0).role, "failed") end)
  if run.thread then Threads.leave(run) end
  if run.tenant then Tenants.leave(run) end
  Chores.add("recall", run.id, 0)
end

-- Gives up the run `id`. A refusal by the ACL is no fault of a run, and is thrown on.
function Faults.record(id, problem)
  local message = Faults.textOf(problem)
  if string.find(message, "ACL failure") or string.find(message, "user executing the script") then error(problem, 0) end
  if not note(id, message) or not id then return end
  local run = Runs.get(id)
  redis.call("ZREM", prefix .. "live", id)
  redis.call("ZADD", prefix .. "ended", "NX", now, id)
  redis.call("ZREMRANGEBYLEX", Approvals.key, "(" .. id .. ".", "(" .. id .. "~")
  redis.call("PUBLISH", prefix .. "ended", id)
  Loans.collect(id)
  if run then return close(run, message) end
  redis.call("ZREM", prefix .. "runs", id)
  Chores.add("unblock", "")
end

-- For a reference that Agents.at does not find. True, so that a caller can drop it in the same expression.
function Faults.dangling(ref)
  Faults.record(string.match(ref, "^%w+"), "Some of its keys are missing or unreadable. They may have been deleted by hand.")
  return true
end

-- Does some work for one run, which is given up if that throws.
function Faults.guard(id, work, ...)
  local ok, result = pcall(work, ...)
  if ok then return result end
  Faults.record(id, result)
end

-- Tells the workers that have a damaged run's turns to stop.
function Chores.recall(id, from)
  local run = Runs.get(id)
  for index = from, (run and run.agents or 0) - 1 do
    if not Chores.spend(1) then
      Chores.add("recall", id, index)
      break
    end
    local agent = Agents.get(id, index)
    if agent and agent.state ~= "ended" then pcall(Delivery.withdraw, agent, true) end
  end
  return true
end

-- A run with no record cannot say which thread or tenant's place it had, so every run that is queued looks again.
function Chores.unblock(after)
  local ids = redis.call("ZRANGE", prefix .. "live", after == "" and "-inf" or "(" .. after, "+inf", "BYSCORE", "LIMIT", 0, 100, "WITHSCORES")
  if not ids[1] then return true end
  for _, id in ipairs(redis.call("ZRANGE", prefix .. "live", ids[2], ids[#ids], "BYSCORE")) do
    local run = Runs.get(id)
    Chores.spend(1)
    if run and run.thread then Threads.moveOn(run.thread) end
    if run and run.tenant then Chores.add("freePlaces", run.tenant) end
  end
  Chores.add("unblock", ids[#ids])
  return true
end

function Faults.forget(id)
  redis.call("HDEL", key, id)
end
