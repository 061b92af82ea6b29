-- Starting, awaiting and cancelling children, and handing off.
local Ending = require("agent/ending")
local Outcomes = require("agent/outcomes")
local Admission = require("budget/admission")
local Tree = require("budget/tree")
local Stops = require("calls/stops")
local Fleet = require("kernel/fleet")
local Records = require("kernel/records")
local Timers = require("kernel/timers")
local Agents = require("run/agents")
local Deadlines = require("run/deadlines")
local Kinds = require("run/kinds")
local Runs = require("run/runs")
local Effects = require("tasks/effects")
local Tasks = require("tasks/tasks")

local function refusal(agent, step)
  if step.name and Agents.named(agent.run, step.name) then
    return { code = "name_taken", message = 'This run already has an agent "' .. step.name .. '". Choose another name.' }
  end
  return Fleet.overLimit("delegationDepth", agent.depth + 1, "levels of delegation") or Tasks.refusal(agent)
end

-- In a deadlock, any other wait fails before one that `isBackground`, which no model could ask again.
local function waitsOnChild(agent, step)
  return { Agents.owner(Agents.get(agent.run, step.child)).index }, step.isBackground and -1 or nil
end

-- Resolves with the child's id; or, if `awaits`, with its answer.
Kinds.spawn = {
  ask = function(agent, step)
    if Stops.refuses(agent, step) then return end
    local refused = refusal(agent, step)
    if refused then return Outcomes.refuse(agent, step, refused) end
    step.carves = true
    Admission.request(agent, step)
  end,

  admit = function(agent, step, hasWaited)
    local refused = hasWaited and refusal(agent, step)
    if refused then return Outcomes.refuse(agent, step, refused) end
    local deadline, latest = Deadlines.ofChild(agent, step.timeoutMs)
    local child = Agents.create(Runs.get(agent.run), {
      id = step.name, role = step.order.role, parent = agent.index, sibling = agent.lastChild, node = agent.node,
      depth = agent.depth + 1, deadline = deadline, latest = latest, ownDeadline = step.timeoutMs and now + step.timeoutMs or false,
    })
    Effects.adopt(agent, child, step)
    agent.lastChild, agent.children = child.index, agent.children + 1
    if next(step.need) then Tree.carve(child, step.need) end
    if child.deadline < agent.deadline then Timers.set(Agents.ref(child), child.deadline) end
    Tasks.assign(agent, child, step.order, step.number)
    if not step.awaits then return Outcomes.resolve(agent, step, { value = child.id }) end
    child.join, step.child, step.order = step.number, child.index, nil
    Records.save(step)
  end,

  waitsOn = waitsOnChild,
}

Kinds.join = {
  ask = function(agent, step)
    local task = Agents.named(agent.run, step.id)
    if task.answer then return Outcomes.deliver(agent, step, task.answer, task.answerId) end
    task.join, step.child = step.number, task.index
    Records.save(task)
  end,
  waitsOn = waitsOnChild,
}

Kinds.cancel = {
  ask = function(agent, step)
    local child = Agents.owner(Agents.named(agent.run, step.id))
    Ending.fail(child, "cancelled", "cancelled", 'Cancelled by "' .. agent.id .. '".')
    Outcomes.resolve(agent, step, {})
  end,
}

-- Resolves only if it is refused.
Kinds.handoff = {
  ask = function(agent, step)
    local refused = Fleet.overLimit("handoffs", #(agent.earlier or {}) + 1, "handoffs in a chain") or Tasks.refusal(agent)
    if refused then return Outcomes.refuse(agent, step, refused) end
    step.order.number = step.number
    Ending.stop(agent, { stopReason = "done", handoff = step.order })
  end,
}
