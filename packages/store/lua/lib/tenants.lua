--[[ A tenant's runs. `tenant:<hash>:runs` has all that are kept. Under a cap, `:working` has those that have a place, and
  `:queued` the rest, in order. A run that is behind another in its thread is in neither.
]]

function Tenants.key(tenant, part)
  return prefix .. "tenant:" .. redis.sha1hex(tenant) .. ":" .. part
end

function Tenants.caps(tenant)
  local policy = Fleet.policy()
  return policy and policy.caps and (Records.get(prefix .. "caps", tenant) or policy.caps.eachTenant) or {}
end

-- Lets a run's first agent go to a worker, now or when its tenant has a place.
function Tenants.enter(run, first)
  if not (run.tenant and Tenants.caps(run.tenant).runs) then return Delivery.queue(first) end
  Delivery.withdraw(first)
  redis.call("ZADD", Tenants.key(run.tenant, "queued"), redis.call("HINCRBY", prefix .. "meta", "tickets", 1), run.id)
  if redis.call("SCARD", Tenants.key(run.tenant, "working")) >= Tenants.caps(run.tenant).runs then
    Deadlines.inherit(first, redis.call("GET", Tenants.key(run.tenant, "movedTo")))
  end
  Chores.add("admitRuns", run.tenant)
end

function Tenants.leave(run)
  redis.call("ZREM", Tenants.key(run.tenant, "queued"), run.id)
  if redis.call("SREM", Tenants.key(run.tenant, "working"), run.id) == 1 then Chores.add("admitRuns", run.tenant) end
end

function Chores.admitRuns(tenant)
  local working = Tenants.key(tenant, "working")
  while redis.call("SCARD", working) < (Tenants.caps(tenant).runs or math.huge) do
    if not Chores.spend(1) then return false end
    local id = redis.call("ZPOPMIN", Tenants.key(tenant, "queued"))[1]
    if not id then break end
    local first = Agents.at(id .. ".0")
    if not first then
      Faults.dangling(id)
    elseif first.state ~= "ended" then
      redis.call("SADD", working, id)
      Faults.guard(id, Delivery.queue, first)
    end
  end
  return true
end

-- Takes back the places of runs whose keys are gone.
function Chores.freePlaces(tenant)
  for _, id in ipairs(redis.call("SMEMBERS", Tenants.key(tenant, "working"))) do
    if not Runs.get(id) then Tenants.leave({ id = id, tenant = tenant }) end
  end
  return true
end
