--[[ The index by which runs are found (see src/find). Each kept run has a row in it, whose number is the run's `slot`.
  Rows are grouped in blocks, and a block has one string for each column, `index:<block>:<column>`, so a reader fetches only
  the columns that it filters by. Readers do the filtering: no script's time grows with the number of runs.
  The hash `index` has a record { from, to, size } for each block: when its runs started, and how many are left. Its record
  `head` has the `size` of the whole, and the slots that were last given: `newest`, and for runs stored before there was
  an index, `oldest`, which counts down from 0.
]]
local Records = require("kernel/records")
local Runs = require("run/runs")

local Index = {}

local key, BLOCK_ROWS = prefix .. "index", 4096

-- Bytes in a row. A name is stored as the start of its SHA-1. See src/find/columns.ts.
local WIDTHS = { status = 1, usd = 6, at = 6, id = 12, role = 4, tenant = 4, thread = 4 }
local MOST_USD = 2 ^ 48 - 1

-- A place in this list is stored: add only at the end. A row whose status is 0 is empty.
Index.STATUSES = {
  "queued", "running", "paused", "parked", "done", "failed", "budget_exhausted", "deadline", "deadlock", "message_loop",
  "no_progress", "limit_reached", "rejected", "cancelled", "killed",
}
local UNLISTED_STATUS, codes = 255, {}
for code, status in ipairs(Index.STATUSES) do codes[status] = code end

local blockKey = memoized(function(block) return key .. ":" .. block .. ":" end)

local function blockOf(slot) return math.floor(slot / BLOCK_ROWS) end

local function put(slot, column, bytes)
  redis.call("SETRANGE", blockKey(blockOf(slot)) .. column, slot % BLOCK_ROWS * WIDTHS[column], bytes)
end

local function fromHex(digits, from) return tonumber(string.sub(digits, from, from + 7), 16) end

local tagOf = memoized(function(name) return struct.pack(">I4", fromHex(redis.sha1hex(name), 1)) end)

-- An id has 20 to 23 digits. The 24th says how many more than 20.
local function packId(id)
  local digits = string.sub(id .. "000", 1, 23) .. #id - 20
  return struct.pack(">I4I4I4", fromHex(digits, 1), fromHex(digits, 9), fromHex(digits, 17))
end

function Index.head()
  return Records.get(key, "head") or Records.create(key, "head", { size = 0, newest = -1, oldest = 0 })
end

-- False until the runs that were stored before there was an index have been added.
function Index.isComplete()
  return (Records.get(key, "head") or { size = 0 }).size >= redis.call("ZCARD", prefix .. "runs")
end

-- Gives a run its row. A sealed run's `threadName` is encrypted, so nobody can try guesses against its tag.
function Index.add(run, role, isOld)
  local head, side = Index.head(), isOld and "oldest" or "newest"
  local slot, at = head[side] + (isOld and -1 or 1), run.startedAt
  local block = Records.get(key, blockOf(slot)) or Records.create(key, blockOf(slot), { from = at, to = at, size = 0 })
  block.from, block.to, block.size = math.min(block.from, at), math.max(block.to, at), block.size + 1
  head[side], head.size, run.slot = slot, head.size + 1, slot
  for _, record in ipairs({ head, block, run }) do Records.save(record) end
  put(slot, "at", struct.pack(">I6", at))
  put(slot, "id", packId(run.id))
  put(slot, "role", tagOf(role))
  if run.tenant then put(slot, "tenant", tagOf(run.tenant)) end
  if run.threadName then put(slot, "thread", tagOf(run.threadName)) end
  Runs.touch(run.id)
end

-- Without `usd`, its cost stays as it was.
function Index.update(slot, status, usd)
  put(slot, "status", string.char(codes[status] or UNLISTED_STATUS))
  if usd then put(slot, "usd", struct.pack(">I6", math.min(usd, MOST_USD))) end
end

-- Each block that may have a run that started in that time, ends included: its number, and when its newest run started.
function Index.blocks(from, to)
  local found = {}
  for _, field in ipairs(redis.call("HKEYS", key)) do
    local block = tonumber(field) and Records.get(key, tonumber(field))
    if block and block.to >= from and block.from <= to then found[#found + 1] = { block = tonumber(field), to = block.to } end
  end
  return found
end

-- For a run that has lost its record.
local function slotOf(id)
  local at = tonumber(redis.call("ZSCORE", prefix .. "runs", id) or nil)
  for _, found in ipairs(at and Index.blocks(at, at) or {}) do
    local position = string.find(redis.call("GET", blockKey(found.block) .. "id") or "", packId(id), 1, true)
    if position then return found.block * BLOCK_ROWS + (position - 1) / WIDTHS.id end
  end
end

-- A block goes with its last run, and so does the whole index.
local function remove(slot)
  local head, block = Records.get(key, "head"), Records.get(key, blockOf(slot))
  if not (head and block) then return end
  for _, record in ipairs({ head, block }) do
    record.size = record.size - 1
    if record.size == 0 then Records.delete(record) else Records.save(record) end
  end
  for column, width in pairs(WIDTHS) do
    local columnKey = blockKey(blockOf(slot)) .. column
    if block.size == 0 then
      redis.call("UNLINK", columnKey)
    elseif redis.call("STRLEN", columnKey) > slot % BLOCK_ROWS * width then
      put(slot, column, string.rep("\0", width))
    end
  end
end

-- Takes a run out of every list of the whole shard.
function Index.drop(run)
  local slot = run.slot or not run.startedAt and slotOf(run.id)
  redis.call("ZREM", prefix .. "runs", run.id)
  run.slot = nil
  if slot then remove(slot) end
end

return Index
