--[[ An instance ends in two moves. `stop` writes its terminal state, once, which every call below it then sees.
  It is closed, and its last envelope written, when its steps are settled and its children are closed.
  An ending is { stopReason, output | error, partial, stoppedAgent, cycle }, or { stopReason, handoff }.
]]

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
  if agent.losses then Trials.clear(agent) end
  agent.state, agent.stopReason, agent.ending = "ended", ending.stopReason, ending
  if agent.hasMail then Chores.add("bounce", agent.run, agent.index) end
  Chores.add("wind", agent.run, agent.index)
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

local function orphan(agent, ancestor)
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
  if agent.state ~= "ended" and (ancestor or overdue) then orphan(agent, ancestor or overdue) end
  return agent.state ~= "ended"
end

function Ending.closeIfQuiet(agent)
  if not agent.ending or agent.open > 0 or agent.closing or agent.children > 0 then return end
  local ending, run = agent.ending, Runs.get(agent.run)
  agent.ending, run.live = nil, run.live - 1
  Records.save(agent)
  Records.save(run)
  Log.event(agent, { type = "agent_end", stopReason = ending.stopReason })
  Spans.endAgent(agent)
  Stats.add(1, "agents", agent.role, ending.stopReason)
  if ending.handoff then return Tasks.passOn(agent, ending.handoff) end
  Tasks.answer(agent, ending)
end

-- Settles an ended instance's steps and stops its children.
function Chores.wind(run, index)
  local agent = Agents.get(run, index)
  if not agent then return true end
  while agent.open > 0 do
    local steps = Steps.some(agent, 50)
    assert(steps[1], "the open steps are missing")
    for _, step in ipairs(steps) do
      if not Chores.spend(1) then return false end
      Steps.close(agent, step)
    end
  end
  while agent.children > 0 and agent.lastChild do
    if not Chores.spend(1) then return false end
    local task = Agents.get(run, agent.lastChild)
    agent.lastChild = task.sibling
    Records.save(agent)
    if not task.answer then orphan(Agents.owner(task), agent) end
  end
  Ending.closeIfQuiet(agent)
  return true
end
