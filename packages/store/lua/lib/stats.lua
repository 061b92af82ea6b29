--[[ Counts for the whole fleet, in the hash `stats`. They change in the same script as what they count, so a crash or a
  resend cannot put them out. A field is a name and its labels, joined by spaces.
]]
local changes = {}

function Stats.add(amount, name, first, second)
  if amount ~= 0 then add(changes, second and name .. " " .. first .. " " .. second or name .. " " .. first, amount) end
end

function Stats.running(role)
  return tonumber(redis.call("HGET", prefix .. "stats", "running " .. role) or 0) + (changes["running " .. role] or 0)
end

function Stats.flush()
  for field, amount in pairs(changes) do redis.call("HINCRBY", prefix .. "stats", field, string.format("%d", amount)) end
end

-- A turn that was dropped has no record to say what its role was, so the running turns are counted afresh.
function Chores.recount()
  for role in pairs(Fleet.policy().roles) do Stats.add(-Stats.running(role), "running", role) end
  for _, worker in ipairs(redis.call("ZRANGE", prefix .. "workers", 0, -1)) do
    for _, ref in ipairs(redis.call("SMEMBERS", prefix .. "turns:" .. worker)) do
      local agent = Agents.get(string.match(ref, "^(%w+)%.(%d+)$"))
      if agent and Fleet.role(agent.role) then Stats.add(1, "running", agent.role) end
    end
  end
  return true
end

--[[ How many turns of each role are due or running, a dead worker's included. What a kill switch stops is not due.
  Args    roles
  Reply   { due, running } for each
]]
function Transitions.readDepths(args)
  local depths = {}
  for position, role in ipairs(args.roles) do
    depths[position] = {
      due = Pauses.over({ role = role }) and 0 or redis.call("ZCARD", Delivery.dueKey(role)) + redis.call("ZCARD", Trials.dueKey(role)),
      running = Stats.running(role),
    }
  end
  return Json.list(depths)
end
