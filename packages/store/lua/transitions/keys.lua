-- Reserving an idempotency key for a run on another shard (see keys.lua), and giving that up.
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Keys = require("run/keys")

--[[ Args    key, request, id; shards (see start.lua)
  Reply   { status = reserved, id, isSame }: the key's run, which may be an earlier one, and whether its request is this one
          { status = moved }
  Resend  safe
]]
function Transitions.reserveKey(args)
  local id, request = Keys.find(args.key)
  if id then return { status = "reserved", id = id, isSame = Keys.isFor(args, request) } end
  if (args.shards or 1) < (shards or 1) then return { status = "moved" } end
  Keys.reserve(args.key, args.id, args.request)
  return { status = "reserved", id = args.id, isSame = true }
end

--[[ Sees to it that the run `id` never starts, unless it has.
  Reply   { standsFor }: the run that it made or was given, if it has
  Resend  safe
]]
function Transitions.voidRun(args)
  local standsFor = Keys.standsFor(args.id)
  if not standsFor then Keys.void(args.id) end
  return { standsFor = standsFor }
end

-- Gives up the reservation of `key` for `id`, which is void. Safe to resend.
function Transitions.releaseKey(args)
  if Keys.find(args.key) == args.id then redis.call("HDEL", Keys.hash, args.key) end
  redis.call("ZREM", Keys.reservations, args.key .. " " .. args.id)
end

--[[ Reply   some of the reservations that are due to be checked, each { key, id }. Each is due again later
  Resend  puts off the check of those whose reply was lost
]]
function Transitions.takeReservations()
  local due = {}
  for position, member in ipairs(redis.call("ZRANGE", Keys.reservations, 0, now, "BYSCORE", "LIMIT", 0, 100)) do
    local key, id = string.match(member, "^(%x+) (%x+)$")
    Keys.checkLater(key, id)
    due[position] = { key = key, id = id }
  end
  return Json.list(due)
end
