--[[ How many replicas must have a write before anyone acts on it. Processes work that out (see durability/verdict.ts),
  and keep it in the hash `eras`:
  replicas    the count
  countedOn   the replication id of the primary that it was counted on
  countFrom   a replica raises the count only once it is past this offset, so that a stuck one does not undo a lowering
  keptUntil   the replicas have confirmed all that was written before this time
  volatile    `<run id> <time>`: the last sight of a primary that relies on its replicas, and does not sync every write
]]

-- While this key exists no call begins. It expires, in case no process that enforces durability is left to delete it.
Replicas.SWITCH = "undurable"
local SWITCH_MS = 10000

-- Such a primary comes back from a restart with less than it acknowledged, and its replicas then copy that.
-- A replica that was promoted has been up since before the old primary was last seen.
function Replicas.mayHaveRestarted()
  local server, seenAt = string.match(redis.call("HGET", Eras.key, "volatile") or "", "^(%x+) (%d+)$")
  local uptime = server and Eras.info("server", "uptime_in_seconds:(%d+)")
  return uptime and server ~= Eras.info("server", "run_id:(%x+)") and (time[1] - uptime + 1) * 1000 > tonumber(seenAt)
end

-- Whether a failover could still lose what was written at that time.
function Replicas.mayLack(at)
  local stored = redis.call("HMGET", Eras.key, "replicas", "keptUntil")
  return (tonumber(stored[1]) or 0) > 0 and at - (now - realNow) >= (tonumber(stored[2]) or 0)
end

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
  if args.problem then return redis.call("SET", key, args.problem, "PX", SWITCH_MS) and true end
  if redis.call("DEL", key) == 1 then reply.sweepInMs = 0 end
end
