--[[ Taking a run out of Redis once storage has it. Its record becomes a stub (see stubs.lua), which gains:
  moved  { draft, sum, outline }: `outline` is what a list shows besides the record
         { draft, sum, lines, seq }: it has a call whose cost may yet be corrected, so its agents and budget stay, and what a
         correction adds to its ledger and envelopes follows the `lines` and `seq` that storage has
]]
local Tree = require("budget/tree")
local Tries = require("calls/tries")
local Eras = require("durability/eras")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Storage = require("kernel/storage")
local Agents = require("run/agents")
local Alerts = require("run/alerts")
local Journal = require("run/journal")
local Runs = require("run/runs")
local Threads = require("run/threads")

local Moving = {}

local MOVED_PARTS = { "envelopes", "events", "ledger", "calls", "heads", "board", "conflicts", "unread" }
-- Only a live run needs these, or a read that storage answers.
local SPENT_FIELDS = {
  "answer", "asks", "capped", "counted", "cut", "growable", "hasAwaited", "hasUnread", "history", "hops", "live", "messageId",
  "movedTo", "provisional", "queuedAt", "tangled", "thread", "threadEnd", "timeoutMs", "traced", "traceparent", "trimmed",
  "uncached", "wasWarnedOfLaps", "whenExhausted",
}

-- When the run may be moved; nothing if never. Its deltas are trimmed first, as nothing in storage is changed.
function Moving.dueAt(run)
  if not run or run.purged or run.damaged or run.moved or not run.endedAt then return nil end
  local trimAt = tonumber(redis.call("ZSCORE", prefix .. "untrimmed", run.id) or nil)
  return trimAt and math.max(trimAt, now) + 1000 or now
end

-- It differs after any write that a reader of the run could see, and after a failover, which may have undone one.
function Moving.versionOf(run)
  local lines, events = redis.call("LLEN", Runs.key(run.id, "ledger")), redis.call("XLEN", Runs.key(run.id, "events"))
  return string.format("%s %d %d %d %d", Eras.mark().era, run.seq, (Tree.node(run.id, 0) or {}).revision or 0, lines, events)
end

local function outlineOf(run)
  local first, node = Agents.get(run.id, 0), Tree.node(run.id, 0)
  local owner = Agents.owner(first)
  Alerts.forget(node)
  return { role = first.role, lastAgent = owner.id ~= first.role and owner.id or nil, deadline = owner.deadline, node = Tree.view(node) }
end

-- `keeps` names the fields of its hash that are to stay; without it, all do.
function Moving.finish(run, draft, sum, keeps)
  local hash, kept = Runs.key(run.id), {}
  Threads.claim(run)
  run.moved = keeps and { draft = draft, sum = sum, outline = outlineOf(run) }
    or { draft = draft, sum = sum, lines = redis.call("LLEN", Runs.key(run.id, "ledger")), seq = run.seq }
  Records.delete(run)
  Records.create(Runs.stubs, run.id, run)
  Storage.keep("runs/" .. run.id, draft)
  for _, part in ipairs(MOVED_PARTS) do redis.call("UNLINK", Runs.key(run.id, part)) end
  Deferred.add("dropJournals", run.id, 0)
  if not keeps then return redis.call("HDEL", hash, "context") end

  for _, field in ipairs(SPENT_FIELDS) do run[field] = nil end
  if run.replay then run.replay.ref = nil end
  for _, field in ipairs(keeps) do kept[field] = redis.call("HGET", hash, field) or nil end
  redis.call("UNLINK", hash)
  for field, packed in pairs(kept) do redis.call("HSET", hash, field, packed) end
end

function Deferred.work.dropJournals(id, from)
  for index = from, Runs.get(id).agents - 1 do
    if not Batch.spend(1) then
      Deferred.add("dropJournals", id, index)
      break
    end
    redis.call("UNLINK", Journal.key(id, index), Tries.requestsKey(id, index))
  end
  return true
end

return Moving
