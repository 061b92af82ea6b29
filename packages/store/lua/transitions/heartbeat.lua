local Delivery = require("agent/delivery")
local Pauses = require("agent/pauses")
local Breakers = require("calls/breakers")
local Leases = require("fleet/leases")
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")

--[[ Renews a worker's lease on all of its turns, and returns its signals.
  Args    worker, leaseMs (0 gives up its turns and `roles`), after (the id of the last signal that it has seen)
          switches, breakers, instances  those that would stop one of its calls in flight
  Reply   { signals, last, registered, tripped (those of them that are on, open or ended) }
  Resend  safe: a signal is dropped only once the worker has said that it saw it
]]
function Transitions.heartbeat(args)
  local key, signals, last = prefix .. "signals:" .. args.worker, {}, args.after
  Leases.renew(args.worker, args.leaseMs)
  Leases.noteConnection(args.worker)
  if args.leaseMs == 0 then
    for _, role in ipairs(args.roles or {}) do redis.call("ZREM", Delivery.servingKey(role), args.worker) end
    Leases.reclaim(args.worker)
    redis.call("DEL", key)
  end
  redis.call("XTRIM", key, "MINID", args.after)
  for position, entry in ipairs(redis.call("XRANGE", key, "(" .. args.after, "+", "COUNT", Batch.ITEMS)) do
    signals[position], last = entry[2][2], entry[1]
  end
  local tripped = {}
  for _, switch in ipairs(args.switches or {}) do
    if Pauses.isOn(switch) then tripped[#tripped + 1] = switch end
  end
  for _, breaker in ipairs(args.breakers or {}) do
    if Breakers.isOpen(breaker) then tripped[#tripped + 1] = breaker end
  end
  for _, ref in ipairs(args.instances or {}) do
    local agent = Agents.at(ref)
    if not agent or agent.state == "ended" then tripped[#tripped + 1] = ref end
  end
  return { signals = Json.list(signals), last = last, registered = Fleet.policy() ~= nil, tripped = Json.list(tripped) }
end
