--[[ How many replicas must have a write before anyone acts on it. Processes work that out (see durability/verdict.ts),
  and keep it in the hash `eras`:
  replicas    the count
  countedOn   the replication id of the primary that it was counted on
  countFrom   a replica raises the count only once it is past this offset, so that a stuck one does not undo a lowering
  keptUntil   the replicas have confirmed all that was written before this time
  volatile    `<run id> <time>`: the last sight of a primary that relies on its replicas, and does not sync every write
]]
local Eras = require("durability/eras")

local Replicas = {}

-- While this key exists no call begins. It expires, in case no process that enforces durability is left to delete it.
Replicas.SWITCH = "undurable"
Replicas.SWITCH_MS = 10000

-- Whether a failover could still lose what was written at that time.
function Replicas.mayLack(at)
  local stored = redis.call("HMGET", Eras.key, "replicas", "keptUntil")
  return (tonumber(stored[1]) or 0) > 0 and at - (now - realNow) >= (tonumber(stored[2]) or 0)
end

return Replicas
