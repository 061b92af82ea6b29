-- Deleting a run that has ended. What it has in storage is put in the trash (see kernel/storage.lua).
local Tree = require("budget/tree")
local Tries = require("calls/tries")
local Batch = require("kernel/batch")
local Records = require("kernel/records")
local Storage = require("kernel/storage")
local Events = require("peers/events")
local Alerts = require("run/alerts")
local Artifacts = require("run/artifacts")
local Decided = require("run/decided")
local Faults = require("run/faults")
local Index = require("run/index")
local Journal = require("run/journal")
local Keys = require("run/keys")
local Runs = require("run/runs")
local Tallies = require("run/tallies")
local Tenants = require("run/tenants")
local Threads = require("run/threads")

local Deletion = {}

local PARTS = {
  "envelopes", "events", "ledger", "calls", "heads", "board", "conflicts", "deltas", "trail", "topics", "effects", "unread", "awaited",
}

-- Stands for a run that has lost its record, so that what is left of it is deleted too.
function Deletion.remainsOf(id)
  local agents = 0
  while redis.call("EXISTS", Journal.key(id, agents)) == 1 do agents = agents + 1 end
  return { id = id, agents = math.min(agents, Batch.ITEMS / 2), damaged = true }
end

-- From here on it is gone to readers, who could otherwise meet half a run.
local function hide(run)
  run.purged = 0
  Index.drop(run)
  Tallies.remove(run)
  Storage.forget("runs/" .. run.id, run.moved and run.moved.draft)
  Keys.forget(run)
  if not run.tenant then return end
  Threads.claim(run)
  redis.call("ZREM", Tenants.key(run.tenant, "runs"), run.id)
  redis.call("SADD", Tenants.key(run.tenant, "deleting"), run.id)
end

-- Does one batch. True once the run is gone.
function Deletion.purge(run)
  if not run.purged then hide(run) end
  Records.save(run)
  while run.purged < run.agents do
    if not Batch.spend(1) then return false end
    redis.call("UNLINK", Journal.key(run.id, run.purged), Tries.requestsKey(run.id, run.purged))
    for _, part in ipairs(run.damaged and { "steps:", "mail:", "closing:", "steer:" } or {}) do
      redis.call("UNLINK", Runs.key(run.id, part .. run.purged))
    end
    run.purged = run.purged + 1
  end
  if not (Artifacts.release(run) and Keys.dropAliases(run) and Decided.forget(run)) then return false end
  Events.forget(run)
  Alerts.forget(Tree.node(run.id, 0))
  Faults.forget(run.id)
  if Runs.get(run.id) then Records.delete(run) end
  for _, part in ipairs(PARTS) do redis.call("UNLINK", Runs.key(run.id, part)) end
  redis.call("UNLINK", Runs.key(run.id))
  redis.call("ZREM", prefix .. "ended", run.id)
  redis.call("ZREM", prefix .. "untrimmed", run.id)
  redis.call("ZREM", prefix .. "provisional", run.id)
  if run.tenant then redis.call("SREM", Tenants.key(run.tenant, "deleting"), run.id) end
  return true
end

return Deletion
