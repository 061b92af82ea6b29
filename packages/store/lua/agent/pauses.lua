--[[ The kill switch. Scripts only look at its keys, so it works however they were set.
  `kill` and `kill:role:<name>` pause instances; `kill:tool:<name>` and `kill:model:<name>` pause calls, as does
  the switch of replicas.lua.
  What is paused is in `paused:<switch>`, and the set `pauses` names the switches that have any.
  Shard 0 has the keys that count. Other shards have copies, which `copiedSwitches` names.
]]
local Channels = require("kernel/channels")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Waits = require("run/waits")

local Pauses = {}

Pauses.copiedKey = prefix .. "copiedSwitches"

local known = {}

function Pauses.forget()
  known = {}
end

function Pauses.isOn(switch)
  if known[switch] == nil then known[switch] = redis.call("EXISTS", prefix .. switch) == 1 end
  return known[switch]
end

-- The key says who first turned it on. The notice only saves workers the wait for their next heartbeat.
function Pauses.set(switch, isOn, isCopy, by)
  if isOn then redis.call("SET", prefix .. switch, Json.encode({ at = now, by = by }), "NX") else redis.call("DEL", prefix .. switch) end
  if isCopy and isOn then redis.call("SADD", Pauses.copiedKey, switch) else redis.call("SREM", Pauses.copiedKey, switch) end
  if isCopy and not isOn then reply.sweepInMs = 0 end
  known[switch] = isOn
  Channels.notify(prefix .. "switches")
end

-- The switch that stops this instance, if one is on.
function Pauses.over(agent)
  local ofRole = "kill:role:" .. agent.role
  return Pauses.isOn("kill") and "kill" or Pauses.isOn(ofRole) and ofRole or nil
end

-- `step` is nil for a whole instance, which Delivery.pause withdraws first.
function Pauses.add(agent, step, switch)
  local subject = step or agent
  subject.paused = switch
  Records.save(subject)
  Runs.count(agent, "paused", 1)
  if step then Waits.setExit(agent, step, true) end
  redis.call("ZADD", prefix .. "paused:" .. switch, now, step and Steps.ref(agent, step) or Agents.ref(agent))
  redis.call("SADD", prefix .. "pauses", switch)
end

function Pauses.remove(agent, step)
  local subject = step or agent
  redis.call("ZREM", prefix .. "paused:" .. subject.paused, step and Steps.ref(agent, step) or Agents.ref(agent))
  subject.paused = nil
  Records.save(subject)
  Runs.count(agent, "paused", -1)
  if step then Waits.setExit(agent, step, false) end
end

return Pauses
