-- Putting and reading artifacts, a chunk at a time.
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Storage = require("kernel/storage")
local Transitions = require("kernel/transitions")
local Artifacts = require("run/artifacts")

-- In characters or bytes. A smaller one than the first costs Redis hardly more than a note of where it has gone.
local LEAST_MOVED, LEAST_MOVED_AT_ONCE = 256, 256 * 1024

--[[ Stores one chunk. They are sent in order.
  Args    key, tenant, run (if one is putting it), number, chunk (JSON), length (with the last)
  Reply   whether the artifact is whole
  Resend  safe
]]
function Transitions.putArtifact(args)
  local hash = Artifacts.key(args.key)
  Fleet.stampFormat()
  if not Artifacts.pin(args.key, args.run) then
    -- Its run has been deleted, perhaps with its tenant, and nobody will learn the ref.
    if args.run then return true end
    -- Long enough for a run that is given the ref to wait in a queue, and then be kept.
    local policy = Fleet.policy()
    local keptMs = policy and policy.limits.runTimeoutMs + policy.retentionMs or 8 * 86400000
    Artifacts.keepUntil(args.key, now + math.min(keptMs, args.keptMs or keptMs))
  end
  Artifacts.claim(args.key, args.tenant)
  if redis.call("HEXISTS", hash, "length") == 1 then return true end
  redis.call("HSET", hash, args.number, args.chunk)
  -- A failover may have lost an earlier chunk.
  if not args.length then return false end
  for number = 0, args.number - 1 do
    if redis.call("HEXISTS", hash, number) == 0 then return false end
  end
  redis.call("HSET", hash, "length", args.length)
  local moveAt = args.length >= LEAST_MOVED_AT_ONCE and now or args.length >= LEAST_MOVED and now + Storage.hotMs()
  if moveAt then redis.call("ZADD", Storage.moves, moveAt, "artifacts/" .. args.key) end
  return true
end

-- Reply  { length, chunk (if `number` is given) }; nothing if there is no such artifact. A `run` that reads it keeps it.
--        { inStorage, sum } for a chunk of one that has moved (see redirects.lua)
function Transitions.readArtifact(args)
  local stored = redis.call("HMGET", Artifacts.key(args.key), "length", args.number or "", "sum")
  if not stored[1] then return nil end
  Artifacts.pin(args.key, args.run)
  local draft = args.number and not stored[2] and Artifacts.draftOf(args.key)
  if draft then return { inStorage = Storage.id() .. "/" .. Storage.folder("artifacts/" .. args.key, draft), sum = stored[3] } end
  return { length = tonumber(stored[1]), chunk = Json.raw(stored[2] or nil) }
end
