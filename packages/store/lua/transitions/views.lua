-- Reads. They are scripts because records are packed, and so that each reply shows one moment.
local Tree = require("budget/tree")
local Eras = require("durability/eras")
local Replicas = require("durability/replicas")
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Board = require("peers/board")
local Agents = require("run/agents")
local Faults = require("run/faults")
local Journal = require("run/journal")
local Log = require("run/log")
local Runs = require("run/runs")
local Tenants = require("run/tenants")

local MOST_NAMES = 100

-- It trusts nothing but the run's own record, and shows no agents.
local function damagedView(run, withAnswer)
  local first, node = Agents.get(run.id, 0) or {}, Tree.node(run.id, 0) or { index = 0, limit = {}, spent = {}, held = {} }
  return {
    runId = run.id, role = first.role or "", tenant = run.tenant, thread = run.threadName, openApprovals = 0, lastAgent = first.id or "",
    state = "ended", stopReason = run.stopReason, startedAt = run.startedAt, endedAt = run.endedAt, deadline = first.deadline or run.endedAt,
    agents = 0, seq = run.seq, node = Tree.view(node), answer = withAnswer and Faults.answerOf(run) or nil, isDamaged = true,
    successor = run.successor, seal = run.seal,
  }
end

-- The run's first agent, the one that has to answer, and its budget.
local function outlineOf(run)
  local kept = run.moved and run.moved.outline
  if kept then return { role = kept.role }, { id = kept.lastAgent or kept.role, deadline = kept.deadline }, kept.node end
  local first = Agents.get(run.id, 0)
  return first, Agents.owner(first), Tree.node(run.id, 0)
end

local function runView(id, withAnswer)
  local run = Runs.get(id)
  if not run and redis.call("ZSCORE", prefix .. "runs", id) then Faults.dangling(id) end
  if not run or run.purged then return nil end
  if run.damaged then return damagedView(run, withAnswer) end
  local first, owner, node = outlineOf(run)
  return {
    runId = id, role = first.role, tenant = run.tenant, thread = run.threadName, version = Json.raw(run.version), seal = run.seal,
    openApprovals = run.questions or 0, replayOf = run.replay and not run.replay.goesOn and run.replay.of or nil,
    lastAgent = owner.id, startsAt = run.startsAt, successor = run.successor,
    continues = run.replay and run.replay.goesOn and run.replay.of ~= "" and run.replay.of or nil,
    waitingFor = run.awaiting and Json.list(redis.call("HRANDFIELD", Runs.key(id, "awaited"), MOST_NAMES)),
    unread = withAnswer and run.hasUnread and Json.raw("[" .. table.concat(redis.call("LRANGE", Runs.key(id, "unread"), 0, -1), ",") .. "]") or nil,
    state = Runs.stateOf(run, first), stopReason = run.stopReason, startedAt = run.startedAt, endedAt = run.endedAt, deadline = owner.deadline,
    agents = run.agents, seq = run.seq, node = Tree.view(node),
    answer = withAnswer and run.answer and Log.read(id, run.answer).payload or nil,
  }
end

local function agentViews(id, from, count)
  local views = {}
  for index = from, math.min(count, from + Batch.ITEMS) - 1 do
    local agent = Agents.get(id, index)
    views[#views + 1] = {
      id = agent.id, role = agent.role, parent = agent.parent, task = agent.task, state = agent.paused and "paused" or agent.state,
      stopReason = agent.stopReason, note = Json.raw(agent.note), handedTo = agent.handedTo,
      open = agent.open + (agent.closing or 0), format = Agents.format(agent), estimated = agent.estimated, patches = agent.patches,
      spent = agent.spent, held = agent.held, usage = agent.usage, unreported = agent.unreported, drawsOn = agent.node,
      node = agent.carved and Tree.view(Tree.node(id, index)) or nil,
    }
  end
  return Json.list(views)
end

-- A run, with one batch of its agents from index `from` if that is given. Nothing, if there is no such run.
-- With `ifEnded`, only { isLive } for one that has not, and a `mark` if a failover could still lose its ending.
function Transitions.readRun(args)
  if args.ifEnded and redis.call("ZSCORE", prefix .. "live", args.id) and Runs.get(args.id) then return { isLive = true } end
  local run = runView(args.id, args.withAnswer)
  return run and {
    run = run, agents = args.from and agentViews(args.id, args.from, run.agents),
    mark = args.ifEnded and run.endedAt and Replicas.mayLack(run.endedAt) and Eras.mark() or nil,
  }
end

-- How many runs come before a place in the list, or are at it.
local function rankAfter(index, place)
  local rank = redis.call("ZREVRANK", index, place.id)
  if rank then return rank + 1 end
  rank = redis.call("ZCOUNT", index, string.format("(%d", place.at), "+inf")
  for _, id in ipairs(redis.call("ZRANGE", index, place.at, place.at, "BYSCORE")) do rank = rank + (id > place.id and 1 or 0) end
  return rank
end

-- Runs from the newest back: `count` of them, from the place `after`, { at, id }; only a `tenant`'s, if one is given;
-- or with `isLive`, only those that have not ended.
function Transitions.listRuns(args)
  local index = args.tenant and Tenants.key(args.tenant, "runs") or prefix .. (args.isLive and "live" or "runs")
  local views, from = {}, args.after and rankAfter(index, args.after) or 0
  local ids = redis.call("ZRANGE", index, from, from + args.count - 1, "REV")
  for _, id in ipairs(ids) do
    views[#views + 1] = Faults.guard(id, runView, id) or runView(id)
    if not Runs.get(id) then redis.call("ZREM", index, id) end
  end
  -- An empty page would be taken for the end. All of these have left the index.
  if ids[1] and not views[1] then return Transitions.listRuns(args) end
  return Json.list(views)
end

-- Those of the runs `ids` that are kept, in the same order.
function Transitions.readRuns(args)
  local views = {}
  for _, id in ipairs(args.ids) do views[#views + 1] = Faults.guard(id, runView, id) or runView(id) end
  Batch.count(#args.ids)
  return Json.list(views)
end

-- One batch of a run's `envelopes` or `events` after entry `after`, and whether that is all there will be.
-- It ends with the entry that brings it to `pageBytes`, if that is given.
-- With `marked`, it has a `mark` if a failover could still lose what it tells.
function Transitions.readStream(args)
  local run = Runs.get(args.id)
  if not run or run.purged then return nil end
  local entries, bytes, after = {}, 0, args.after
  local page = { trimmed = run.trimmed, traceparent = run.traceparent }
  while #entries < Batch.ITEMS and bytes < (args.pageBytes or Batch.BYTES) do
    local entry = redis.call("XRANGE", Runs.key(args.id, args.stream), "(" .. after, "+", "COUNT", 1)[1]
    if not entry then
      page.drained, page.ended = true, run.endedAt ~= nil
      break
    end
    local fields = { entryId = entry[1] }
    for position = 1, #entry[2], 2 do
      fields[entry[2][position]] = entry[2][position + 1]
      bytes = bytes + #entry[2][position + 1]
    end
    entries[#entries + 1], after = fields, entry[1]
  end
  page.entries = Json.list(entries)
  page.mark = args.marked and (entries[1] or page.ended) and Replicas.mayLack(run.endedAt or now) and Eras.mark() or nil
  return page
end

function Transitions.readPayload(args)
  return Runs.get(args.id) and Log.read(args.id, args.seq).payload
end

function Transitions.readJournal(args)
  local agent = Agents.get(args.id, args.index)
  return agent and Journal.read(agent, args.from, args.count)
end

-- What a run was started with besides its order.
function Transitions.readSetting(args)
  local run = Runs.get(args.id)
  return run and {
    context = Json.raw(redis.call("HGET", Runs.key(run.id), "context") or nil),
    thread = run.history and { key = run.thread, length = run.history, endedAt = run.threadEnd },
    playback = run.replay and run.replay.ref, timeoutMs = run.timeoutMs, whenExhausted = run.whenExhausted,
    messageId = run.messageId, tenant = run.tenant, seal = run.seal,
  }
end

function Transitions.readLedger(args)
  if not Runs.get(args.id) then return nil end
  local lines = redis.call("LRANGE", Runs.key(args.id, "ledger"), args.from, args.from + Batch.ITEMS - 1)
  return Json.raw("[" .. table.concat(lines, ",") .. "]")
end

-- One batch of a run's board, from its key number `from`: { key, kind, entry }.
function Transitions.readBoard(args)
  if not Runs.get(args.id) then return nil end
  local views, bytes = {}, 0
  while #views < Batch.ITEMS and bytes < Batch.BYTES do
    local key = redis.call("HGET", Board.key(args.id), "key:" .. (args.from + #views + 1))
    if not key then break end
    local view = Board.read(args.id, key)
    view.key, views[#views + 1], bytes = key, view, bytes + #view.entry["$raw"]
  end
  return Json.list(views)
end

-- One batch of a board key's entries, after version `from`.
function Transitions.readVersions(args)
  return Runs.get(args.id) and Board.after(args.id, args.key, args.from)
end

function Transitions.readConflicts(args)
  if not Runs.get(args.id) then return nil end
  local conflicts, bytes = {}, 0
  while #conflicts < Batch.ITEMS and bytes < Batch.BYTES do
    local text = redis.call("LINDEX", Runs.key(args.id, "conflicts"), args.from + #conflicts)
    if not text then break end
    conflicts[#conflicts + 1], bytes = Json.raw(text), bytes + #text
  end
  return Json.list(conflicts)
end
