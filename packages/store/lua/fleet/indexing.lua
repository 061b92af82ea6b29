-- Keeps the index of runs and their tallies in step with the runs themselves.
local Tree = require("budget/tree")
local Batch = require("kernel/batch")
local Records = require("kernel/records")
local Agents = require("run/agents")
local Faults = require("run/faults")
local Index = require("run/index")
local Runs = require("run/runs")
local Tallies = require("run/tallies")

local Indexing = {}

local BACKFILL_RUNS, BACKFILL_REST_MS = 200, 5

-- A run's first agent and its budget, of which a stub has an outline, and a damaged run may have neither.
local function factsOf(run)
  local outline = run.moved and run.moved.outline
  if outline then return outline, outline.node.spent end
  return Agents.get(run.id, 0) or { role = "" }, (Tree.node(run.id, 0) or {}).spent or {}
end

-- For the end of a script: writes each run that was touched, once, however often it changed.
function Indexing.flush()
  for id, hasSpent in pairs(Runs.touched) do
    local run = Runs.get(id)
    if run and run.slot then
      local first, spent = factsOf(run)
      Index.update(run.slot, run.stopReason or Runs.stateOf(run, first), spent.usd or hasSpent and 0)
      if run.endedAt then Tallies.count(run, first.role, spent) end
    end
  end
end

--[[ Adds one batch of the runs that were stored before there was an index, newest first. Deletions can make it pass over
  some, so it goes round until none is missing. A process of format 1 would not keep their rows up to date, so it waits
  until those are refused.
]]
function Indexing.backfill()
  if storedFormat < 2 or Index.isComplete() then return end
  local head = Index.head()
  local from = head.passed or 0
  local ids = redis.call("ZRANGE", prefix .. "runs", from, from + BACKFILL_RUNS - 1, "REV")
  head.passed = #ids == BACKFILL_RUNS and from + #ids or nil
  Records.save(head)
  for _, id in ipairs(ids) do
    local run = Runs.get(id)
    if not run then
      Faults.dangling(id)
      Index.drop({ id = id })
    elseif not run.slot then
      Index.add(run, factsOf(run).role, true)
      reply.sweepInMs = math.min(reply.sweepInMs or BACKFILL_REST_MS, BACKFILL_REST_MS)
    end
  end
  Batch.count(2 * #ids)
end

return Indexing
