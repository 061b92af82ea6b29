--[[ A board key's lock, given out first come first served. With `ttlMs` it is a lease, whose fencing number is the
  version of the entry written for it. Without, it is the turn of one `update` or `edit`, and resolves with the present entry.
  The step stays open, `holding`, after it has its outcome: closing it is what frees the lock, however its holder ends.
]]
local Outcomes = require("agent/outcomes")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Board = require("peers/board")
local Agents = require("run/agents")
local Kinds = require("run/kinds")
local Lines = require("run/lines")
local Steps = require("run/steps")
local Waits = require("run/waits")

local function lineKey(run, key) return Lines.key(run, "lock", key) end
local function lockOf(run, key) return Records.get(Board.key(run), "lock:" .. key) end

local function startTerm(agent, step)
  Steps.setTimer(agent, step, step.ttlMs)
  return now + step.ttlMs
end

local function refusal(agent, step)
  return Board.refusal(agent.run, step.key, step.ttlMs and "lease" or step.as or "fact")
end

local function grant(agent, step)
  local refused = refusal(agent, step)
  if refused then return Outcomes.refuse(agent, step, refused) end
  Records.create(Board.key(agent.run), "lock:" .. step.key, { holder = agent.index })
  Steps.clearTimer(step)
  step.holding = true
  Records.save(step)
  if not step.ttlMs then return Outcomes.answer(agent, step, { value = Board.read(agent.run, step.key) }) end
  Waits.report(agent, step, "granted")
  local fence = Board.write(agent, step.key, "lease", Json.encode({ holder = agent.id }))
  Outcomes.answer(agent, step, { value = { fence = fence, expiresAt = startTerm(agent, step) } })
end

function Deferred.work.passLock(run, key)
  while not lockOf(run, key) do
    local agent, step = Lines.first(lineKey(run, key))
    if not agent then return true end
    if not Batch.spend(1) then return false end
    Lines.leave(agent, step)
    if agent.state ~= "ended" then grant(agent, step) end
  end
  return true
end

Kinds.lock = {
  ask = function(agent, step)
    local line, refused = lineKey(agent.run, step.key), refusal(agent, step)
    if refused then return Outcomes.refuse(agent, step, refused) end
    local lock = lockOf(agent.run, step.key)
    local ahead = lock and Agents.get(agent.run, lock.holder) or Lines.first(line)
    if not ahead then return grant(agent, step) end
    step.blocker = step.ttlMs and ahead.id
    Lines.join(agent, step, line)
    Waits.report(agent, step)
    if step.timeoutMs then Steps.setTimer(agent, step, step.timeoutMs) end
  end,

  onTimer = function(agent, step)
    if step.holding then return Outcomes.close(agent, step) end
    Outcomes.timeOut(agent, step, 'the lease "' .. step.key .. '"')
  end,

  close = function(agent, step)
    if not step.holding then return end
    Records.delete(lockOf(agent.run, step.key))
    if step.ttlMs then Board.write(agent, step.key, "lease", "null") end
    Deferred.add("passLock", agent.run, step.key)
  end,

  waitsOn = function(agent, step)
    local lock = lockOf(agent.run, step.key)
    return lock and { lock.holder }
  end,
}

-- Frees the lock of step `held`, or with `renew` starts its term again. Resolves with whether it was still held.
Kinds.unlock = {
  ask = function(agent, step)
    local held = Steps.get(agent, step.held)
    if held and step.renew then startTerm(agent, held) elseif held then Outcomes.close(agent, held) end
    Outcomes.resolve(agent, step, { value = held ~= nil })
  end,
}
