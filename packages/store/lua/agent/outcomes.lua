-- How a step ends, and how its handler is told.
local Approvals = require("agent/approvals")
local Delivery = require("agent/delivery")
local Pauses = require("agent/pauses")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Journal = require("run/journal")
local Lines = require("run/lines")
local Spans = require("run/spans")
local Steps = require("run/steps")
local Waits = require("run/waits")

local Outcomes = {}

-- What takes a step out of a line that has more to it than the line, by the field that such a step has.
Outcomes.leavers = registry("Outcomes.leavers", {})

function Outcomes.close(agent, step)
  local close = Steps.kindOf(step).close
  if close then close(agent, step) end
  if step.queue then Outcomes.leavers.queue(agent, step) end
  if step.capped then Outcomes.leavers.capped(agent, step) end
  if step.topUp then Outcomes.leavers.topUp(agent, step) end
  if step.line then Lines.leave(agent, step) end
  if step.paused then Pauses.remove(agent, step) end
  if step.approval then
    local reason = agent.state == "ended" and "Its agent ended first." or "The call reported its own outcome."
    Approvals.lapse(agent, step, "withdrawn", reason)
  end
  Steps.clearTimer(step)
  Waits.setExit(agent, step, false)
  Records.delete(step)
  agent.open = agent.open - 1
  Records.save(agent)
end

local function tell(agent, entry)
  if agent.state == "ended" then return end
  Journal.append(agent, entry)
  Delivery.notify(agent)
end

-- Gives a step its outcome, { value } or { error }, and leaves its record open.
function Outcomes.answer(agent, step, outcome)
  tell(agent, Json.encode({ step = step.number, outcome = outcome }))
end

function Outcomes.resolve(agent, step, outcome)
  Outcomes.close(agent, step)
  Outcomes.answer(agent, step, outcome)
end

function Outcomes.refuse(agent, step, error)
  Waits.report(agent, step, error.code == "timeout" and "timed_out" or "failed")
  Outcomes.resolve(agent, step, { error = error })
end

function Outcomes.timeOut(agent, step, awaited)
  local message = "Waited " .. step.timeoutMs .. " ms for " .. awaited .. ". Catch this error, or raise timeoutMs."
  Outcomes.refuse(agent, step, { code = "timeout", stopReason = "deadline", message = message })
end

-- Resolves a step with an envelope, which becomes the cause of what the instance sends next.
function Outcomes.deliver(agent, step, seq, id)
  agent.cause = id
  Spans.link(agent, seq)
  Outcomes.close(agent, step)
  tell(agent, step.number .. " " .. seq)
end

function Outcomes.ready(agent, step)
  tell(agent, Json.encode({ ready = step.number }))
end

return Outcomes
