--[[ Memories and caches (see spaces.lua). Each of these takes `space`, and `shards` as `start` does, and answers
  { status = moved } if the space is to be looked for elsewhere.
]]
local Batch = require("kernel/batch")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Transitions = require("kernel/transitions")
local Receipts = require("memory/receipts")
local Spaces = require("memory/spaces")

local MOVED, PAGE_BYTES = { status = "moved" }, Batch.BYTES / 4

local function doneOf(space, id, receipt)
  local as, position = string.match(receipt, "^(%a+) (%d+)$")
  return { as = as, record = Json.raw(as ~= "deletion" and Spaces.record(space, id, Spaces.head(space, id), tonumber(position)) or nil) }
end

--[[ Args    ids; op (of a write to the first of them)
  Reply   { now, slots: { version, record (if it has a value) } for each, done: { as, record } if that write was made }
]]
function Transitions.readMemory(args)
  if Spaces.isMisplaced(args) then return MOVED end
  local slots, receipt = {}, Receipts.find(args.op)
  for position, given in ipairs(args.ids) do
    local id = Spaces.idOf(args, given)
    local head = Spaces.head(args.space, id)
    slots[position] = { version = head.version, record = Json.raw(Spaces.value(args.space, id, head)) }
  end
  return { now = now, slots = Json.list(slots), done = receipt and doneOf(args.space, Spaces.idOf(args, args.ids[1]), receipt) }
end

--[[ Writes to one key, if it is as the caller read it.
  Args    id, op, deadline (of the caller's run), owner, version and wasLive (as read), most (keys with a value)
          as  value: `record` becomes its value, with `expiresAt` and `vector` | loser: `record` is only logged | deletion
  Reply   { status = done | stale | full }
  Resend  safe: it is stale, and a read then shows its receipt
]]
function Transitions.writeMemory(args)
  if Spaces.isMisplaced(args) then return MOVED end
  local space, id = args.space, Spaces.idOf(args, args.id)
  local head = Spaces.head(space, id)
  if Receipts.find(args.op) or head.version ~= args.version or Spaces.isLive(head) ~= args.wasLive then return { status = "stale" } end
  if args.as == "value" and not head.at and Spaces.count(space) >= args.most then return { status = "full" } end

  Fleet.stampFormat()
  Spaces.open(space, args.owner)
  if args.as == "deletion" or head.at and not args.wasLive then Spaces.clear(space, id, head) end
  local position = args.record and Spaces.append(space, id, head, args.record, now + Receipts.lifeOf(args.deadline))
  if args.as == "value" then
    Spaces.setValue(space, id, head, position, args.vector)
    head.expiresAt = args.expiresAt
  end
  Spaces.save(space, id, head)
  Receipts.give(args, string.format("%s %d", args.as, position or 0))
  Batch.spendBytes(#(args.record or ""))
  return { status = "done" }
end

--[[ Gives values their vectors, each { id, version, vector }, unless they have been replaced since.
  Resend  safe
]]
function Transitions.attachVectors(args)
  if Spaces.isMisplaced(args) then return MOVED end
  for _, given in ipairs(args.vectors) do
    local id = Spaces.idOf(args, given.id)
    local head = Spaces.head(args.space, id)
    if head.at and head.version == given.version then
      redis.call("HSET", Spaces.key(args.space), "v" .. id, given.vector)
      Spaces.save(args.space, id, head)
    end
  end
  Batch.count(#args.vectors)
  return {}
end

-- Reply  { records, start (the position of the first), next (if there are more) }: one batch of the key's log, from the position `from`
function Transitions.readMemoryLog(args)
  if Spaces.isMisplaced(args) then return MOVED end
  local id = Spaces.idOf(args, args.id)
  local head, records, bytes = Spaces.head(args.space, id), {}, 0
  local position = head.at and not Spaces.isLive(head) and head.next or math.max(args.from, head.first)
  while position < head.next and #records < Batch.ITEMS and bytes < PAGE_BYTES do
    local record = Spaces.record(args.space, id, head, position)
    records[#records + 1], bytes, position = Json.raw(record), bytes + #record, position + 1
  end
  Batch.count(#records)
  return { records = Json.list(records), start = position - #records, next = position < head.next and position or nil }
end

--[[ One batch of the keys that changed after the seq `after`, in order.
  Args    after, count (the most to give), withVectors
  Reply   { now, born, changes: each { id, seq, record and vector (if it has a value) }, hasMore }
]]
function Transitions.readMemoryFeed(args)
  if Spaces.isMisplaced(args) then return MOVED end
  local key, changes, bytes, count = Spaces.key(args.space), {}, 0, math.min(args.count or Batch.ITEMS, Batch.ITEMS)
  local listed = redis.call("ZRANGE", key .. ":feed", string.format("(%d", args.after), "+inf", "BYSCORE", "LIMIT", 0, count + 1, "WITHSCORES")
  while #changes < math.min(count, #listed / 2) and bytes < PAGE_BYTES do
    local id, seq = listed[2 * #changes + 1], tonumber(listed[2 * #changes + 2])
    local record = Spaces.value(args.space, id, Spaces.head(args.space, id))
    local vector = record and args.withVectors and redis.call("HGET", key, "v" .. id) or nil
    changes[#changes + 1] = { id = id, seq = seq, record = Json.raw(record), vector = Json.raw(vector) }
    bytes = bytes + #(record or "") + #(vector or "")
  end
  Batch.count(#changes)
  return { now = now, born = tonumber(redis.call("HGET", key, "born") or 0), changes = Json.list(changes), hasMore = #changes < #listed / 2 }
end

--[[ Deletes one batch of a space. Its `born` changes, so that indexes start again.
  Reply   { hasMore }
  Resend  safe
]]
function Transitions.dropMemory(args)
  if Spaces.isMisplaced(args) then return MOVED end
  local key = Spaces.key(args.space)
  local ids = redis.call("ZRANGE", key .. ":feed", 0, Batch.ITEMS / 2 - 1)
  if ids[1] then redis.call("HINCRBY", key, "born", 1) end
  for _, id in ipairs(ids) do Spaces.remove(args.space, id) end
  redis.call("UNLINK", Spaces.key(args.space, "ledger"))
  Batch.count(2 * #ids)
  return { hasMore = ids[1] ~= nil }
end
