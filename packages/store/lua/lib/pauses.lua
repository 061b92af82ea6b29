--[[ The kill switch. Scripts only look at its keys, so it works however they were set.
  `kill` and `kill:role:<name>` pause instances; `kill:tool:<name>` and `kill:model:<name>` pause calls, as does
  the switch of replicas.lua.
  What is paused is in `paused:<switch>`, and the set `pauses` names the switches that have any.
]]
local known = {}

function Pauses.forget()
  known = {}
end

function Pauses.isOn(switch)
  if known[switch] == nil then known[switch] = redis.call("EXISTS", prefix .. switch) == 1 end
  return known[switch]
end

-- The switch that stops this instance, if one is on.
function Pauses.over(agent)
  local ofRole = "kill:role:" .. agent.role
  return Pauses.isOn("kill") and "kill" or Pauses.isOn(ofRole) and ofRole or nil
end

-- `step` is nil to pause the whole instance.
function Pauses.add(agent, step, switch)
  if not step then Delivery.withdraw(agent) end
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

local function resume(agent, number)
  local step = number and assert(Steps.get(agent, number), "a step is missing")
  Pauses.remove(agent, step)
  if step then Steps.ready(agent, step) else Delivery.queue(agent) end
end

-- Wakes what was paused by switches that are now off.
function Pauses.lift()
  for _, switch in ipairs(redis.call("SMEMBERS", prefix .. "pauses")) do
    local key = prefix .. "paused:" .. switch
    for _, ref in ipairs(Pauses.isOn(switch) and {} or redis.call("ZRANGE", key, 0, BATCH_ITEMS - 1)) do
      if not Chores.spend(1) then return end
      local agent, number = Agents.at(ref)
      if agent then Faults.guard(agent.run, resume, agent, number) else Faults.dangling(ref) end
      redis.call("ZREM", key, ref)
    end
    if redis.call("EXISTS", key) == 0 then redis.call("SREM", prefix .. "pauses", switch) end
  end
end
