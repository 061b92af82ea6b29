--[[ A space is one scope of a memory or a cache: keys with versions, and a feed of their changes for workers' indexes.
  Spaces, keys and owners are known by hashes, and a record is JSON that no script reads.
  memory:<space>            born and seq (its first change and its last), live (how many keys have a value), owner;
                            each key's head; `v<key>`, the vector of its value
  memory:<space>:feed       its keys, by their last change. A seq is a time, so it rises even after a failover
  memory:<space>:log:<key>  the key's records, each as `<kept until> <JSON>`
  memoryExpiries            `<space> <key>`, by when the value expires or, with none, the head is dropped
  memories:<owner>          a tenant's spaces, or under "" those of no tenant
  A head is { version, first, next, at, expiresAt }. Its log has the positions from `first` up to `next`, and its value is `at`.
]]
local Batch = require("kernel/batch")

local Spaces = {}

local expiries = prefix .. "memoryExpiries"

-- A head outlives its value by this long, so that a version is not given twice and every index learns of the loss.
local HEADSTONE_MS, LEAST_RECORDS = 7 * 86400000, 1000

function Spaces.key(space, part) return prefix .. "memory:" .. space .. (part and ":" .. part or "") end
function Spaces.ownedBy(owner) return prefix .. "memories:" .. owner end

local function logKey(space, id) return Spaces.key(space, "log:" .. id) end
local function whole(number) return string.format("%d", number) end

-- Whether the caller, which knows of `args.shards`, must look for the space again. The same test as in placement.ts.
function Spaces.isMisplaced(args)
  return shards and (args.shards or 1) < shards and redis.call("EXISTS", Spaces.key(args.space), Spaces.key(args.space, "ledger")) == 0
end

-- While a fleet moves to sealing, a key may be under the other id that `args.aliases` gives for it.
function Spaces.idOf(args, id)
  local alias = args.aliases and args.aliases[id]
  return alias and redis.call("HEXISTS", Spaces.key(args.space), alias) == 1 and alias or id
end

function Spaces.head(space, id)
  local packed = redis.call("HGET", Spaces.key(space), id)
  return packed and cmsgpack.unpack(packed) or { version = 0, first = 0, next = 0 }
end

function Spaces.isLive(head)
  return head.at ~= nil and now < (head.expiresAt or math.huge)
end

function Spaces.record(space, id, head, position)
  local item = position >= head.first and position < head.next and redis.call("LINDEX", logKey(space, id), position - head.next)
  return item and string.sub(item, string.find(item, " ", 1, true) + 1) or nil
end

function Spaces.value(space, id, head)
  return Spaces.isLive(head) and Spaces.record(space, id, head, head.at) or nil
end

function Spaces.count(space)
  return tonumber(redis.call("HGET", Spaces.key(space), "live") or 0)
end

function Spaces.open(space, owner)
  if redis.call("HSETNX", Spaces.key(space), "born", whole(realMicros)) == 0 then return end
  redis.call("HSET", Spaces.key(space), "owner", owner)
  redis.call("SADD", Spaces.ownedBy(owner), space)
end

function Spaces.save(space, id, head)
  local key = Spaces.key(space)
  local seq = whole(math.max(realMicros, tonumber(redis.call("HGET", key, "seq") or 0) + 1))
  redis.call("HSET", key, "seq", seq, id, cmsgpack.pack(head))
  redis.call("ZADD", Spaces.key(space, "feed"), seq, id)
  local due = head.expiresAt or not head.at and now + HEADSTONE_MS
  if due then redis.call("ZADD", expiries, whole(due), space .. " " .. id) else redis.call("ZREM", expiries, space .. " " .. id) end
end

-- Adds a record to the key's log, and returns its position. A writer that died can find it there until `keptUntil`.
function Spaces.append(space, id, head, record, keptUntil)
  local log = logKey(space, id)
  redis.call("RPUSH", log, whole(keptUntil) .. " " .. record)
  head.next = head.next + 1
  for _ = 1, 2 do
    local isStanding = head.first == head.at
    if head.next - head.first <= LEAST_RECORDS then break end
    if tonumber(string.match(redis.call("LINDEX", log, isStanding and 1 or 0), "^%d+")) > now then break end
    if isStanding then
      -- The value stays, in the place of the oldest write that lost to it.
      redis.call("LSET", log, 1, redis.call("LINDEX", log, 0))
      head.at = head.at + 1
    end
    redis.call("LPOP", log)
    head.first = head.first + 1
  end
  return head.next - 1
end

function Spaces.setValue(space, id, head, position, vector)
  if not head.at then redis.call("HINCRBY", Spaces.key(space), "live", 1) end
  head.at, head.version = position, head.version + 1
  if vector then redis.call("HSET", Spaces.key(space), "v" .. id, vector) else redis.call("HDEL", Spaces.key(space), "v" .. id) end
end

-- Deletes all that was written to a key.
function Spaces.clear(space, id, head)
  if head.at then redis.call("HINCRBY", Spaces.key(space), "live", -1) end
  redis.call("UNLINK", logKey(space, id))
  redis.call("HDEL", Spaces.key(space), "v" .. id)
  head.at, head.expiresAt, head.first = nil, nil, head.next
end

-- Leaves no trace of a key, nor of its space if it was the last.
function Spaces.remove(space, id)
  local key, feed = Spaces.key(space), Spaces.key(space, "feed")
  Spaces.clear(space, id, Spaces.head(space, id))
  redis.call("HDEL", key, id)
  redis.call("ZREM", feed, id)
  redis.call("ZREM", expiries, space .. " " .. id)
  if redis.call("EXISTS", feed) == 1 then return end
  redis.call("SREM", Spaces.ownedBy(redis.call("HGET", key, "owner") or ""), space)
  redis.call("UNLINK", key)
end

function Spaces.rename(space, from, to)
  local key = Spaces.key(space)
  if redis.call("HEXISTS", key, from) == 0 or redis.call("HEXISTS", key, to) == 1 then return end
  local vector = redis.call("HGET", key, "v" .. from)
  if vector then redis.call("HSET", key, "v" .. to, vector) end
  -- A fleet's own Redis user may not RENAME.
  local log = logKey(space, from)
  for _ = 1, redis.call("LLEN", log) do redis.call("LMOVE", log, logKey(space, to), "LEFT", "RIGHT") end
  Spaces.save(space, to, Spaces.head(space, from))
  redis.call("HDEL", key, from, "v" .. from)
  redis.call("ZREM", Spaces.key(space, "feed"), from)
  redis.call("ZREM", expiries, space .. " " .. from)
end

-- Does one batch. True if there may be more.
function Spaces.expire()
  local due = redis.call("ZRANGE", expiries, 0, now, "BYSCORE", "LIMIT", 0, Batch.ITEMS / 2)
  for _, member in ipairs(due) do
    local space, id = string.match(member, "^(%x+) (%x+)$")
    local head = Spaces.head(space, id)
    if head.at then
      Spaces.clear(space, id, head)
      Spaces.save(space, id, head)
    else
      Spaces.remove(space, id)
    end
  end
  return due[1] ~= nil
end

return Spaces
