--[[ An instance ends in two moves. `stop` writes its terminal state, once, which every call below it then sees.
  It is closed, and its last envelope written, when its steps are settled and its children are closed (see winding.lua).
  An ending is { stopReason, output | error, partial, stoppedAgent, cycle }, or { stopReason, handoff }.
]]
local Delivery = require("agent/delivery")
local Pauses = require("agent/pauses")
local Replicas = require("durability/replicas")
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Deadlines = require("run/deadlines")
local Runs = require("run/runs")

local Ending = {}

function Ending.stop(agent, ending)
  if agent.state == "ended" then
    -- Its successor does not exist yet, so this is the only place where a stop can reach the task.
    if agent.ending and agent.ending.handoff then
      agent.ending, agent.stopReason = ending, ending.stopReason
      Records.save(agent)
    end
    return
  end
  agent.hadWorker = agent.state == "running" and agent.open > 0 or nil
  Delivery.withdraw(agent, true)
  Agents.note(agent, nil)
  if agent.losses then Delivery.acquit(agent) end
  agent.state, agent.stopReason, agent.ending = "ended", ending.stopReason, ending
  if agent.hasMail then Deferred.add("bounce", agent.run, agent.index) end
  Deferred.add("wind", agent.run, agent.index)
end

function Ending.fail(agent, stopReason, code, message)
  Ending.stop(agent, { stopReason = stopReason, error = Json.encode({ code = code, message = message }) })
end

function Ending.expire(agent)
  if Pauses.over(agent) or Runs.get(agent.run).paused and not Pauses.isOn(Replicas.SWITCH) then
    local message = 'Agent "' .. agent.id .. '" passed its deadline while the kill switch was on. Start the run again.'
    return Ending.fail(agent, "killed", "killed", message)
  end
  local message = 'Agent "' .. agent.id .. '" passed its deadline. Give it a longer timeoutMs, or less to do.'
  Ending.fail(agent, "deadline", "deadline", message)
end

function Ending.orphan(agent, ancestor)
  if ancestor.stopReason == "killed" then return Ending.fail(agent, "killed", "killed", "Ended by the kill switch.") end
  if now >= agent.deadline then return Ending.expire(agent) end
  Ending.fail(agent, "cancelled", "cancelled", 'Cancelled, because "' .. ancestor.id .. '" ended first.')
end

-- Whether an instance may go on. One whose deadline has passed or whose ancestor has ended is stopped here,
-- so that neither rule waits for a sweep.
function Ending.isLive(agent)
  local ancestor, overdue = agent, nil
  while ancestor and ancestor.state ~= "ended" do
    if now >= ancestor.deadline and not Deadlines.spare(ancestor) then overdue = ancestor end
    ancestor = Agents.parent(ancestor)
  end
  -- The topmost one goes first, or it could take its child's failure for the run's.
  if overdue then Ending.expire(overdue) end
  if agent.state ~= "ended" and (ancestor or overdue) then Ending.orphan(agent, ancestor or overdue) end
  return agent.state ~= "ended"
end

return Ending
