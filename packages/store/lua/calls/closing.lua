--[[ Model calls that were in flight when their instance ended. Where closing the stream stops the bill, the worker that
  closes it can book far less than the hold, so the instance's ending waits for its report, though not for long: a worker
  that says nothing may be frozen, with its stream still open. Until then the hold stays, in `closing:<index>`.
]]
local Holds = require("budget/holds")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Timers = require("kernel/timers")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Winding = require("tasks/winding")

local Closing = {}

local WAIT_MS = 2000

local function keyOf(agent) return Runs.key(agent.run, "closing:" .. agent.index) end
local function timerOf(agent) return "closing " .. Agents.ref(agent) end

function Closing.add(agent, step)
  local call = { number = step.number, capability = step.capability, call = step.call, hold = step.hold }
  Records.create(keyOf(agent), step.call, call)
  step.hold, step.call = nil, nil
  add(agent, "closing", 1)
  Timers.set(timerOf(agent), now + WAIT_MS)
end

local function settle(agent, call, report)
  Holds.settle(agent, call, report, not report)
  Records.delete(call)
  add(agent, "closing", -1)
  Records.save(agent)
  if agent.closing then return end
  Timers.clear(timerOf(agent))
  Winding.closeIfQuiet(agent)
end

-- True if the report was one that the instance was waiting for.
function Closing.report(agent, report)
  local call = agent.closing and Records.get(keyOf(agent), report.call)
  if call then settle(agent, call, report) end
  return call ~= nil
end

-- Books the calls that have not been reported at their holds.
function Deferred.work.endClosing(ref)
  local agent = Agents.at(ref)
  while agent and agent.closing do
    if not Batch.spend(1) then return false end
    Records.flush()
    settle(agent, Records.get(keyOf(agent), redis.call("HRANDFIELD", keyOf(agent))))
  end
  return true
end

return Closing
