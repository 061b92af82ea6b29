-- The supervisor's side: it checks each of the watchdog's findings against the present, and acts on those that stand.
-- Acting changes what the check looks at, so a finding that is filed or sent twice is acted on once.
local Ending = require("agent/ending")
local Outcomes = require("agent/outcomes")
local Admission = require("budget/admission")
local WaitGraph = require("fleet/wait-graph")
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Steps = require("run/steps")
local Waits = require("run/waits")

-- Reply  some of the findings, each { name, text }
function Transitions.readFindings()
  local findings = {}
  for position, name in ipairs(redis.call("HRANDFIELD", prefix .. "findings", 10)) do
    findings[position] = { name = name, text = redis.call("HGET", prefix .. "findings", name) }
  end
  return Json.list(findings)
end

local function dropFinding(args)
  local text = redis.call("HGET", prefix .. "findings", args.name)
  if text and redis.sha1hex(text) == args.sha1 then redis.call("HDEL", prefix .. "findings", args.name) end
end

local function deadlockError(step, cycle)
  if step.awaited then
    return { code = "unknown_agent", message = 'This run has no agent "' .. step.to .. '", and none is left to start it. Check the name.' }
  end
  return {
    code = "deadlock", stopReason = "deadlock", cycle = cycle,
    message = "Deadlock: " .. table.concat(cycle, " → ") .. ". Each waits for the next. Have one of them go first, or answer before it waits.",
  }
end

--[[ Checks that the pages which a search read are still as it read them, and then fails one wait.
  Args    name and sha1 of the finding, run, pages: each { index, cursor, mark }
          victim  { index, step, cycle }; absent on all but the last batch of a large finding
  Reply   broken | holds | stale; a stale finding is dropped, and its suspect is searched again
]]
function Transitions.breakDeadlock(args)
  -- Deferred work may be about to deliver what one of them is waiting for.
  local stands = not Deferred.hasStored()
  for _, page in ipairs(args.pages) do
    stands = stands and WaitGraph.page(Agents.at(args.run .. "." .. page.index), page.cursor).mark == page.mark
  end
  if stands and not args.victim then return "holds" end
  dropFinding(args)
  local suspect = Agents.at(string.match(args.name, "%S+$"))
  if stands then
    local agent = Agents.get(args.run, args.victim.index)
    local step = Steps.get(agent, args.victim.step)
    if step.queue then Admission.unblock(agent, step) else Outcomes.refuse(agent, step, deadlockError(step, args.victim.cycle)) end
  end
  -- It may lead to a second deadlock as well.
  if suspect then Waits.review(suspect) end
  return stands and "broken" or "stale"
end

--[[ Ends a run whose agents are going round in a circle.
  Args    name and sha1 of the finding, run, tasks (their indexes), since (the last lap's first hop), cycle, laps
  Reply   broken | stale: one of them has finished, or made progress since
]]
function Transitions.breakLoop(args)
  dropFinding(args)
  for _, index in ipairs(args.tasks) do
    local task = Agents.at(args.run .. "." .. index)
    if not task or task.answer or (task.progressAt or -1) >= args.since then return "stale" end
  end
  local owner = Agents.owner(Agents.get(args.run, 0))
  if owner.state == "ended" and not (owner.ending and owner.ending.handoff) then return "stale" end
  local message = table.concat(args.cycle, " → ") .. " went round " .. args.laps
    .. " times with no new result, ref, tool result or board write. Give the exchange an end, or raise limits." .. args.limit .. "."
  Ending.stop(owner, {
    stopReason = "message_loop", cycle = args.cycle, stoppedAgent = args.cycle[1],
    error = Json.encode({ code = "message_loop", message = message }),
  })
  return "broken"
end
