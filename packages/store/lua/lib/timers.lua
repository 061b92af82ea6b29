-- Deadlines, named `<run>.<index>` after a task; steps' timers, `<run>.<index>.<step>`; `rate <model>`;
-- `breaker <name>`; and `closing <run>.<index>`.
local key = prefix .. "timers"

local function sweepBy(at)
  reply.sweepInMs = math.min(reply.sweepInMs or math.huge, math.max(0, at - now))
end

function Timers.set(name, at)
  redis.call("ZADD", key, at, name)
  sweepBy(at)
end

function Timers.clear(name)
  redis.call("ZREM", key, name)
end

local function ringFor(agent, number)
  local subject = number and agent or Agents.owner(agent)
  -- A step's timer may be late, and a deadline that has also passed comes first.
  local isLive = Ending.isLive(subject)
  if not number then return isLive or Ending.expire(subject) end
  if not isLive then return end
  local step = assert(Steps.get(agent, number), "a step is missing")
  Steps.kindOf(step).ring(agent, step)
end

local CHORES = { rate = "pace", closing = "endClosing", breaker = "reopen" }

local function ring(name)
  local kind, subject = string.match(name, "^(%a+) (.*)$")
  if kind then return Chores.add(CHORES[kind] or kind, subject) end
  local agent, number = Agents.at(name)
  if agent then Faults.guard(agent.run, ringFor, agent, number) else Faults.dangling(name) end
end

function Timers.fire()
  while true do
    local earliest = redis.call("ZRANGE", key, 0, 0, "WITHSCORES")
    if not earliest[1] then return end
    local at = tonumber(earliest[2])
    if at > now or not Chores.spend(1) then return sweepBy(at) end
    Timers.clear(earliest[1])
    Faults.guard(nil, ring, earliest[1])
  end
end
