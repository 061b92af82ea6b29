--[[ This shard's books of what it has in object storage. An item is `runs/<id>` or `artifacts/<key>`. Each try at moving one
  writes a folder of its own, `<item>-<draft>`, so no two movers write the same object, and none is ever changed.
  storage  id (of the folder that has all of this shard's), kept (how many items are there), through (runs that ended by then are in `moves`)
  moves    items that are to be moved, by when
  drafts   the draft that may still be finished, for each item that has one, with the nonce of whoever began it
  trash    folders that are to be deleted, by when. A draft is here from before its first object is written until it is
           finished, so a crash orphans nothing
]]
local Fleet = require("kernel/fleet")

local Storage = {}

Storage.key, Storage.moves, Storage.trash = prefix .. "storage", prefix .. "moves", prefix .. "trash"
local drafts = prefix .. "drafts"

-- A mover renews its draft before each object, and gives up on a request well within this.
local LEASE_MS, DEFAULT_HOT_MS = 300000, 3600000

function Storage.hotMs() return (Fleet.policy() or {}).hotMs or DEFAULT_HOT_MS end

function Storage.id() return redis.call("HGET", Storage.key, "id") or nil end

function Storage.folder(item, draft) return string.format("%s-%d", item, draft) end

function Storage.draftOf(item)
  return tonumber(string.match(redis.call("HGET", drafts, item) or "", "^%d+"))
end

function Storage.isCurrent(item, draft) return Storage.draftOf(item) == draft end

-- The items whose drafts were begun under that nonce.
function Storage.begunWith(nonce)
  local items, all = {}, redis.call("HGETALL", drafts)
  for position = 1, #all, 2 do items[#items + 1] = string.match(all[position + 1], " (.*)") == nonce and all[position] or nil end
  return items
end

function Storage.lease(item, draft, nonce)
  redis.call("HSET", drafts, item, string.format("%d %s", draft, nonce or ""))
  redis.call("ZADD", Storage.moves, now + LEASE_MS, item)
  redis.call("ZADD", Storage.trash, now + LEASE_MS, Storage.folder(item, draft))
end

-- No draft of it that has been begun can be finished.
function Storage.revoke(item)
  redis.call("HDEL", drafts, item)
end

function Storage.keep(item, draft)
  Storage.revoke(item)
  redis.call("ZREM", Storage.moves, item)
  redis.call("ZREM", Storage.trash, Storage.folder(item, draft))
  redis.call("HINCRBY", Storage.key, "kept", 1)
end

function Storage.discard(item, draft)
  if Storage.isCurrent(item, draft) then Storage.revoke(item) end
  redis.call("ZADD", Storage.trash, now, Storage.folder(item, draft))
end

-- For a draft that was kept.
function Storage.release(item, draft)
  redis.call("HINCRBY", Storage.key, "kept", -1)
  Storage.discard(item, draft)
end

-- For an item that is being deleted. `kept` is the draft that it had moved to, if it had.
function Storage.forget(item, kept)
  redis.call("ZREM", Storage.moves, item)
  if kept then Storage.release(item, kept) end
  local draft = Storage.draftOf(item)
  if not draft then return end
  Storage.revoke(item)
  -- Under a second name: its mover may write more, so it is also to be deleted when its lease ends.
  redis.call("ZADD", Storage.trash, now, Storage.folder(item, draft) .. "/")
end

return Storage
