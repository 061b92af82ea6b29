local Delivery = require("agent/delivery")
local Ending = require("agent/ending")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")

--[[ Ends a turn other than by waiting.
  Args    ref, epoch, from (the journal entries that the worker has), and one of:
          ending  the handler returned or threw (see ending.lua)
          note    JSON: why the journal cannot be replayed; the instance is parked
          neither: the worker is shutting down; the instance is due again
  Resend  safe: the fence has closed
]]
function Transitions.leave(args)
  local agent = Delivery.fence(args)
  if not agent or not Ending.isLive(agent) then return end
  if agent.losses then Delivery.acquit(agent) end
  if args.ending then return Ending.stop(agent, args.ending) end
  if not args.note then return Delivery.queue(agent) end
  Agents.note(agent, args.note)
  Delivery.park(agent)
end
