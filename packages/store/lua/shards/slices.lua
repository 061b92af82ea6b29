--[[ This shard's slices of the limits that the whole fleet shares. The shard uses no more of a limit than its slice, and
  shard 0 lends no more than the limit (see pools.lua). A process carries each exchange: `report`, `lend`, `accept`.
  A slice is named `<kind> <subject>`, and has:
  size        amounts by dimension. What the shard holds counts against it, and what it spends comes off it
  report      JSON, until its answer comes. It is sent again as it is, and only an answer to its `round` counts
  isActive    it has been used since its last report. If not, the next gives back all that is free
  isScarce    another shard is waiting, so all that comes free goes back to be shared out in order
  isShort     its own wants were not all met. It is called when they can be, and meanwhile asks only now and then
  isRecalled  shard 0 has asked for a report
  revision    of the registration under which it was lent. Another may have lowered the limit, and voids it
]]
local Json = require("kernel/json")
local Records = require("kernel/records")

local Slices = {}

--[[ Each kind has these functions:
  describe(subject)           { used, wants, facts }: what the shard holds; its first waiters, each { at, amounts }; and
                              what `left` needs to know
  left(subject, pool, facts)  on shard 0: what there is to share, in the dimensions that have a limit; and any `news`
  serve(subject, answer, wasShort)  the answer has come
  With `decays`, what it holds comes free by time alone.
]]
Slices.kinds = registry("Slices.kinds", {})

-- How many waiters a report names.
Slices.WANTS = 32

local key, dueKey = prefix .. "slices", prefix .. "slicesDue"
local REPORT_MS, RESEND_MS, DECAY_MS, LEFTOVER_MS, PER_EXCHANGE = 1000, 500, 100, 10, 32
local answers, revision = {}, nil

-- Returns the kind and the subject.
function Slices.parse(name)
  local kind, subject = string.match(name, "^(%a+) (.*)$")
  return Slices.kinds[kind], subject
end

-- The subjects of this shard's slices of one kind.
function Slices.subjects(kind)
  local subjects = {}
  for _, name in ipairs(redis.call("HKEYS", key)) do subjects[#subjects + 1] = string.match(name, "^" .. kind .. " (.*)$") end
  return subjects
end

local function get(name)
  revision = revision or redis.call("HGET", prefix .. "meta", "revision") or ""
  local slice = Records.get(key, name) or Records.create(key, name, { size = {}, revision = revision })
  if slice.revision ~= revision then
    slice.size, slice.revision, slice.isShort, slice.report = {}, revision, nil, nil
    Records.save(slice)
  end
  return slice
end

-- Only an exchange deletes a slice, so a mere look must not make one.
local function peek(name)
  return Records.get(key, name) and get(name) or { size = {} }
end

local function exchangeBy(at)
  reply.exchangeInMs = math.min(reply.exchangeInMs or math.huge, math.max(0, at - realNow))
end

local function schedule(name, slice, inMs)
  if slice.report then
    slice.againInMs = math.min(slice.againInMs or inMs, inMs)
    return Records.save(slice)
  end
  redis.call("ZADD", dueKey, "LT", realNow + inMs, name)
  exchangeBy(realNow + inMs)
end

-- How much may be in use now. With `hasTurn`, the taker was let in already, and only gave its part up to take it again.
function Slices.size(name, dimension, hasTurn)
  local slice = peek(name)
  return (not slice.isScarce or answers[name] or hasTurn) and slice.size[dimension] or 0
end

-- The answer that this script has accepted, if it has.
function Slices.answer(name)
  return answers[name]
end

function Slices.isShort(name)
  return peek(name).isShort
end

-- What the shard holds has changed.
function Slices.touch(name)
  local slice = get(name)
  if slice.isActive and not slice.isScarce then return end
  slice.isActive = true
  Records.save(slice)
  schedule(name, slice, slice.isScarce and 0 or REPORT_MS)
end

function Slices.spend(name, dimension, amount)
  local slice = get(name)
  add(slice.size, dimension, -math.min(amount, slice.size[dimension] or 0))
  Records.save(slice)
end

-- Something is waiting for more.
function Slices.want(name)
  local slice = get(name)
  schedule(name, slice, slice.isShort and REPORT_MS or 0)
end

-- Its limit may have been lowered, so an answer that is on its way must not count either.
function Slices.void(name)
  local slice = Records.get(key, name)
  if not slice then return end
  slice.size, slice.isShort, slice.report = {}, nil, nil
  Records.save(slice)
  schedule(name, slice, 0)
end

-- For a limit that nothing holds or wants any of.
function Slices.forget(name)
  if Records.get(key, name) then Records.delete(Records.get(key, name)) end
  redis.call("ZREM", dueKey, name)
end

function Slices.recall(name)
  local slice = get(name)
  slice.isRecalled = true
  Records.save(slice)
  schedule(name, slice, 0)
end

-- The slice as a report would give it if it kept all that it has.
function Slices.describe(name)
  local kind, subject = Slices.parse(name)
  local state, size = kind.describe(subject), {}
  for dimension, amount in pairs(peek(name).size) do size[dimension] = amount end
  for dimension, amount in pairs(state.used) do size[dimension] = amount > (size[dimension] or 0) and amount or size[dimension] end
  state.size = size
  return state
end

local function compose(name, slice)
  local state = Slices.describe(name)
  slice.keepsFree = slice.isActive and not (slice.isScarce or slice.isRecalled or state.wants[1]) or nil
  slice.size = slice.keepsFree and state.size or state.used
  -- By the clock, so that it also rises past the rounds of a slice that was deleted.
  slice.round = math.max((slice.round or 0) + 1, realMicros)
  slice.report = Json.encode({ name = name, round = slice.round, size = slice.size, wants = Json.list(state.wants), facts = state.facts })
  slice.isActive, slice.isRecalled = nil, nil
  Records.save(slice)
end

-- Tells the caller when the next report is due.
function Slices.remind()
  local at = redis.call("ZRANGE", dueKey, 0, 0, "WITHSCORES")[2]
  if at then exchangeBy(tonumber(at)) end
end

-- Some of the reports that are due. Each is due again soon, in case its carrier dies.
function Slices.report()
  local reports = {}
  for position, name in ipairs(redis.call("ZRANGE", dueKey, 0, realNow, "BYSCORE", "LIMIT", 0, PER_EXCHANGE)) do
    local slice = get(name)
    if not slice.report then compose(name, slice) end
    redis.call("ZADD", dueKey, realNow + RESEND_MS, name)
    reports[position] = Json.raw(slice.report)
  end
  return reports
end

local function nextReportInMs(slice, kind, isGranted)
  local mayHaveFree = isGranted or slice.keepsFree
  if slice.isScarce and mayHaveFree then return LEFTOVER_MS end
  if slice.isScarce and kind.decays and next(slice.size) then return DECAY_MS end
  return (mayHaveFree or slice.isShort) and REPORT_MS or nil
end

function Slices.accept(answer)
  local name = answer.name
  local slice = Records.get(key, name) and get(name)
  if not (slice and slice.report and slice.round == answer.round) then return end
  for dimension, amount in pairs(answer.extra) do add(slice.size, dimension, amount) end
  local wasShort = slice.isShort
  slice.report, slice.isScarce, slice.isShort, answers[name] = nil, answer.isScarce, answer.isShort, answer

  local kind, subject = Slices.parse(name)
  local againInMs = slice.isScarce and slice.isActive and 0 or slice.againInMs or math.huge
  local inMs = math.min(nextReportInMs(slice, kind, next(answer.extra)) or math.huge, againInMs)
  slice.againInMs = nil
  Records.save(slice)
  redis.call("ZREM", dueKey, name)
  if inMs < math.huge then schedule(name, slice, inMs) elseif not next(slice.size) then Records.delete(slice) end
  kind.serve(subject, answer, wasShort)
end

return Slices
