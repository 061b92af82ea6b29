--[[ A tenant's runs. `tenant:<hash>:runs` has all that are kept. Under a cap, `:working` has those that have a place, and
  `:queued` the rest, in order. A run that is behind another in its thread is in neither.
  So that it can be erased, `:threads` and `:artifacts` list those that it has, and `:deleting` its runs that are half deleted.
]]
local Fleet = require("kernel/fleet")
local Records = require("kernel/records")

local Tenants = {}

function Tenants.key(tenant, part)
  return prefix .. "tenant:" .. redis.sha1hex(tenant) .. ":" .. part
end

-- The name of its slice of the `runs` cap.
function Tenants.slice(tenant)
  return "runs " .. tenant
end

-- Caps that were set at run time, as JSON, and each such tenant by when its were last set. Registering leaves them alone.
Tenants.ownCaps, Tenants.capsChanges = prefix .. "ownCaps", prefix .. "capsChanges"

local NONE, ownOf = {}, {}

function Tenants.caps(tenant)
  local policy = Fleet.policy()
  local defined = policy and policy.caps and (Records.get(prefix .. "caps", tenant) or policy.caps.eachTenant) or NONE
  ownOf[tenant] = ownOf[tenant] or cjson.decode(redis.call("HGET", Tenants.ownCaps, tenant) or "{}")
  local own = ownOf[tenant]
  return next(own) and { day = own.day or defined.day, month = own.month or defined.month, runs = own.runs or defined.runs } or defined
end

function Tenants.setCaps(tenant, caps, at)
  ownOf[tenant] = nil
  redis.call("HSET", Tenants.ownCaps, tenant, caps)
  redis.call("ZADD", Tenants.capsChanges, string.format("%d", at), tenant)
end

-- See erase.lua.
Tenants.erasing = prefix .. "erasing"

function Tenants.isBeingErased(tenant)
  return redis.call("ZSCORE", Tenants.erasing, tenant) ~= false
end

-- For a tenant that has no runs left.
function Tenants.forget(tenant)
  ownOf[tenant] = nil
  redis.call("HDEL", Tenants.ownCaps, tenant)
  redis.call("ZREM", Tenants.capsChanges, tenant)
  for _, part in ipairs({ "working", "queued", "movedTo", "tallies", "decided" }) do redis.call("UNLINK", Tenants.key(tenant, part)) end
end

function Tenants.capsChangedAt()
  return tonumber(redis.call("ZRANGE", Tenants.capsChanges, -1, -1, "WITHSCORES")[2] or 0)
end

return Tenants
