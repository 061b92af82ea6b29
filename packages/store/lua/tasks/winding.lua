-- Closes an instance that has been stopped (see ending.lua), once its steps are settled and its children are closed.
local Ending = require("agent/ending")
local Outcomes = require("agent/outcomes")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Agents = require("run/agents")
local Leftovers = require("run/leftovers")
local Log = require("run/log")
local Runs = require("run/runs")
local Spans = require("run/spans")
local Steps = require("run/steps")
local Tasks = require("tasks/tasks")

local Winding = {}

function Winding.closeIfQuiet(agent)
  if not agent.ending or agent.open > 0 or agent.closing or agent.children > 0 then return end
  local ending, run = agent.ending, Runs.get(agent.run)
  agent.ending, run.live = nil, run.live - 1
  Records.save(agent)
  Records.save(run)
  Log.event(agent, { type = "agent_end", stopReason = ending.stopReason })
  Spans.endAgent(agent)
  Leftovers.file(agent)
  Stats.add(1, "agents", agent.role, ending.stopReason)
  if ending.handoff then return Tasks.passOn(agent, ending.handoff) end
  Tasks.answer(agent, ending)
  if agent.parent then Winding.closeIfQuiet(Agents.parent(agent)) end
end

-- Settles an ended instance's steps and stops its children.
function Deferred.work.wind(run, index)
  local agent = Agents.get(run, index)
  if not agent then return true end
  while agent.open > 0 do
    local steps = Steps.some(agent, 50)
    assert(steps[1], "the open steps are missing")
    for _, step in ipairs(steps) do
      if not Batch.spend(1) then return false end
      Outcomes.close(agent, step)
    end
  end
  if agent.hasOpened then
    agent.hasOpened = nil
    Records.save(agent)
    Deferred.add("abandonCalls", run, index)
  end
  while agent.children > 0 and agent.lastChild do
    if not Batch.spend(1) then return false end
    local task = Agents.get(run, agent.lastChild)
    agent.lastChild = task.sibling
    Records.save(agent)
    if not task.answer then Ending.orphan(Agents.owner(task), agent) end
  end
  Winding.closeIfQuiet(agent)
  return true
end

return Winding
