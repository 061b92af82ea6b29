--[[ Model calls that begin with the same bytes carry the same `prefix`. One goes first, and the others wait until its
  provider has begun to answer: only then can they read from its cache what each would otherwise pay to write there.
]]
local Outcomes = require("agent/outcomes")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Lines = require("run/lines")
local Runs = require("run/runs")
local Waits = require("run/waits")

local Warmups = {}

-- Providers keep an unused entry for five minutes or more.
local WARM_MS = 240000

local function stateOf(agent, step) return Records.get(Runs.key(agent.run), "warmup:" .. step.prefix) end

-- Whether the step may go on. If not, it will get a `ready` entry.
function Warmups.admit(agent, step)
  local state = stateOf(agent, step)
  if not state or state.warmUntil then return true end
  Lines.join(agent, step, Lines.key(agent.run, "warmup", step.prefix))
  Waits.setExit(agent, step, true)
end

function Warmups.begin(agent, step)
  local state = stateOf(agent, step)
  if state and now < state.warmUntil then return end
  if state then Records.delete(state) end
  Records.create(Runs.key(agent.run), "warmup:" .. step.prefix, {})
  step.isWarming = true
end

-- If the first call has failed, the first of the others to come back takes its place.
function Warmups.finish(agent, step, isWarm)
  local state = stateOf(agent, step)
  state.warmUntil, step.isWarming = now + (isWarm and WARM_MS or 0), nil
  Records.save(state)
  Records.save(step)
  Deferred.add("endWarmup", Lines.key(agent.run, "warmup", step.prefix))
end

function Deferred.work.endWarmup(line)
  return Lines.drain(line, function(agent, step)
    Waits.setExit(agent, step, false)
    Outcomes.ready(agent, step)
  end)
end

return Warmups
