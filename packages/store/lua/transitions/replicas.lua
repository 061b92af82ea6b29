-- What processes have found out about Redis's durability.
local Eras = require("durability/eras")
local Replicas = require("durability/replicas")
local Transitions = require("kernel/transitions")

--[[ Stores the count, unless another process has changed it since it was read.
  Args    was, now  each { replicas, countedOn, countFrom }
          volatile  the server's run id, if it relies on its replicas alone
  Reply   whether it was stored
  Resend  safe
]]
function Transitions.countReplicas(args)
  Eras.follow()
  local stored = redis.call("HMGET", Eras.key, "replicas", "countedOn")
  if (tonumber(stored[1]) or 0) ~= args.was.replicas or (stored[2] or "") ~= args.was.countedOn then return false end
  redis.call("HSET", Eras.key, "replicas", args.now.replicas, "countedOn", args.now.countedOn, "countFrom", args.now.countFrom,
    "volatile", args.volatile and string.format("%s %d", args.volatile, realNow) or "")
  return true
end

--[[ Pauses new calls, or lets them go on.
  Args    problem    why writes could be lost; absent if they cannot
          keptUntil  absent if the process has seen no replica confirm anything
  Resend  safe
]]
function Transitions.noteDurability(args)
  if args.keptUntil and args.keptUntil > (tonumber(redis.call("HGET", Eras.key, "keptUntil")) or 0) then
    redis.call("HSET", Eras.key, "keptUntil", args.keptUntil)
  end
  local key = prefix .. Replicas.SWITCH
  if args.problem then return redis.call("SET", key, args.problem, "PX", Replicas.SWITCH_MS) and true end
  if redis.call("DEL", key) == 1 then reply.sweepInMs = 0 end
end
