-- All on shard 0. fleet/schedules.lua says what is stored.
local Pauses = require("agent/pauses")
local Schedules = require("fleet/schedules")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")

local PAGE = 100
-- How long a tick is left to its BullMQ job.
local GRACE_MS = 5000

local function isDefined(id)
  return (Schedules.get(id) or {}).source == "definition"
end

--[[ Args    id, name, role, spec, timing; most (how many its tenant may have); revision (if it must still have that one)
  Reply   set | defined (the definition has that name) | full | changed
  Resend  safe, unless another has changed it since
]]
function Transitions.setSchedule(args)
  if isDefined(args.id) then return "defined" end
  if args.revision and args.revision ~= (Schedules.get(args.id) or {}).revision then return "changed" end
  local tenant = string.match(args.id, "^%x+")
  local isFull = redis.call("ZLEXCOUNT", Schedules.ids, "(" .. tenant .. ".", "(" .. tenant .. "/") >= args.most
  if isFull and not Schedules.get(args.id) then return "full" end
  Fleet.stampFormat()
  Schedules.put(args, "client")
  return "set"
end

--[[ Reply   gone | defined
  Resend  safe, unless another has set it since
]]
function Transitions.deleteSchedule(args)
  if isDefined(args.id) then return "defined" end
  Schedules.remove(args.id)
  return "gone"
end

-- Reply  { now, schedule (if there is one) }
function Transitions.readSchedule(args)
  local schedule = Schedules.get(args.id)
  return { now = now, schedule = schedule and Schedules.view(schedule) }
end

-- One page of those whose ids begin with `within` and come after `after`.
function Transitions.listSchedules(args)
  local views = {}
  local ids = redis.call("ZRANGE", Schedules.ids, "(" .. args.after, "(" .. args.within .. "~", "BYLEX", "LIMIT", 0, PAGE)
  for position, id in ipairs(ids) do views[position] = Schedules.view(Schedules.get(id)) end
  return Json.list(views)
end

-- The first `count` of those that have changed, or whose tick no job has dealt with.
function Transitions.listDueSchedules(args)
  return Json.list(redis.call("ZRANGE", Schedules.due, 0, now, "BYSCORE", "LIMIT", 0, args.count))
end

--[[ Says that a schedule has nothing to do before `nextAt`; or, with no revision, that a deleted one is cleared away.
  Args    id, revision, nextAt
  Reply   whether it was still as it had been read
  Resend  safe
]]
function Transitions.planSchedule(args)
  local schedule = Schedules.get(args.id)
  if (schedule and schedule.revision) ~= args.revision then return false end
  if not schedule then return redis.call("ZREM", Schedules.due, args.id) >= 0 end
  if schedule.nextAt ~= args.nextAt then
    schedule.nextAt = args.nextAt
    Schedules.save(schedule)
  end
  redis.call("ZADD", Schedules.due, args.nextAt + GRACE_MS, args.id)
  return true
end

--[[ Decides a tick, once. Unless it is to have no run, it is then pending.
  Args    id, revision, at, nextAt
          missed    { at, count }: earlier ticks that are passed over
          overlaps  the run that stands in its way
  Reply   { outcome } if it has no run; or {}; or nothing if the schedule has changed since it was read, or a newer tick has come
  Resend  safe: the revision has changed
]]
function Transitions.openTick(args)
  local schedule = Schedules.get(args.id)
  if not schedule or schedule.revision ~= args.revision or args.nextAt <= now then return nil end
  if args.missed then Schedules.noteTick(schedule, { at = args.missed.at, count = args.missed.count, outcome = "missed" }) end
  local outcome = Pauses.over(schedule) and "paused" or args.overlaps and "overlapped" or nil
  if outcome then
    Schedules.noteTick(schedule, { at = args.at, outcome = outcome, runId = outcome == "overlapped" and args.overlaps or nil })
  else
    schedule.pending = { at = args.at, spec = schedule.spec, salt = redis.sha1hex(string.format("%d %d", schedule.revision, realMicros)) }
  end
  schedule.through, schedule.nextAt = math.max(schedule.through, args.at), args.nextAt
  Schedules.save(schedule)
  return { outcome = outcome }
end

--[[ Records what came of starting the pending tick's run.
  Args    id, at; and runId, or error = { code, message }
  Resend  safe
]]
function Transitions.closeTick(args)
  local schedule = Schedules.get(args.id)
  if not (schedule and schedule.pending and schedule.pending.at == args.at) then return end
  Schedules.noteTick(schedule, { at = args.at, outcome = args.runId and "started" or "refused", runId = args.runId, error = args.error })
  schedule.pending, schedule.lastRun = nil, args.runId or schedule.lastRun
  Schedules.save(schedule)
end
