--[[ Gets an instance to a worker. A live instance is always in one of four states, and only this file moves it:
  due      in `due:<role>`, by the microsecond at which it became so; a suspect is elsewhere (see trials.lua)
  running  in `turns:<worker>`, for as long as that worker's lease lasts
  waiting  nowhere; the next entry in its journal makes it due, unless the kill switch has paused it
  parked   in `parked`, until it is tried again
]]
local Pauses = require("agent/pauses")
local Suspects = require("agent/suspects")
local Channels = require("kernel/channels")
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Waits = require("run/waits")

local Delivery = {}

-- How long a worker that was woken is taken to be on its way.
local WAKE_MS = 1000
local lastDue = realMicros

-- By role: those that may have instances due with no worker on the way; those of which the caller has taken what it can;
-- and the turns that the caller has just let go.
Delivery.woken, Delivery.tried, Delivery.freed = {}, {}, {}

function Delivery.dueKey(role)
  return prefix .. "due:" .. role
end

local function queueOf(agent)
  return agent.company and Suspects.dueKey(agent.role) or Delivery.dueKey(agent.role)
end

-- The message is only a shortcut: a worker that misses it finds the stream's entry at its next heartbeat.
local function signal(worker, text)
  local key = prefix .. "signals:" .. worker
  redis.call("XADD", key, "*", "signal", text)
  redis.call("PEXPIRE", key, 3600000)
  Channels.publish(key, text)
end

-- Takes an instance out of its present state. A worker that is running it is told, unless it is the caller.
function Delivery.withdraw(agent, isEnding)
  if agent.state == "due" then
    redis.call("ZREM", queueOf(agent), Agents.ref(agent))
  elseif agent.state == "parked" then
    redis.call("ZREM", prefix .. "parked", Agents.ref(agent))
  elseif agent.state == "running" then
    redis.call("SREM", prefix .. "turns:" .. agent.worker, Agents.ref(agent))
    if agent.company then redis.call("ZREM", Suspects.runningKey(agent.worker), Agents.ref(agent)) end
    Stats.add(-1, "running", agent.role)
    if Delivery.caller == agent then
      add(Delivery.freed, agent.role, 1)
    else
      signal(agent.worker, Agents.ref(agent) .. (isEnding and ".ended" or ""))
    end
  end
  if agent.paused then Pauses.remove(agent) end
  Waits.setBlocked(agent, false)
  agent.state, agent.worker, agent.signalled, agent.told = "waiting", nil, nil, nil
  Records.save(agent)
end

function Delivery.queue(agent)
  Delivery.withdraw(agent)
  agent.state, lastDue, Delivery.woken[agent.role] = "due", lastDue + 1, true
  redis.call("ZADD", queueOf(agent), agent.company or lastDue, Agents.ref(agent))
end

-- The workers that have polled for a role lately, by when.
function Delivery.servingKey(role)
  return prefix .. "serving:" .. role
end

-- True if one of the role's workers has heard that it has instances due.
local function tellWorker(role)
  local worker = redis.call("ZRANDMEMBER", Delivery.servingKey(role))
  return worker and Channels.publish(prefix .. "signals:" .. worker, "due " .. role) > 0
end

--[[ Ends a script: wakes a worker for each role that is left with instances due. One is enough, since it has another woken
  for what it cannot take. The first is told directly. After that, the caller adds a BullMQ job, which goes to one with room.
  If either is lost, workers find the instances when they poll.
]]
function Delivery.wakeWorkers()
  for role in pairs(Delivery.woken) do
    local isDue = redis.call("EXISTS", Delivery.dueKey(role)) == 1
    local needsWorker = isDue and redis.call("SET", prefix .. "bell:" .. role, "", "NX", "PX", WAKE_MS)
    if needsWorker and (Delivery.tried[role] or not tellWorker(role)) then
      reply.jobs = reply.jobs or {}
      table.insert(reply.jobs, role)
    end
  end
end

function Delivery.noteWoken(role)
  redis.call("DEL", prefix .. "bell:" .. role)
  Delivery.woken[role] = true
end

function Delivery.lease(agent, worker)
  Delivery.withdraw(agent)
  Stats.add(1, "running", agent.role)
  if agent.index == 0 and agent.epoch == 0 then Runs.touch(agent.run) end
  -- A plain count would give out an epoch again after a failover that lost the last claim.
  agent.state, agent.worker, agent.epoch = "running", worker, math.max(agent.epoch + 1, realNow)
  agent.activeAt, agent.told = realNow, agent.entries
  redis.call("SADD", prefix .. "turns:" .. worker, Agents.ref(agent))
  if agent.company then redis.call("ZADD", Suspects.runningKey(worker), agent.company, Agents.ref(agent)) end
end

function Delivery.park(agent)
  Delivery.withdraw(agent)
  agent.state = "parked"
  redis.call("ZADD", prefix .. "parked", now, Agents.ref(agent))
end

function Delivery.pause(agent, switch)
  Delivery.withdraw(agent)
  Pauses.add(agent, nil, switch)
end

-- There is something new in this instance's journal.
function Delivery.notify(agent)
  if agent.state == "waiting" and not agent.paused then return Delivery.queue(agent) end
  if agent.state ~= "running" or agent.signalled or Delivery.caller == agent then return end
  agent.signalled = true
  signal(agent.worker, Agents.ref(agent) .. "." .. agent.entries)
end

--[[ The instance that `turn` names, if that turn is still the one that may write for it. `told` is how much of the journal
  the turn can have been given, and `from` how much it has. It has more only if Redis has lost writes, as in a failover.
  Other entries may have taken the place of those, so the next turn replays what is there now.
]]
function Delivery.fence(turn)
  local agent = Agents.at(turn.ref)
  if not agent or agent.state ~= "running" or agent.epoch ~= turn.epoch then return nil end
  if (turn.from or 0) > (agent.told or agent.entries) then
    Delivery.queue(agent)
    return nil
  end
  Delivery.caller, agent.activeAt = agent, realNow
  return agent
end

-- An instance has done something, so it is no suspect.
function Delivery.acquit(agent)
  -- A worker that was only frozen may report a call while its instance is due again, among the suspects.
  local isDueApart = agent.company and agent.state == "due"
  if isDueApart then Delivery.withdraw(agent) end
  if agent.company then Suspects.forget(Agents.ref(agent), agent.worker) end
  agent.losses, agent.company, agent.wasLast = nil, nil, nil
  Records.save(agent)
  if isDueApart then Delivery.queue(agent) end
end

return Delivery
