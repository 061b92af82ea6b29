-- Reads of the index of runs, and of their tallies.
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Index = require("run/index")
local Tallies = require("run/tallies")
local Tenants = require("run/tenants")

--[[ Args    from, to (when the runs that are sought started); tenant
  Reply   { blocks, statuses, isComplete, now, runs (how many the shard keeps, or that tenant has here) }
]]
function Transitions.readIndex(args)
  return {
    blocks = Json.list(Index.blocks(args.from, args.to)), statuses = Index.STATUSES, isComplete = Index.isComplete(), now = now,
    runs = redis.call("ZCARD", args.tenant and Tenants.key(args.tenant, "runs") or prefix .. "runs"),
  }
end

-- Reply  the tally of one role's runs, or of a tenant's among them, for each of `steps` times `stepMs` from `from`
function Transitions.readTallies(args)
  local sums = {}
  for step = 1, args.steps do
    local sum, spans = Tallies.sum(args.tenant, args.role, args.from + (step - 1) * args.stepMs, args.stepMs)
    sums[step] = sum
    Batch.count(spans)
  end
  return Json.list(sums)
end
