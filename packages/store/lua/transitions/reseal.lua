-- Puts content that outlives runs under the newest key. Each item is replaced only if it is still as it was read.
local Batch = require("kernel/batch")
local Transitions = require("kernel/transitions")
local Storage = require("kernel/storage")
local Spaces = require("memory/spaces")

--[[ Args    key (without the prefix); items, each { at (a list's index, or a hash's field), sha1 (of what was read), text }
  Reply   how many have their new text
  Resend  safe
]]
function Transitions.reseal(args)
  local key, count = prefix .. args.key, 0
  for _, item in ipairs(args.items) do
    local isInList = type(item.at) == "number"
    local stored = redis.call(isInList and "LINDEX" or "HGET", key, item.at)
    local isAsRead = stored and redis.sha1hex(stored) == item.sha1
    if isAsRead then redis.call(isInList and "LSET" or "HSET", key, item.at, item.text) end
    if isAsRead or stored == item.text then count = count + 1 end
  end
  -- A move that has begun may have read the old seal.
  local artifact = args.key:match("^artifact:(.*)")
  if artifact then Storage.revoke("artifacts/" .. artifact) end
  Batch.count(#args.items)
  return count
end

--[[ Notes the keys that `purser seal` is run with.
  Args    ids (of all of them, in order)
  Reply   when it was first run with just these
  Resend  safe
]]
function Transitions.noteKeys(args)
  local key = prefix .. "rotation"
  if redis.call("HGET", key, "ids") ~= args.ids then redis.call("HSET", key, "ids", args.ids, "since", now) end
  return tonumber(redis.call("HGET", key, "since"))
end

--[[ Gives keys of a memory their sealed ids. The feed tells of the new id, which indexes take for the same key.
  Args    space; renames, each { from, to }
  Resend  safe
]]
function Transitions.renameMemory(args)
  for _, rename in ipairs(args.renames) do Spaces.rename(args.space, rename.from, rename.to) end
  Batch.count(2 * #args.renames)
  return {}
end
