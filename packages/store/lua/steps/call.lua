--[[ Work that a worker does itself: a model call, a tool call or a `ctx.step`.
  It is asked once and begun once or more. Each try has an id, `call`, and a hold of its own.
  capability  { kind = model | tool, name }
  unsafe      only a person may have it begun twice
  isOptional  its agent can do without it, so it waits for no person and no switch of its own
  doubt       JSON: why it may have had its effect already, where its worker has said
  clearedAt   when a person last said to make it
  key         see effects.lua
  prefix      see warmups.lua
]]
local Approvals = require("agent/approvals")
local Outcomes = require("agent/outcomes")
local Pauses = require("agent/pauses")
local Steering = require("agent/steering")
local Admission = require("budget/admission")
local Caps = require("budget/caps")
local Holds = require("budget/holds")
local Tree = require("budget/tree")
local Breakers = require("calls/breakers")
local Closing = require("calls/closing")
local Rates = require("calls/rates")
local Stops = require("calls/stops")
local Text = require("calls/text")
local Tries = require("calls/tries")
local Warmups = require("calls/warmups")
local Eras = require("durability/eras")
local Replicas = require("durability/replicas")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Alerts = require("run/alerts")
local Deadlines = require("run/deadlines")
local Kinds = require("run/kinds")
local Log = require("run/log")
local Runs = require("run/runs")
local Effects = require("tasks/effects")
local Tasks = require("tasks/tasks")

local Call = {}

Kinds.call = Call

local function covers(hold, need)
  for dimension, amount in pairs(need) do
    if amount > (hold[dimension] or 0) then return false end
  end
  return true
end

local function isHeld(agent, step, try)
  -- A hold granted during a wait was sized by whatever code was running then.
  if step.hold and not covers(step.hold, try.need) then Holds.release(agent, step) end
  if not step.hold then
    step.need, step.least = try.need, try.least
    Admission.request(agent, step)
  end
  return step.hold ~= nil
end

-- Gives back what a call was granted during a wait, and has not used.
local function releaseGrants(agent, step)
  if step.hold then Holds.release(agent, step) end
  if step.slot then Rates.release(agent, step, false) end
end

-- Ends the try in flight. Without a `report`, its worker has not been heard from.
function Call.conclude(agent, step, report)
  local health, cost = report and report.health, report and report.cost
  step.doubt = report and report.doubt or step.doubt
  local announce = step.breaker and Breakers.report(agent, step, health)
  if step.slot then Rates.release(agent, step, true, cost and (cost.tokens or 0)) end
  Tries.conclude(agent, step, report, Text.finish(agent, step, report and agent.state ~= "ended" and report.text, health == "ok"))
  if step.isWarming then Warmups.finish(agent, step, health == "ok") end
  if step.quiet then Alerts.answered(step) end
  if not report and step.billStops and (agent.hadWorker or step.isStopped and agent.state == "running") then
    Closing.add(agent, step)
  else
    -- An unsafe call that timed out may still finish, and its result is the only proof of its effect.
    Holds.settle(agent, step, report, not report or report.isRunning or step.unsafe and not report.outcome)
  end
  if announce then announce() end
end

-- Why an unsafe call may have had its effect already, as JSON, if it may.
local function doubtOf(agent, step)
  if step.doubt or step.begun then return step.doubt or '"It was interrupted."' end
  return Eras.wasRewoundSince(step.clearedAt or Runs.get(agent.run).startedAt)
    and '"Redis has lost writes since this run began, so it may have been made already."'
end

-- Asks a person about an unsafe call, if it may have had its effect. `question` is { details, resultSchema }.
function Call.askIfInDoubt(agent, step, question)
  question.kind, question.doubt = "unknown_outcome", doubtOf(agent, step)
  if question.doubt then Approvals.open(agent, step, question) end
  return question.doubt
end

-- A model's call is turned back if the client has written since its request was made up.
local function isSteered(agent, step)
  agent.listens, agent.isDeaf = true, nil
  Records.save(agent)
  local messages = not Agents.task(agent).isStopping and Steering.take(agent)
  if messages then Outcomes.resolve(agent, step, { messages = messages }) end
  return messages
end

-- Whether the worker may make this try now. If not, the step has an outcome, or will get one or a `ready` entry.
function Call.begin(agent, step, try)
  if step.call == try.call then return true end
  if step.line or step.paused or step.approval then return false end
  if step.call then Call.conclude(agent, step) end
  if try.unsafe and not step.unsafe then
    step.unsafe = true
    Records.save(step)
  end
  local made = not try.refusal and Effects.enter(agent, step, try)
  if made then return Outcomes.resolve(agent, step, Json.raw(made)) end
  if step.unsafe and Call.askIfInDoubt(agent, step, { details = try.event, resultSchema = try.resultSchema }) then return false end

  if try.listens and isSteered(agent, step) or Stops.refuses(agent, step) then return false end
  if try.model and try.model ~= step.capability.name then
    -- A deploy has given the call another model.
    releaseGrants(agent, step)
    step.capability = { kind = "model", name = try.model }
    Records.save(step)
  end

  local capability = step.capability
  local switch = capability and "kill:" .. capability.kind .. ":" .. capability.name
  if switch and Pauses.isOn(switch) then
    if not step.isOptional then return Pauses.add(agent, step, switch) end
    return Outcomes.refuse(agent, step, { code = "killed", message = 'The kill switch is on for "' .. capability.name .. '".' })
  end
  if Pauses.isOn(Replicas.SWITCH) then return Pauses.add(agent, step, Replicas.SWITCH) end
  local refusal = Json.raw(try.refusal) or try.unpriced and (Tree.limiting(agent, "usd") or Caps.limits(agent, "usd")) and Json.raw(try.unpriced)
  if refusal then return Outcomes.refuse(agent, step, refusal) end
  local breaker = try.breaker and Breakers.inTheWay(agent, step)
  if breaker then
    releaseGrants(agent, step)
    return Breakers.await(agent, step, breaker, try.breaker)
  end
  if step.prefix and not Warmups.admit(agent, step) then return false end
  if not isHeld(agent, step, try) then return false end
  if capability and capability.kind == "model" and not Rates.admit(agent, step, try.rate) then return false end

  Tries.begin(agent, step, try, try.event and not step.begun and Log.event(agent, Json.raw(try.event)))
  step.call, step.begun, step.wasBegun, step.breaker = try.call, true, step.begun, try.breaker
  step.payee, step.billStops, step.keepsText = try.payee, try.billStops, try.keepsText
  Records.save(step)
  Effects.begin(agent, step)
  if try.timeoutMs then Deadlines.allow(agent, try.timeoutMs) end
  if step.prefix then Warmups.begin(agent, step) end
  if step.breaker then Breakers.begin(agent, step, try.timeoutMs) end
  if try.quietMs then Alerts.expectAnswer(agent, step, try.quietMs) end
  return true
end

-- How a try that has begun differs from what it asked for, if it does.
function Call.grant(step, try)
  local hold = step.least and not covers(step.hold, step.need) and step.hold or nil
  local isUnsafe = step.unsafe and not try.unsafe or nil
  local key = step.key ~= try.key and step.key or nil
  return (hold or isUnsafe or key) and { step = step.number, hold = hold, isUnsafe = isUnsafe, key = key }
end

-- Takes back a try that was never made.
function Call.retract(agent, step)
  step.begun = step.wasBegun
  Call.conclude(agent, step, { cost = {}, unsent = true })
end

function Call.admit(agent, step, hasWaited)
  Holds.take(agent, step)
  if hasWaited then Outcomes.ready(agent, step) end
end

function Call.decide(agent, step, decision)
  if decision.outcome then Effects.finish(agent, step, decision.outcome, true) end
  if decision.outcome then return Outcomes.resolve(agent, step, Json.raw(decision.outcome)) end
  step.begun, step.doubt, step.clearedAt = nil, nil, now
  Records.save(step)
  Outcomes.ready(agent, step)
end

function Call.onTimer(agent, step)
  if step.slot then return Rates.release(agent, step, false) end
  if step.awaitsBreaker then return Outcomes.refuse(agent, step, Breakers.refusal(step)) end
  Approvals.expire(agent, step)
  Outcomes.refuse(agent, step, {
    code = "unknown_outcome",
    message = 'The tool "' .. step.capability.name .. '" was interrupted, and nobody said in time what came of it. '
      .. "Check whether it had its effect before calling it again.",
  })
end

function Call.close(agent, step)
  if step.unsafe and step.begun and agent.state == "ended" then Tasks.noteInterrupted(agent, step.capability.name) end
  if step.call then return Call.conclude(agent, step) end
  releaseGrants(agent, step)
  if step.rate and step.line then Rates.review(step.capability.name) end
end

return Call
