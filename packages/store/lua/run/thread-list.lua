--[[ The list of a shard's threads. A thread's messages are under a hash, and outlast its runs, so its name is kept here.
  threadLabels                 each thread's { name, tenant, role }, as JSON. A sealed run gives the name encrypted
  activeThreads                all of them, by when one of their runs was last started or ended
  tenant:<hash>:activeThreads  the same, for one tenant
  threadExpiries               those that are idle, by when Redis deletes their messages
]]
local Batch = require("kernel/batch")
local Json = require("kernel/json")
local Tenants = require("run/tenants")
local Threads = require("run/threads")

local ThreadList = {}

local labels, expiries = prefix .. "threadLabels", prefix .. "threadExpiries"

function ThreadList.key(tenant) return tenant and Tenants.key(tenant, "activeThreads") or prefix .. "activeThreads" end

function ThreadList.label(thread) return redis.call("HGET", labels, thread) or nil end

-- By Redis's own clock; nil while the thread is in use.
function ThreadList.expiresAt(thread)
  local leftMs = redis.call("PTTL", Threads.key(thread))
  return leftMs >= 0 and realNow + leftMs + 1 or nil
end

function ThreadList.forget(thread)
  local label = ThreadList.label(thread)
  local tenant = label and cjson.decode(label).tenant
  if tenant then redis.call("ZREM", ThreadList.key(tenant), thread) end
  redis.call("ZREM", ThreadList.key(), thread)
  redis.call("ZREM", expiries, thread)
  redis.call("HDEL", labels, thread)
end

local function review(thread)
  if not Threads.exists(thread) then return ThreadList.forget(thread) end
  local at = ThreadList.expiresAt(thread)
  if at then redis.call("ZADD", expiries, string.format("%d", at), thread) else redis.call("ZREM", expiries, thread) end
end

-- One of the thread's runs has been started or has ended.
function ThreadList.touch(run)
  if not (run.thread and ThreadList.label(run.thread)) then return end
  redis.call("ZADD", ThreadList.key(), now, run.thread)
  if run.tenant then redis.call("ZADD", ThreadList.key(run.tenant), now, run.thread) end
  review(run.thread)
end

function ThreadList.add(run, role)
  if not run.threadName then return end
  redis.call("HSET", labels, run.thread, Json.encode({ name = run.threadName, tenant = run.tenant, role = role }))
  ThreadList.touch(run)
end

-- Does one batch. True if there may be more.
function ThreadList.expire()
  local due = redis.call("ZRANGE", expiries, 0, realNow, "BYSCORE", "LIMIT", 0, Batch.ITEMS / 5)
  for _, thread in ipairs(due) do review(thread) end
  return due[1] ~= nil
end

return ThreadList
