local Leases = require("fleet/leases")
local Schedules = require("fleet/schedules")
local TenantCaps = require("fleet/tenant-caps")
local Deferred = require("kernel/deferred")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Transitions = require("kernel/transitions")
local Outbox = require("run/outbox")
local Tenants = require("run/tenants")

--[[ Records the fleet's roles and policies, in place of any earlier ones.
  Args    policy and tenants (the caps of those that have their own), for scripts; registry (JSON), for clients, and its digest
          schedules and release (see schedules.lua); webhooks (JSON); worker and leaseMs, if it is a worker's
          isOneOff   of a command that stops with its own runs. It sets no schedule, and nothing at all while `deployed` is 1
          isPrivate  it is a one-off's in a folder's private Redis. That makes `deployed` 0, which keeps only the webhooks
  Resend  safe
]]
function Transitions.register(args)
  local deployed = redis.call("HGET", prefix .. "meta", "deployed")
  if args.isOneOff and deployed == "1" then
    if not args.isPrivate then return true end
    redis.call("HSET", prefix .. "meta", "deployed", 0)
  end
  Fleet.stampFormat()
  args.policy.digest, args.policy.registeredAt = args.digest, now
  Records.create(prefix .. "meta", "policy", args.policy)
  redis.call("HSET", prefix .. "meta", "registry", args.registry, "digest", args.digest, "revision", string.format("%d", realMicros))
  redis.call("UNLINK", prefix .. "caps")
  for _, named in ipairs(args.tenants or {}) do Records.create(prefix .. "caps", named.tenant, named.caps) end
  if not args.isOneOff then
    redis.call("HSET", prefix .. "meta", "deployed", 1)
    -- Its schedules count on it from now, and not only from its first heartbeat.
    if args.worker and args.schedules[1] then Leases.renew(args.worker, args.leaseMs) end
    Schedules.define(args.schedules, args.release, args.worker)
  end
  if not args.isOneOff or not deployed then Outbox.define(args.webhooks) end
  Deferred.add("adopt")
  return true
end

-- Reply  { digest, registry }, or nothing before a worker has registered
function Transitions.readRegistry()
  local stored = redis.call("HMGET", prefix .. "meta", "digest", "registry")
  return stored[1] and { digest = stored[1], registry = Json.raw(stored[2]) } or nil
end

--[[ On shard 0: sets the caps of one tenant, in place of any that were set so before.
  Args    tenant, caps (JSON)
  Resend  safe, unless another has set them since
]]
function Transitions.setCaps(args)
  Fleet.stampFormat()
  TenantCaps.set(args.tenant, args.caps, math.max(realMicros, Tenants.capsChangedAt() + 1))
  return true
end

--[[ On shard 0: the copies of the secret that keyed hashes come from, each sealed under one key (see keyring.ts).
  Args    copies  by key id: to add, if there are still just the `had` that the caller saw
  Reply   all of them
  Resend  safe
]]
function Transitions.shareSecret(args)
  local key, all = prefix .. "keyring", {}
  for id, copy in pairs(redis.call("HLEN", key) == args.had and args.copies or {}) do redis.call("HSET", key, id, copy) end
  local fields = redis.call("HGETALL", key)
  for position = 1, #fields, 2 do all[fields[position]] = fields[position + 1] end
  return all
end
