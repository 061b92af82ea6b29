-- What the arbiter has learned.
local Transitions = require("kernel/transitions")

--[[ Stores a standing, unless one that was fitted to more cases is there.
  Args    standing (JSON), cases (how many there had been when it was fitted)
  Resend  safe
]]
function Transitions.writeStanding(args)
  if args.cases <= tonumber(redis.call("HGET", prefix .. "standing", "fitted") or 0) then return end
  redis.call("HSET", prefix .. "standing", "json", args.standing, "fitted", args.cases)
end
