-- Reading, writing and watching the blackboard.
local Outcomes = require("agent/outcomes")
local Json = require("kernel/json")
local Board = require("peers/board")
local Kinds = require("run/kinds")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Waits = require("run/waits")

Kinds.read = {
  ask = function(agent, step) Outcomes.resolve(agent, step, { value = Board.read(agent.run, step.key) }) end,
}

-- Resolves with one batch of the entries after version `after`, and the newest version.
Kinds.history = {
  ask = function(agent, step)
    local entries = Board.after(agent.run, step.key, step.after)
    Outcomes.resolve(agent, step, { value = { entries = entries, newest = Board.head(agent.run, step.key).version } })
  end,
}

local function keepConflict(agent, step, head)
  redis.call("RPUSH", Runs.key(agent.run, "conflicts"), Json.encode({
    key = step.key, value = Json.raw(step.value), writer = agent.id, at = now,
    expectedVersion = step.expectedVersion, version = head.version, winner = head.writer, reason = Json.raw(step.reason),
  }))
  Outcomes.resolve(agent, step, { value = { ok = false, version = head.version, current = Board.read(agent.run, step.key).entry } })
end

-- A fact is written only over `expectedVersion`. `unlock` is the step of a lock to give up if it is.
-- With a `reason` (JSON), it is an edit that its document's check has refused, and is only kept.
Kinds.write = {
  ask = function(agent, step)
    local refused = Board.refusal(agent.run, step.key, step.as)
    if refused then return Outcomes.refuse(agent, step, refused) end
    local head = Board.head(agent.run, step.key)
    if step.reason or step.as == "fact" and head.version ~= step.expectedVersion then return keepConflict(agent, step, head) end
    Outcomes.resolve(agent, step, { value = { ok = true, version = Board.write(agent, step.key, step.as, step.value, step.gist) } })
    local lock = step.unlock and Steps.get(agent, step.unlock)
    if lock then Outcomes.close(agent, lock) end
  end,
}

Kinds.watch = {
  ask = function(agent, step)
    local version = Board.head(agent.run, step.key).version
    if version > (step.afterVersion or version) then return Kinds.read.ask(agent, step) end
    Board.watch(agent, step, step.afterVersion or version)
    if step.timeoutMs then Steps.setTimer(agent, step, step.timeoutMs) end
  end,
  onTimer = function(agent, step) Outcomes.timeOut(agent, step, 'a change to "' .. step.key .. '"') end,
  waitsOn = Waits.onAnyone,
}
