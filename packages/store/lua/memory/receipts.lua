-- A write to a space is not in the script that journals it, so each leaves a receipt under an id that its caller made.
local Fleet = require("kernel/fleet")

local Receipts = {}

local function keyOf(op) return prefix .. "memoryReceipt:" .. op end

local CLIENT_MS = 3600000

-- How long the write may be sent again: while a run with that `deadline` can live, and then be gone on from.
function Receipts.lifeOf(deadline)
  local policy = Fleet.policy()
  if not (deadline and policy) then return CLIENT_MS end
  return math.max(deadline - now, policy.limits.runTimeoutMs, CLIENT_MS) + policy.retentionMs
end

function Receipts.find(op)
  return op and redis.call("GET", keyOf(op)) or nil
end

function Receipts.give(args, text)
  redis.call("SET", keyOf(args.op), text, "PX", string.format("%d", Receipts.lifeOf(args.deadline)))
end

return Receipts
