--[[ A run: one task from its start to its stop reason.
  agents, live  instances ever made, and those not yet closed
  seq           the last envelope's number
  replay        { of, ref, goesOn }: the run that it plays again or goes on from, and the artifact that says how
  damaged       why it was given up (see faults.lua)
  capped        it began under caps (see caps.lua)
  provisional   set while it has only the client's defaults, because no worker had registered when it started
]]

local keyOf = memoized(function(id) return prefix .. "run:" .. id end)

function Runs.key(id, part)
  return part and keyOf(id) .. ":" .. part or keyOf(id)
end

function Runs.get(id)
  return Records.get(keyOf(id), "run")
end

-- Changes one of the run's counts of what is parked, paused, blocked or asked.
function Runs.count(agent, name, change)
  local run = Runs.get(agent.run)
  add(run, name, change)
  Records.save(run)
end

function Runs.close(run, ending, answerSeq)
  run.stopReason, run.answer, run.endedAt = ending.stopReason, answerSeq, now
  Records.save(run)
  redis.call("ZADD", prefix .. "ended", now, run.id)
  redis.call("ZREM", prefix .. "live", run.id)
  redis.call("UNLINK", Trail.key(run.id), Effects.key(run.id), Runs.key(run.id, "topics"))
  redis.call("PUBLISH", prefix .. "ended", run.id)
  Speech.trimLater(run)
  Spans.endRun(run)
  if run.thread then Threads.leave(run) end
  if run.tenant then Tenants.leave(run) end
  Stats.add(1, "runs", Agents.get(run.id, 0).role, ending.stopReason)
  Log.event(Agents.owner(Agents.get(run.id, 0)), { type = "end", stopReason = ending.stopReason })
end

-- Gives a provisional run the fleet's own defaults. It has had no turn, so it has spent nothing.
function Runs.adopt(run)
  local defaulted, policy, first = run.provisional, Fleet.policy(), Agents.get(run.id, 0)
  run.provisional, run.capped = nil, policy.caps and true
  Records.save(run)
  redis.call("ZREM", prefix .. "provisional", run.id)
  if first.state == "ended" then return end
  if defaulted.budget then
    local node = Tree.node(run.id, 0)
    node.limit = policy.runBudget
    Records.save(node)
  end
  if defaulted.timeout then
    first.deadline = run.startedAt + policy.limits.runTimeoutMs
    Deadlines.makeMovable(first, run, policy.limits)
    Records.save(first)
    Timers.set(Agents.ref(first), first.deadline)
  end
  if run.capped and first.state == "due" then Tenants.enter(run, first) end
  if Fleet.role(first.role) then return end
  local message = 'The fleet has no role "' .. first.role .. '". Use one of: ' .. policy.roleNames .. "."
  Ending.fail(first, "failed", "unknown_role", message)
end

function Chores.adopt()
  while Chores.spend(1) do
    local id = redis.call("ZPOPMIN", prefix .. "provisional")[1]
    if not id then return true end
    Faults.guard(id, function() Runs.adopt(Runs.get(id)) end)
  end
end
