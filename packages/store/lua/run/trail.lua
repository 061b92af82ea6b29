--[[ What the watchdog needs to find message loops. A hop is a message that was received, or a handoff.
  Each hop points to the one that led to it, unless its sender made progress in between. A loop is a long chain.
  The task keeps: lastHop, origin (the first hop of that one's chain),
  progressed (since it last sent or received) and progressAt (the run's hop count then).
]]
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Waits = require("run/waits")

local Trail = {}

function Trail.key(run)
  return Runs.key(run, "trail")
end

-- `what` is a result, a ref, a tool's result or a board write. It is progress the first time that the run sees it.
function Trail.note(agent, what)
  local run = Runs.get(agent.run)
  if not run.hops or run.endedAt then return end
  if redis.call("HSETNX", Trail.key(run.id), "seen:" .. string.sub(redis.sha1hex(what), 1, 16), "") == 0 then return end
  local task = Agents.task(agent)
  task.lastHop, task.progressed, task.progressAt = nil, true, run.hops
  Records.save(task)
end

-- A model's reply that the run has not seen may be real work or mere chatter. It marks the agent's next hop as `isFresh`.
function Trail.noteReply(agent, gist)
  local run = Runs.get(agent.run)
  if not run.hops or run.endedAt or redis.call("HSETNX", Trail.key(run.id), "said:" .. gist, "") == 0 then return end
  local task = Agents.task(agent)
  task.hasFreshReply = true
  Records.save(task)
end

-- The first half of a hop. `gist` is a hash of what it says, without counters.
function Trail.depart(agent, name, gist, refs)
  local run, task = Runs.get(agent.run), Agents.task(agent)
  run.hops = run.hops or 0
  Records.save(run)
  for _, ref in ipairs(refs or {}) do Trail.note(agent, "ref " .. ref) end
  local isFresh = task.hasFreshReply
  task.progressed, task.hasFreshReply = nil, nil
  Records.save(task)
  return {
    from = task.index .. " " .. agent.role, name = name, gist = gist, isFresh = isFresh,
    previous = task.lastHop, origin = task.lastHop and task.origin,
  }
end

function Trail.arrive(hop, agent)
  local run, task, key = Runs.get(agent.run), Agents.task(agent), Trail.key(agent.run)
  run.hops, hop.to = run.hops + 1, task.index .. " " .. agent.role
  task.lastHop, task.progressed = not task.progressed and run.hops or nil, nil
  -- A chain may be longer than the watchdog reads, so each hop counts how often its chain has taken its route.
  hop.origin = hop.previous and hop.origin or run.hops
  local route = hop.origin .. " " .. hop.from .. ">" .. hop.to
  task.origin, hop.trips = hop.origin, redis.call("HINCRBY", key, route, 1)
  local repeats = redis.call("HINCRBY", key, route .. " " .. (hop.gist or ""), 1)
  Records.save(run)
  Records.save(task)
  redis.call("HSET", key, run.hops, cmsgpack.pack(hop))
  local limits = Fleet.policy().limits
  if task.lastHop and hop.previous and (repeats >= limits.repeatedLaps or hop.trips >= limits.laps) then
    task.suspectHop = run.hops
    Waits.suspect("loop " .. Agents.ref(task))
  end
end

-- The chain of hops that ends with number `last`, newest first.
function Trail.chain(run, last)
  local hops = {}
  while last and #hops < Batch.ITEMS do
    local packed = redis.call("HGET", Trail.key(run), last)
    if not packed then break end
    local hop = cmsgpack.unpack(packed)
    hops[#hops + 1], hop.number, last = hop, last, hop.previous
  end
  return hops
end

return Trail
