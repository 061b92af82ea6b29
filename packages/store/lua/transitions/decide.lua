local Approvals = require("agent/approvals")
local Ending = require("agent/ending")
local Outcomes = require("agent/outcomes")
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Decided = require("run/decided")
local Faults = require("run/faults")
local Steps = require("run/steps")

--[[ Answers a question to a person. The first decision wins.
  Args    id, nonce (made by the caller), decision (JSON)
          outcome  for an interrupted call: JSON to resolve it with; absent to have it run again
          adds     for a question of budget: the amounts to add; absent for a no
  Reply   { applied, decision }; nothing if there is no such question
  Resend  safe: the winner is known by its nonce
]]
function Transitions.decide(args)
  local approval = Approvals.get(args.id)
  if not approval then return nil end
  if not approval.decision then
    local agent = Agents.get(approval.run, approval.index)
    local step = Steps.get(agent, approval.step)
    if not Ending.isLive(agent) then
      Outcomes.close(agent, step)
    elseif now >= Approvals.expiryOf(approval) then
      Steps.listenerOf(step).onTimer(agent, step)
    else
      Approvals.close(agent, step, args.decision, args.nonce)
      Steps.listenerOf(step).decide(agent, step, args)
    end
  end
  return { applied = approval.nonce == args.nonce, decision = Json.raw(approval.decision) }
end

-- Reply  { approval, decision }; nothing if there is no such question
function Transitions.readApproval(args)
  local approval = Approvals.get(args.id)
  return approval and { approval = Approvals.view(approval), decision = Json.raw(approval.decision) }
end

-- Reply  one batch of the open questions whose ids start with `within` and sort after `after`
function Transitions.listApprovals(args)
  local views, bytes = {}, 0
  local from, to = "(" .. (args.after or args.within), "(" .. args.within .. "~"
  for _, id in ipairs(redis.call("ZRANGE", Approvals.key, from, to, "BYLEX", "LIMIT", 0, Batch.ITEMS)) do
    if bytes >= Batch.BYTES then break end
    local approval = Approvals.get(id)
    if approval then views[#views + 1], bytes = Approvals.view(approval), bytes + #approval.details else Faults.dangling(id) end
  end
  return Json.list(views)
end

-- Reply  the places of up to `count` closed questions, newest first: of `tenant` if it is given, and before the place `before`
function Transitions.listDecided(args)
  local from = args.before and "(" .. args.before or "+"
  return Json.list(redis.call("ZRANGE", Decided.key(args.tenant), from, "-", "BYLEX", "REV", "LIMIT", 0, args.count))
end
