local Ending = require("agent/ending")
local Pauses = require("agent/pauses")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Agents = require("run/agents")
local Faults = require("run/faults")
local Runs = require("run/runs")

--[[ Ends a run as cancelled.
  Args    id
  Reply   { applied }: false if it had ended otherwise; nothing if there is no such run
  Resend  safe
]]
function Transitions.cancel(args)
  local run = Runs.get(args.id)
  if not run or run.purged then return nil end
  if run.damaged then return { applied = false } end
  if run.moved then return { applied = run.stopReason == "cancelled" } end
  local owner = Agents.owner(Agents.get(args.id, 0))
  Ending.fail(owner, "cancelled", "cancelled", "The run was cancelled.")
  return { applied = owner.stopReason == "cancelled" }
end

--[[ Sets or deletes a kill switch's key.
  Args    nonce (made by the caller), switch, on, by, isCopy, terminate (also end every run that has started by now)
  Reply   { changed, live }: how many runs had not ended
  Resend  safe: it gets the first reply, and does not undo what somebody else has done since
]]
function Transitions.flip(args)
  local receipt = prefix .. "flip:" .. args.nonce
  local earlier = redis.call("GET", receipt)
  if earlier then return Json.raw(earlier) end
  local changed = Pauses.isOn(args.switch) ~= args.on
  Pauses.set(args.switch, args.on, args.isCopy, args.by)
  if args.terminate then Deferred.add("terminate", now) end
  local result = Json.encode({ changed = changed, live = redis.call("ZCARD", prefix .. "live") })
  redis.call("SET", receipt, result, "PX", 3600000)
  return Json.raw(result)
end

function Deferred.work.terminate(startedBy)
  while Batch.spend(1) do
    local id = redis.call("ZRANGE", prefix .. "live", 0, startedBy, "BYSCORE", "LIMIT", 0, 1)[1]
    if not id then return true end
    redis.call("ZREM", prefix .. "live", id)
    Faults.guard(id, function()
      Ending.fail(Agents.owner(Agents.get(id, 0)), "killed", "killed", "The run was ended by the kill switch.")
    end)
  end
end
