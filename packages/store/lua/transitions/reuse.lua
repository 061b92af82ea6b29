local Stats = require("kernel/stats")
local Transitions = require("kernel/transitions")
local Receipts = require("memory/receipts")
local Spaces = require("memory/spaces")

--[[ Books one request, or the result of one check, in a cache's ledger: a hash of numbered balances, and `repeats`.
  A balance is how many more wrong answers are allowed, in millionths. memory/src/reuse/ledger.ts says why that bounds them.
  Args    space, shards, op, deadline, role, keptMs
          credit   for a request: what every balance gains, up to `cap`
          needs    { number, balance }: the rest is booked only if that balance is then at least so high
          mostRepeats  nothing at all is booked if there have been so many
          changes  what each balance gains or loses; counts, for the fleet's figures; terms, a hash of both
  Reply   { isBooked, isStale (for `mostRepeats`) }, or { status = moved }
  Resend  safe: with other terms it is not booked
]]
function Transitions.bookReuse(args)
  if Spaces.isMisplaced(args) then return { status = "moved" } end
  local receipt = Receipts.find(args.op)
  if receipt then return { isBooked = receipt == args.terms } end

  local key, balances, needs = Spaces.key(args.space, "ledger"), {}, args.needs
  if args.mostRepeats and tonumber(redis.call("HGET", key, "repeats") or 0) >= args.mostRepeats then return { isBooked = false, isStale = true } end
  for number = 1, #args.changes do balances[number] = tonumber(redis.call("HGET", key, number) or 0) + (args.credit or 0) end
  local isBooked = not needs or balances[needs.number] >= needs.balance
  for number, balance in ipairs(balances) do
    redis.call("HSET", key, number, string.format("%d", math.min(args.cap, balance + (isBooked and args.changes[number] or 0))))
  end
  if args.credit then
    redis.call("HINCRBY", key, "requests", 1)
    Stats.add(1, "reuse", args.role, "requests")
  end
  for name, amount in pairs(isBooked and args.counts or {}) do Stats.add(amount, "reuse", args.role, name) end
  if isBooked and args.counts.repeats then redis.call("HINCRBY", key, "repeats", 1) end
  redis.call("PEXPIRE", key, string.format("%d", args.keptMs))
  Receipts.give(args, isBooked and args.terms or "")
  return { isBooked = isBooked }
end
