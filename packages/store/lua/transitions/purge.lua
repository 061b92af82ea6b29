--[[ Deletes one batch of the runs that ended longer ago than the fleet keeps them, or else of text deltas, artifacts or entries of memory.
  Args    only  ids that listExpired gave, if no others may be deleted
  Reply   true if there may be more
  Resend  safe
]]
local Tree = require("budget/tree")
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Transitions = require("kernel/transitions")
local Spaces = require("memory/spaces")
local Events = require("peers/events")
local Alerts = require("run/alerts")
local Artifacts = require("run/artifacts")
local Deltas = require("run/deltas")
local Faults = require("run/faults")
local Journal = require("run/journal")
local Keys = require("run/keys")
local Runs = require("run/runs")
local Tenants = require("run/tenants")

local PARTS = { "envelopes", "events", "ledger", "board", "conflicts", "deltas", "trail", "topics", "effects", "unread", "awaited" }

-- Stands for a run that has lost its record, so that what is left of it is deleted too.
local function remainsOf(id)
  local agents = 0
  while redis.call("EXISTS", Journal.key(id, agents)) == 1 do agents = agents + 1 end
  return { id = id, agents = math.min(agents, Batch.ITEMS / 2), damaged = true }
end

local function purge(run)
  -- From here on it is gone to readers, who could otherwise meet half a run.
  run.purged = run.purged or 0
  Records.save(run)
  redis.call("ZREM", prefix .. "runs", run.id)
  if run.tenant then redis.call("ZREM", Tenants.key(run.tenant, "runs"), run.id) end
  Keys.forget(run)
  while run.purged < run.agents do
    if not Batch.spend(1) then return false end
    redis.call("UNLINK", Journal.key(run.id, run.purged))
    for _, part in ipairs(run.damaged and { "steps:", "mail:", "closing:", "steer:" } or {}) do
      redis.call("UNLINK", Runs.key(run.id, part .. run.purged))
    end
    run.purged = run.purged + 1
  end
  if not (Artifacts.release(run) and Keys.dropAliases(run)) then return false end
  Events.forget(run)
  Alerts.forget(Tree.node(run.id, 0))
  Faults.forget(run.id)
  if Runs.get(run.id) then Records.delete(run) end
  for _, part in ipairs(PARTS) do redis.call("UNLINK", Runs.key(run.id, part)) end
  redis.call("UNLINK", Runs.key(run.id))
  redis.call("ZREM", prefix .. "ended", run.id)
  redis.call("ZREM", prefix .. "untrimmed", run.id)
  redis.call("ZREM", prefix .. "provisional", run.id)
  return true
end

local function expired()
  local policy = Fleet.policy()
  return policy and redis.call("ZRANGE", prefix .. "ended", 0, now - policy.retentionMs, "BYSCORE", "LIMIT", 0, 100) or {}
end

-- Reply  the ids of the next runs to be deleted
function Transitions.listExpired()
  return Json.list(expired())
end

-- A supervisor with no archive deletes no run for this long after one with an archive was last at work.
local ARCHIVED_MS, NOTED_MS = 7 * 86400000, 60000

function Transitions.purge(args)
  local archivedAt = tonumber(redis.call("HGET", prefix .. "meta", "archivedAt")) or -math.huge
  if args.only and now - archivedAt > NOTED_MS and Fleet.policy() then redis.call("HSET", prefix .. "meta", "archivedAt", now) end
  local ids = args.only or now - archivedAt > ARCHIVED_MS and expired() or {}
  for _, id in ipairs(ids) do
    local run = Runs.get(id) or redis.call("ZSCORE", prefix .. "ended", id) and remainsOf(id)
    if run and not purge(run) then break end
  end
  return ids[1] ~= nil or Deltas.trim() or Artifacts.expire() or Spaces.expire()
end

--[[ Deletes one batch of a run that has ended.
  Reply   live | more | gone; nothing if there is no such run
  Resend  safe, though after the last batch there is no such run
]]
function Transitions.deleteRun(args)
  local run = Runs.get(args.id)
  if not run then return nil end
  if not run.endedAt then return "live" end
  -- If the caller dies half-way, retention takes it up at once.
  redis.call("ZADD", prefix .. "ended", 0, run.id)
  return purge(run) and "gone" or "more"
end
