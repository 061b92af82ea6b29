--[[ Schedules, on shard 0. An id is a hash of the tenant, a dot and the name. Scripts cannot read a cron pattern, so a
  supervisor works the ticks out (see control/src/schedules).
  name, role, spec  `spec` is JSON
  timing            a hash of its pattern and zone
  source            definition | client
  revision          changes with the record, so that what was worked out from an older one is refused
  through           ticks up to this time are dealt with, or came before it had this timing
  nextAt            the first tick that is not. Absent until a supervisor has worked it out
  pending           { at, spec, salt }: a tick that is to have a run, which may or may not have been started yet
  lastRun, ticks    the last run that it started; what came of its last ticks, newest first
  release           the hash of the last definition that had it
  `schedules:ids` lists them, and `schedules:defined` those of the definition. `schedules:due` has when a supervisor is to
  look at each if no job has made it do so; that is 0 after a change, a deletion included.
  `schedules:dropped:<id>` keeps for a day what one had done when it left the definition, as an old worker that restarts in
  a deploy takes it out for a while.
  `schedules:releases` has the last definitions to be registered, and `schedules:workers` that of each worker with schedules.
  `schedules:leaving` has those that the definition lacks, and that stay until their release has no worker.
]]
local Json = require("kernel/json")
local Records = require("kernel/records")
local Stats = require("kernel/stats")

local Schedules = {}

local key = prefix .. "schedules"
Schedules.ids, Schedules.due = key .. ":ids", key .. ":due"
local defined = key .. ":defined"
local releases, workers, leaving = key .. ":releases", key .. ":workers", key .. ":leaving"
local TICKS_KEPT, RELEASES_KEPT, DROPPED_MS = 10, 100, 86400000

function Schedules.get(id)
  return Records.get(key, id)
end

function Schedules.save(schedule)
  schedule.revision = math.max(realMicros, (schedule.revision or 0) + 1)
  Records.save(schedule)
end

-- `given` is { id, name, role, spec, timing }. A tick that is overdue stays owed through any change.
function Schedules.put(given, source)
  local schedule = Schedules.get(given.id) or Records.create(key, given.id, { id = given.id, name = given.name, ticks = {} })
  if schedule.spec == given.spec and schedule.source == source then return end
  if schedule.timing ~= given.timing then
    schedule.through = math.max(now, schedule.through or 0)
    if schedule.nextAt and schedule.nextAt > now then schedule.nextAt = nil end
  end
  schedule.role, schedule.spec, schedule.timing, schedule.source = given.role, given.spec, given.timing, source
  Schedules.save(schedule)
  redis.call("ZADD", Schedules.ids, 0, given.id)
  redis.call("ZADD", Schedules.due, 0, given.id)
end

function Schedules.remove(id)
  local schedule = Schedules.get(id)
  if not schedule then return end
  Records.delete(schedule)
  redis.call("ZREM", Schedules.ids, id)
  redis.call("ZADD", Schedules.due, 0, id)
end

local function droppedKey(id) return key .. ":dropped:" .. id end

local function drop(id)
  local schedule = Schedules.get(id)
  if schedule then
    local past = { ticks = schedule.ticks, lastRun = schedule.lastRun, pending = schedule.pending, nextAt = schedule.nextAt }
    redis.call("SET", droppedKey(id), cmsgpack.pack(past), "PX", DROPPED_MS)
  end
  Schedules.remove(id)
  redis.call("SREM", defined, id)
  redis.call("SREM", leaving, id)
end

local function releasesUp()
  local isUp, fields = {}, redis.call("HGETALL", workers)
  for position = 1, #fields, 2 do
    if redis.call("ZSCORE", prefix .. "workers", fields[position]) then isUp[fields[position + 1]] = true end
  end
  return isUp
end

-- Each of these goes now, unless its release is one of `isUp`.
local function dropUnless(isUp, ids)
  for _, id in ipairs(ids) do
    if isUp[(Schedules.get(id) or {}).release] then redis.call("SADD", leaving, id) else drop(id) end
  end
end

function Schedules.forgetWorker(worker)
  if redis.call("HDEL", workers, worker) == 0 then return end
  local ids = redis.call("SMEMBERS", leaving)
  if ids[1] then dropUnless(releasesUp(), ids) end
end

-- A tick that came meanwhile gets no run, since to skip it may have been the purpose.
local function restore(schedule)
  local packed = redis.call("GETDEL", droppedKey(schedule.id))
  if not packed or schedule.ticks[1] or schedule.pending then return end
  local past = cmsgpack.unpack(packed)
  schedule.ticks, schedule.lastRun, schedule.pending = past.ticks, past.lastRun, past.pending
  if past.nextAt and past.nextAt <= now then Schedules.noteTick(schedule, { at = past.nextAt, count = 1, outcome = "missed" }) end
  Schedules.save(schedule)
end

--[[ Makes these the definition's schedules. A worker of a release that was seen before may be an old one that has restarted
  in a deploy, or the first of a rollback. Only which workers stay will tell, so what it lacks is left to them.
]]
function Schedules.define(all, release, worker)
  local isKept, lacked = {}, {}
  local isKnown = redis.call("ZADD", releases, realNow, release) == 0
  redis.call("ZREMRANGEBYRANK", releases, 0, -RELEASES_KEPT - 1)
  if worker and all[1] then redis.call("HSET", workers, worker, release) end
  for _, given in ipairs(all) do
    isKept[given.id] = true
    Schedules.put(given, "definition")
    local schedule = Schedules.get(given.id)
    schedule.release = release
    Records.save(schedule)
    redis.call("SREM", leaving, given.id)
    if redis.call("SADD", defined, given.id) == 1 then restore(schedule) end
  end
  for _, id in ipairs(redis.call("SMEMBERS", defined)) do
    if not isKept[id] then lacked[#lacked + 1] = id end
  end
  dropUnless(worker and isKnown and releasesUp() or {}, lacked)
end

function Schedules.noteTick(schedule, tick)
  table.insert(schedule.ticks, 1, tick)
  schedule.ticks[TICKS_KEPT + 1] = nil
  Stats.add(tick.count or 1, "ticks", schedule.role, tick.outcome)
end

function Schedules.view(schedule)
  local pending = schedule.pending
  return {
    id = schedule.id, name = schedule.name, spec = Json.raw(schedule.spec), source = schedule.source, revision = schedule.revision,
    through = schedule.through, nextAt = schedule.nextAt, lastRun = schedule.lastRun, ticks = Json.list(schedule.ticks),
    pending = pending and { at = pending.at, spec = Json.raw(pending.spec), salt = pending.salt },
  }
end

return Schedules
