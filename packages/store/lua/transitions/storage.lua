-- Moving runs and artifacts to object storage, and deleting them there. kernel/storage.lua says what is stored.
local Moving = require("fleet/moving")
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Storage = require("kernel/storage")
local Transitions = require("kernel/transitions")
local Artifacts = require("run/artifacts")
local Faults = require("run/faults")
local Runs = require("run/runs")

local PAGE, RETRY_MS, LATE_MS = 100, 5000, 600000
local ended = prefix .. "ended"

local function kept() return tonumber(redis.call("HGET", Storage.key, "kept") or 0) end

local function through() return "(" .. (redis.call("HGET", Storage.key, "through") or 0) end

-- The bound is open, since another run may yet end in this millisecond.
local function cooledBy(at) return string.format("(%d", at - Storage.hotMs()) end

local function dueBy(at)
  return {
    moves = redis.call("ZCOUNT", Storage.moves, 0, at) + redis.call("ZCOUNT", ended, through(), cooledBy(at)),
    deletions = redis.call("ZCOUNT", Storage.trash, 0, at),
  }
end

-- Reply  { now, id (if it has a storage), kept, due: { moves, deletions }, late: those of them that have long been due }
function Transitions.readStorage()
  return { now = now, id = Storage.id(), kept = kept(), due = dueBy(now), late = dueBy(now - LATE_MS) }
end

--[[ Gives the shard the storage `id`, unless it has things in another.
  Args    id, was (the one that it had)
  Reply   whether it has that one now
  Resend  safe
]]
function Transitions.bindStorage(args)
  if Storage.id() == args.was and kept() == 0 and redis.call("EXISTS", Storage.trash) == 0 then
    Fleet.stampFormat()
    redis.call("HSET", Storage.key, "id", args.id)
  end
  return Storage.id() == args.id
end

local function queueCooled()
  local from = through()
  local last = table.remove(redis.call("ZRANGE", ended, from, cooledBy(now), "BYSCORE", "LIMIT", 0, PAGE, "WITHSCORES"))
  if not last then return end
  for _, id in ipairs(redis.call("ZRANGE", ended, from, last, "BYSCORE")) do redis.call("ZADD", Storage.moves, "NX", now, "runs/" .. id) end
  redis.call("HSET", Storage.key, "through", last)
end

-- Takes it out of the queue, or puts it further back, unless it can be moved now.
local function isReady(item)
  local kind, name = string.match(item, "^(%a+)/(.*)$")
  local dueAt = kind == "runs" and Moving.dueAt(Runs.get(name)) or kind == "artifacts" and Artifacts.isMovable(name) and now
  if dueAt == now then return true end
  if dueAt then redis.call("ZADD", Storage.moves, dueAt, item) else redis.call("ZREM", Storage.moves, item) end
end

local function choose(args)
  if args.again then return { Artifacts.draftOf(args.again) and "artifacts/" .. args.again } end
  if args.only then
    local isDue = (tonumber(redis.call("ZSCORE", Storage.moves, args.only) or nil) or math.huge) <= now
    return { isDue and isReady(args.only) and args.only or nil }
  end
  if redis.call("ZCOUNT", Storage.moves, 0, now) < args.count then queueCooled() end
  local items = {}
  for _, item in ipairs(redis.call("ZRANGE", Storage.moves, 0, now, "BYSCORE", "LIMIT", 0, args.count)) do
    items[#items + 1] = isReady(item) and item or nil
  end
  return items
end

--[[ Begins a draft of each of the next `count` items that are due, or of `only` that one if it is.
  Args    nonce (made by the caller), storage (the id that it has checked), count, only
          again  in place of those, the key of an artifact that has moved, and is to be written anew
  Reply   each { item, draft, version }
  Resend  safe: it gives the drafts that the first began
]]
function Transitions.beginMoves(args)
  local moves, items = {}, Storage.begunWith(args.nonce)
  if not items[1] and Storage.id() == args.storage then
    items = choose(args)
    for _, item in ipairs(items) do Storage.lease(item, realMicros, args.nonce) end
  end
  for position, item in ipairs(items) do
    local id = string.match(item, "^runs/(.*)$")
    local run = id and Runs.get(id)
    moves[position] = { item = item, draft = Storage.draftOf(item), version = run and Faults.guard(id, Moving.versionOf, run) }
  end
  return Json.list(moves)
end

--[[ Args    item, draft
  Reply   whether that draft may still be finished
  Resend  safe
]]
function Transitions.renewMove(args)
  if not Storage.isCurrent(args.item, args.draft) then return false end
  Storage.lease(args.item, args.draft)
  return true
end

--[[ One page of what a run's hash has besides its agents and budget.
  Args    id, cursor
  Reply   { cursor ("0" at the end), approvals: each { id, nonce }, receipts (the fields of those with a caller's key), hasEstimates }
]]
function Transitions.scanRun(args)
  local cursor, fields = unpack(redis.call("HSCAN", Runs.key(args.id), args.cursor, "COUNT", PAGE))
  local approvals, receipts, hasEstimates = {}, {}, false
  for position = 1, #fields, 2 do
    local kind, name = string.match(fields[position], "^(%a+):(.*)$")
    local nonce = (kind == "approval" or kind == "receipt") and cmsgpack.unpack(fields[position + 1]).nonce or nil
    if kind == "approval" then approvals[#approvals + 1] = { id = name, nonce = nonce } end
    if kind == "receipt" and name ~= nonce then receipts[#receipts + 1] = fields[position] end
    hasEstimates = hasEstimates or kind == "estimate"
  end
  Batch.count(#fields / 2)
  return { cursor = cursor, approvals = Json.list(approvals), receipts = Json.list(receipts), hasEstimates = hasEstimates }
end

--[[ Takes an item out of Redis, if its draft is whole and it has not changed since that was begun. Otherwise the draft is trash.
  Args    item, draft, version, sum (the hash of its head, if it is whole), keeps (see moving.lua)
  Reply   whether the item is now in that draft
  Resend  safe
]]
function Transitions.finishMove(args)
  local kind, name = string.match(args.item, "^(%a+)/(.*)$")
  local run = kind == "runs" and Runs.get(name)
  if (run and run.moved and run.moved.draft or kind == "artifacts" and Artifacts.draftOf(name)) == args.draft then return true end
  local isCurrent = Storage.isCurrent(args.item, args.draft)
  if isCurrent and args.sum then
    if run and Moving.dueAt(run) == now and Moving.versionOf(run) == args.version then
      Moving.finish(run, args.draft, args.sum, args.keeps)
      return true
    elseif kind == "artifacts" and redis.call("HEXISTS", Artifacts.key(name), "length") == 1 then
      Artifacts.finishMove(name, args.draft, args.sum)
      return true
    end
  end
  if isCurrent then redis.call("ZADD", Storage.moves, now + RETRY_MS, args.item) end
  Storage.discard(args.item, args.draft)
  return false
end

--[[ Some folders that are due to be deleted. From now on no mover can finish any of them.
  Args    storage; upTo, since (the latest time at which they fell due, and any earliest)
  Resend  safe
]]
function Transitions.takeTrash(args)
  if Storage.id() ~= args.storage then return Json.list({}) end
  local folders = redis.call("ZRANGE", Storage.trash, args.since or 0, args.upTo, "BYSCORE", "LIMIT", 0, PAGE)
  for _, folder in ipairs(folders) do
    local item, draft = string.match(folder, "^(.*)%-(%d+)$")
    if item and Storage.isCurrent(item, tonumber(draft)) then Storage.revoke(item) end
  end
  return Json.list(folders)
end

--[[ Args    folders  that have been deleted; takenAt. One that a late mover has given up since then stays
  Resend  safe
]]
function Transitions.clearTrash(args)
  for _, folder in ipairs(args.folders) do
    if (tonumber(redis.call("ZSCORE", Storage.trash, folder) or nil) or 0) <= args.takenAt then redis.call("ZREM", Storage.trash, folder) end
  end
end
