local Text = require("calls/text")
local Warmups = require("calls/warmups")
local Records = require("kernel/records")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Steps = require("run/steps")

--[[ Publishes what a try has to say on its way.
  Args    ref, step, call
          number, events  the try's next batch of events, each JSON
          offset, length, text (JSON)  the next piece of a model's text
          cost            what it has cost so far, which is booked if nothing more is heard of it
  Resend  safe: a piece counts only at its own offset, a batch only once, and either only while its try is in flight
]]
function Transitions.progress(args)
  local agent = Agents.at(args.ref)
  local step = agent and Steps.get(agent, args.step)
  if not step or step.call ~= args.call then return end
  if args.events then Text.emit(agent, step, args) end
  if args.text then Text.add(agent, step, args) end
  if args.cost then step.reported = args.cost end
  Records.save(step)
  if step.isWarming then Warmups.finish(agent, step, true) end
end
