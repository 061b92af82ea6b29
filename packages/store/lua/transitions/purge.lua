--[[ Deletes one batch of the runs that ended longer ago than the fleet keeps them, or else of text deltas, artifacts,
  entries of memory or the names of threads.
  Args    only  ids that listExpired gave, if no others may be deleted
          putOff  others that it gave, which are to be kept, and to fall due again later
  Reply   true if there may be more
  Resend  safe
]]
local Deletion = require("fleet/deletion")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Spaces = require("memory/spaces")
local Artifacts = require("run/artifacts")
local Deltas = require("run/deltas")
local Runs = require("run/runs")
local ThreadList = require("run/thread-list")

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

local PUT_OFF_MS = 3600000

function Transitions.purge(args)
  for _, id in ipairs(args.putOff or {}) do
    local run = Runs.get(id)
    if run and not run.purged then redis.call("ZADD", prefix .. "ended", "XX", now - Fleet.policy().retentionMs + PUT_OFF_MS, id) end
  end
  local archivedAt = tonumber(redis.call("HGET", prefix .. "meta", "archivedAt")) or -math.huge
  if args.only and now - archivedAt > NOTED_MS and Fleet.policy() then redis.call("HSET", prefix .. "meta", "archivedAt", now) end
  local ids = args.only or now - archivedAt > ARCHIVED_MS and expired() or {}
  for _, id in ipairs(ids) do
    local run = Runs.get(id) or redis.call("ZSCORE", prefix .. "ended", id) and Deletion.remainsOf(id)
    if run and not Deletion.purge(run) then break end
  end
  return (ids[1] or args.putOff and args.putOff[1]) ~= nil or Deltas.trim() or Artifacts.expire() or Spaces.expire()
    or ThreadList.expire()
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
  return Deletion.purge(run) and "gone" or "more"
end
