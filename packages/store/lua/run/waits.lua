--[[ The wait-for graph. It is not stored apart: its edges are the open steps of suspended instances.
  An instance is `blocked` while it is suspended with no exit: no sleep, person, pause or rate limit that will wake it.
  The watchdog searches from each of the `suspects`.
]]
local Channels = require("kernel/channels")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Log = require("run/log")
local Runs = require("run/runs")

local Waits = {}

function Waits.setExit(agent, step, isExit)
  if (step.exit or false) == isExit then return end
  step.exit = isExit or nil
  add(agent, "exits", isExit and 1 or -1)
  Records.save(step)
  Records.save(agent)
end

-- Waits on children alone form a tree, so a run is not searched until it has had a wait of another kind.
function Waits.tangle(agent)
  local run = Runs.get(agent.run)
  if run.tangled then return end
  run.tangled = true
  Records.save(run)
end

-- The score changes each time, so that a search which began earlier does not clear the newer suspicion.
function Waits.suspect(name)
  redis.call("ZADD", prefix .. "suspects", redis.call("HINCRBY", prefix .. "meta", "tickets", 1), name)
  Channels.notify(prefix .. "suspects")
end

function Waits.review(agent)
  if agent.blocked and Runs.get(agent.run).tangled then Waits.suspect("wait " .. Agents.ref(agent)) end
end

function Waits.setBlocked(agent, isBlocked)
  if (agent.blocked or false) == isBlocked then return end
  agent.blocked = isBlocked or nil
  Runs.count(agent, "blocked", isBlocked and 1 or -1)
  if isBlocked then return Waits.review(agent) end
  if Runs.get(agent.run).tangled then redis.call("ZREM", prefix .. "suspects", "wait " .. Agents.ref(agent)) end
end

function Waits.allBlocked(run)
  return run.blocked == run.live
end

-- Tells what no envelope does of a step that waits on the agent `step.blocker`: that it has begun to, or how that ended.
function Waits.report(agent, step, outcome)
  if not step.blocker or agent.state == "ended" then return end
  Log.event(agent, {
    type = "blocked", step = step.number, on = step.blocker, lease = step.key, since = step.waitsSince,
    outcome = outcome, ["until"] = outcome and now,
  })
end

-- Stands for the other end of a wait that any instance could end.
Waits.ANYONE = "anyone"

-- With a timeout, such a wait is a way to listen until all is quiet, and nobody owes it anything.
function Waits.onAnyone(_, step)
  return not step.timeoutMs and Waits.ANYONE or nil
end

return Waits
