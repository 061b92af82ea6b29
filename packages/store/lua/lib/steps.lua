--[[ A step is one thing that a handler asked for. It has a record until it has an outcome.
  Each kind of step is a table in `Kinds`, with those of these functions that it needs:
  ask(agent, step)               it has just been asked
  admit(agent, step, hasWaited)  the budget has room for `step.need`
  ring(agent, step)              its timer is up
  decide(agent, step, decision)  a person has answered its question
  waitsOn(agent, step)           its edges in the wait-for graph (see waits.lua)
  close(agent, step)             it is over, with an outcome or because its instance ended
]]

local key = memoized(function(agent)
  return Runs.key(agent.run, "steps:" .. agent.index)
end)
Steps.key = key

function Steps.ref(agent, step)
  return Agents.ref(agent) .. "." .. step.number
end

function Steps.kindOf(step)
  return Kinds[step.kind] or error('this release knows no step of the kind "' .. tostring(step.kind) .. '"', 0)
end

function Steps.get(agent, number)
  return Records.get(key(agent), tonumber(number))
end

-- Up to `count` open steps, in no particular order.
function Steps.some(agent, count)
  Records.flush()
  local steps = {}
  for position, number in ipairs(redis.call("HRANDFIELD", key(agent), count)) do
    steps[position] = assert(Steps.get(agent, number), "a step is unreadable")
  end
  return steps
end

function Steps.ask(agent, ask)
  local step = ask.request
  step.number, step.hash, agent.steps, agent.open = ask.step, ask.hash, ask.step, agent.open + 1
  if ask.step == 1 then agent.format = FORMAT end
  Journal.append(agent, Json.encode({ ask = ask.step, label = Json.raw(ask.label), hash = ask.hash, seq = Runs.get(agent.run).seq }))
  Records.create(key(agent), step.number, step)
  local asked = Steps.kindOf(step).ask
  if asked then asked(agent, step) end
end

function Steps.setTimer(agent, step, delayMs)
  if not step.holding then Deadlines.allow(agent, delayMs) end
  step.timer = Steps.ref(agent, step)
  Records.save(step)
  Timers.set(step.timer, now + delayMs)
end

function Steps.clearTimer(step)
  if step.timer then Timers.clear(step.timer) end
  step.timer = nil
  Records.save(step)
end

function Steps.close(agent, step)
  local close = Steps.kindOf(step).close
  if close then close(agent, step) end
  if step.queue then Admission.leave(agent, step) end
  if step.capped then Caps.leave(agent, step) end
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
function Steps.answer(agent, step, outcome)
  tell(agent, Json.encode({ step = step.number, outcome = outcome }))
end

function Steps.resolve(agent, step, outcome)
  Steps.close(agent, step)
  Steps.answer(agent, step, outcome)
end

function Steps.refuse(agent, step, error)
  Steps.resolve(agent, step, { error = error })
end

function Steps.timeOut(agent, step, awaited)
  local message = "Waited " .. step.timeoutMs .. " ms for " .. awaited .. ". Catch this error, or raise timeoutMs."
  Steps.refuse(agent, step, { code = "timeout", stopReason = "deadline", message = message })
end

-- Resolves a step with an envelope, which becomes the cause of what the instance sends next.
function Steps.deliver(agent, step, seq, id)
  agent.cause = id
  Spans.link(agent, seq)
  Steps.close(agent, step)
  tell(agent, step.number .. " " .. seq)
end

function Steps.ready(agent, step)
  tell(agent, Json.encode({ ready = step.number }))
end
