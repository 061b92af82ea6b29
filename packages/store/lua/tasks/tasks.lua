--[[ A task is what a parent, or the client, asked for. It passes along a chain of handoffs and is answered once.
  The chain's first instance keeps: owner (its newest instance), join (the parent's step that awaits the answer),
  answer (that envelope's seq) and carved (whether the budget node is the task's own).
]]
local Delivery = require("agent/delivery")
local Outcomes = require("agent/outcomes")
local Steering = require("agent/steering")
local Tree = require("budget/tree")
local Channels = require("kernel/channels")
local Deferred = require("kernel/deferred")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Timers = require("kernel/timers")
local Agents = require("run/agents")
local Deltas = require("run/deltas")
local Log = require("run/log")
local Runs = require("run/runs")
local Spans = require("run/spans")
local Steps = require("run/steps")
local Trail = require("run/trail")
local Waits = require("run/waits")
local Effects = require("tasks/effects")
local Queueing = require("tasks/queueing")

local Tasks = {}

-- Why `sender` may not start another instance, if it may not.
function Tasks.refusal(sender)
  local run = Runs.get(sender.run)
  return Fleet.overLimit("instances", run.agents + 1, "agents in a run") or Log.refusal(run.id, 2)
end

-- Writes the envelope that gives `agent` its work, and queues it. `sender` is nil for the client.
function Tasks.assign(sender, agent, order, step)
  local parent = Agents.parent(agent)
  local refs = order.refs or "[]"
  agent.orderSeq, agent.orderId = Log.envelope(agent.run, sender, {
    name = step,
    recipient = agent.id,
    kind = "handoff",
    refs = refs,
    payload = {
      owner = agent.id,
      role = agent.role,
      deliverable = Json.raw(order.deliverable),
      acceptance = Json.raw(order.acceptance or "[]"),
      feedback = Json.raw(order.feedback),
      deadline = agent.deadline,
      budget = Json.raw(order.budget or "{}"),
      refs = Json.raw(refs),
      escalation = parent and parent.id or Log.CLIENT,
      input = Json.raw(order.input),
      files = Json.raw(order.files),
      messages = Json.raw(order.messages),
      conversation = order.conversation,
      fork = order.fork,
      followUp = Json.raw(order.followUp),
      keep = order.keep,
    },
  })
  agent.cause = agent.orderId
  local takeover = agent.task ~= agent.index or nil
  Log.event(sender or { run = agent.run, id = Log.CLIENT }, {
    type = "handoff", to = agent.id, role = agent.role, takeover = takeover,
  })
  local run = Runs.get(agent.run)
  if sender then Delivery.queue(agent) else Queueing.enter(run, agent) end
  if run.hasAwaited then Deferred.add("forward", agent.run, agent.id) end
end

-- Gives `sender`'s task, with its parent, budget node and deadline, to a new instance.
function Tasks.passOn(sender, order)
  local owes, earlier = { sender.role }, { unpack(sender.earlier or {}) }
  for _, role in ipairs(sender.owes or {}) do
    if role ~= sender.role then owes[#owes + 1] = role end
  end
  -- A conversation is stored as what each instance added to it, so a successor reads the whole chain's orders.
  earlier[#earlier + 1] = sender.orderSeq
  local successor = Agents.create(Runs.get(sender.run), {
    id = order.name, role = order.role, task = sender.task, parent = sender.parent, node = sender.node,
    depth = sender.depth, deadline = sender.deadline, latest = sender.latest, owes = owes, earlier = earlier,
  })
  local task = Agents.task(sender)
  task.owner, sender.handedTo = successor.index, successor.id
  Records.save(task)
  Tasks.assign(sender, successor, order, order.number)
  Trail.arrive(Trail.depart(sender, sender.role, order.gist), successor)
end

-- An unsafe call below this task has no known outcome. If the task fails, whoever asked must not just try it again.
function Tasks.noteInterrupted(agent, tool)
  local task = Agents.task(agent)
  task.interrupted = tool
  Records.save(task)
end

local function closeRun(run, ending, answerSeq)
  run.stopReason, run.answer, run.endedAt = ending.stopReason, answerSeq, now
  Records.save(run)
  Runs.touch(run.id)
  redis.call("ZADD", prefix .. "ended", now, run.id)
  redis.call("ZREM", prefix .. "live", run.id)
  redis.call("UNLINK", Trail.key(run.id), Effects.key(run.id), Runs.key(run.id, "topics"))
  Channels.publish(prefix .. "ended", run.id)
  Deltas.trimLater(run)
  Spans.endRun(run, Tree.node(run.id, 0).spent)
  Queueing.leave(run)
  Stats.add(1, "runs", Agents.get(run.id, 0).role, ending.stopReason)
  Log.event(Agents.owner(Agents.get(run.id, 0)), { type = "end", stopReason = ending.stopReason })
end

-- Returns the task's carve, then tells whoever asked: a parent that hears of the end can spend what came back.
function Tasks.answer(agent, ending)
  local task, parent = Agents.task(agent), Agents.parent(agent)
  if task.carved then Tree.close(Tree.node(task.run, task.node)) end
  Timers.clear(Agents.ref(task))
  if task.messages then Steering.drop(agent, task) end
  if task.suspectHop then redis.call("ZREM", prefix .. "suspects", "loop " .. Agents.ref(task)) end

  local kind, payload = "result", {
    ok = true, output = Json.raw(ending.output), uncertainties = Json.raw(ending.uncertainties),
    conversation = ending.conversation, reused = Json.raw(ending.reused),
  }
  local partialField = "partial:" .. task.index
  if ending.stopReason ~= "done" then
    payload = {
      ok = false,
      stopReason = ending.stopReason,
      error = Json.raw(ending.error),
      stoppedAgent = ending.stoppedAgent or agent.id,
      cycle = ending.cycle,
      interrupted = task.interrupted,
      partial = Json.raw(task.hasPartial and redis.call("HGET", Runs.key(task.run), partialField) or ending.partial),
    }
    kind = ending.stopReason == "budget_exhausted" and payload.stoppedAgent == agent.id and "breaker" or "error"
  end
  if task.hasPartial then redis.call("HDEL", Runs.key(task.run), partialField) end
  task.answer, task.answerId = Log.envelope(agent.run, agent, {
    name = "end", recipient = parent and parent.id or Log.CLIENT, kind = kind, cause = agent.orderId,
    refs = ending.refs, payload = payload,
  })
  Records.save(task)

  if not parent then return closeRun(Runs.get(agent.run), ending, task.answer) end
  if not payload.ok then Effects.offer(task) end
  if task.interrupted then Tasks.noteInterrupted(parent, task.interrupted) end
  parent.children = parent.children - 1
  Records.save(parent)
  local join = task.join and Steps.get(parent, task.join)
  if join then Outcomes.deliver(parent, join, task.answer, task.answerId) end
  if payload.ok then Trail.note(parent, "result " .. agent.role .. " " .. (ending.gist or ending.output or "")) end
  -- This may have been the last instance that could have sent the others anything.
  if Waits.allBlocked(Runs.get(agent.run)) then Waits.review(parent) end
end

return Tasks
