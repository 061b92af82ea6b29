--[[ Begins turns: leases due instances to a worker, oldest first, each under a new epoch.
  Args    worker, leaseMs, version (JSON), traced
          roles  { role, concurrency, held (its turns now), why }. `why` is `woken` after a notice or a job, and `poll`
                 or `backlog` to look anyway; without it, only what this script made due is looked for
          holds  now and then: the refs of all the turns that it knows of
          isBusy it may have turns of other shards
  Reply   { turns, backlog (the roles that have more due), mustEmpty, takesNoOthers (see trials.lua) }
          A turn is { ref, role, epoch, version, seen, waitedMs, entries (from `seen`), length, past, instance (at first) }
  Resend  may take more turns. Those whose reply was lost are not in the next `holds`, and are then made due again.
]]
local Delivery = require("agent/delivery")
local Ending = require("agent/ending")
local Pauses = require("agent/pauses")
local Suspects = require("agent/suspects")
local Leases = require("fleet/leases")
local Provisional = require("fleet/provisional")
local Trials = require("fleet/trials")
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Deploys = require("run/deploys")
local Faults = require("run/faults")
local Journal = require("run/journal")
local Log = require("run/log")
local Runs = require("run/runs")

-- How long a worker counts as serving a role after its last poll, and how long an instance waits for one that is less busy.
local SERVING_MS, FAIR_WAIT_MS = 1000, 250

local function describe(agent, run)
  return {
    runId = run.id, id = agent.id, role = agent.role, tenant = run.tenant, isChild = agent.parent ~= nil, format = Agents.format(agent),
    uncached = run.uncached, seal = run.seal,
    traceparent = run.traceparent, replay = run.replay and run.replay.ref,
    context = Json.raw(redis.call("HGET", Runs.key(run.id), "context") or nil),
    order = Log.read(run.id, agent.orderSeq).payload,
    thread = run.thread and { key = run.thread, length = run.history, answers = not agent.parent },
    owes = Json.list(agent.owes or {}), earlier = Json.list(agent.earlier or {}),
  }
end

local function mayBegin(agent, run)
  if run.provisional then Provisional.adopt(run) end
  if agent.state ~= "due" or not Ending.isLive(agent) then return false end
  local switch = Pauses.over(agent)
  if switch then Delivery.pause(agent, switch) end
  return not switch
end

local function begin(agent, run, args, waitedMs)
  if not mayBegin(agent, run) then return nil end
  Delivery.lease(agent, args.worker)
  if not run.version or args.traced and not run.traced then
    run.version, run.traced = run.version or args.version, args.traced
    Records.save(run)
  end
  return Json.encode({
    ref = Agents.ref(agent), role = agent.role, epoch = agent.epoch, version = Json.raw(agent.version), seen = agent.seen,
    waitedMs = waitedMs, entries = Journal.read(agent, agent.seen or 0), length = agent.entries, past = Deploys.pastOf(agent),
    instance = not agent.seen and describe(agent, run) or nil,
  })
end

-- Adds the instance `ref`, which is in the queue `key`, to `turns` if it can begin.
local function hand(ref, key, args, waitedMs, turns)
  local agent = Agents.at(ref)
  local turn = agent and agent.state == "due" and Faults.guard(agent.run, begin, agent, Runs.get(agent.run), args, waitedMs)
  if turn then
    turns[#turns + 1] = Json.raw(turn)
    Batch.spendBytes(#turn)
  elseif not (Agents.at(ref) and agent.state == "due") then
    redis.call("ZREM", key, ref)
    if not Agents.at(ref) and Faults.dangling(ref) then Suspects.forget(ref) end
  end
  return turn
end

-- How many more turns bring a worker level with the others, so that slow ones do not all gather in the quickest to ask.
local function shareOf(wanted, held, worker)
  local key = Delivery.servingKey(wanted.role)
  if wanted.why == "poll" or wanted.why == "woken" then
    redis.call("ZADD", key, realNow, worker)
    redis.call("ZREMRANGEBYSCORE", key, 0, realNow - SERVING_MS)
    redis.call("PEXPIRE", key, SERVING_MS)
  end
  local workers = redis.call("ZCARD", key)
  if workers <= 1 then return math.huge end
  local share = math.ceil((redis.call("ZCARD", Delivery.dueKey(wanted.role)) + Stats.running(wanted.role)) / workers) - held
  return wanted.why == "woken" and math.max(share, 1) or share
end

local function take(wanted, args, turns)
  local held = wanted.held - (Delivery.freed[wanted.role] or 0)
  local room, share = math.min(wanted.concurrency - held, Batch.ITEMS), shareOf(wanted, held, args.worker)
  if room <= 0 then return end
  local due = redis.call("ZRANGE", Delivery.dueKey(wanted.role), 0, room - 1, "WITHSCORES")
  for position = 1, #due, 2 do
    local waitedMs = math.max(0, realNow - math.floor(due[position + 1] / 1000))
    if share <= 0 and waitedMs < FAIR_WAIT_MS or not Batch.spend(1) then return end
    if hand(due[position], Delivery.dueKey(wanted.role), args, waitedMs, turns) then share = share - 1 end
  end
end

-- Takes back the turns that a worker never heard of, or whose end Redis lost in a failover.
local function reconcile(worker, holds)
  local isHeld = {}
  for _, ref in ipairs(holds) do isHeld[ref] = true end
  for _, ref in ipairs(redis.call("SMEMBERS", prefix .. "turns:" .. worker)) do
    local agent = not isHeld[ref] and Batch.spend(1) and Leases.turnOf(worker, ref)
    if agent then Faults.guard(agent.run, Delivery.queue, agent) end
  end
end

function Transitions.claim(args)
  local turns, backlog = {}, {}
  if args.holds then reconcile(args.worker, args.holds) end
  local roles = Fleet.policy() and args.roles or {}
  local takesOthers, mustEmpty = Trials.offer(args.worker, roles, args.isBusy, function(ref, wanted, key)
    if wanted.held >= wanted.concurrency or not Batch.spend(1) then return false end
    if hand(ref, key, args, 0, turns) then wanted.held = wanted.held + 1 end
    return true
  end)
  for _, wanted in ipairs(roles) do
    if wanted.why == "woken" and takesOthers then Delivery.noteWoken(wanted.role) end
    if takesOthers and (wanted.why or Delivery.woken[wanted.role]) then
      take(wanted, args, turns)
      Delivery.tried[wanted.role] = true
      if redis.call("EXISTS", Delivery.dueKey(wanted.role)) == 1 then backlog[#backlog + 1] = wanted.role end
    end
  end
  if turns[1] then Leases.renew(args.worker, args.leaseMs) end
  return { turns = Json.list(turns), backlog = Json.list(backlog), mustEmpty = mustEmpty, takesNoOthers = not takesOthers or nil }
end

-- For a worker that must replay an instance from its start. Reply  { instance, entries, length, past }; nothing if it is gone
function Transitions.readInstance(args)
  local agent = Agents.at(args.ref)
  if agent and agent.told and agent.epoch == args.epoch then
    agent.told = agent.entries
    Records.save(agent)
  end
  return agent and {
    instance = describe(agent, Runs.get(agent.run)), entries = Journal.read(agent, 0), length = agent.entries, past = Deploys.pastOf(agent),
  }
end
