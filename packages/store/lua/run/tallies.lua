--[[ Running totals of the kept runs that have ended, by their role and by when they started, from which charts are drawn.
  `tallies` has the whole shard's, and `tenant:<hash>:tallies` one tenant's, by the hour. Recent runs are also counted by five
  minutes, in `<either key>:<hour>`, which expires. A field is `<number of its span> <role>`. Its record has `usd`, `tokens`,
  a count for each stop reason, and a count for each band of durations, `t<band>`.
  A run keeps what it has added as `tallied`, { role, stop reason, usd, tokens, whether it was recent }, so that exactly that
  can be taken away again.
]]
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Tenants = require("run/tenants")

local Tallies = {}

local SHORT_MS, HOUR_MS = 300000, 3600000

-- No chart with steps of under an hour goes back this far.
local RECENT_MS = 7 * HOUR_MS

-- See src/find/trends.ts.
local BANDS_PER_DOUBLING = 4

-- The key and the field of one record.
local function placeOf(tenant, role, spanMs, at)
  local key = tenant and Tenants.key(tenant, "tallies") or prefix .. "tallies"
  return spanMs == HOUR_MS and key or key .. ":" .. math.floor(at / HOUR_MS), math.floor(at / spanMs) .. " " .. role
end

local function shiftOne(run, tenant, spanMs, changes, sign)
  local key, field = placeOf(tenant, run.tallied[1], spanMs, run.startedAt)
  local tally = Records.get(key, field)
  if not tally and sign < 0 then return end
  local isNew = not tally
  tally = tally or Records.create(key, field, {})
  for name, amount in pairs(changes) do add(tally, name, sign * amount) end
  if next(tally) then Records.save(tally) else Records.delete(tally) end
  if isNew and spanMs == SHORT_MS then
    -- The key has to be there before it can be given a time to live.
    Records.flush()
    redis.call("PEXPIRE", key, RECENT_MS)
  end
end

local function shift(run, sign)
  local role, stopReason, usd, tokens, isRecent = unpack(run.tallied)
  local tookMs = math.max(0, run.endedAt - (run.startsAt or run.startedAt))
  local band = "t" .. math.floor(BANDS_PER_DOUBLING * math.log(tookMs + 1) / math.log(2))
  local changes = { [stopReason] = 1, [band] = 1, usd = usd, tokens = tokens }
  Stats.add(sign, "kept", role, stopReason)
  for _, spanMs in ipairs({ HOUR_MS, isRecent and SHORT_MS or nil }) do
    shiftOne(run, nil, spanMs, changes, sign)
    if run.tenant then shiftOne(run, run.tenant, spanMs, changes, sign) end
  end
end

function Tallies.remove(run)
  if run.tallied then shift(run, -1) end
  run.tallied = nil
end

-- Counts a run that has ended, in place of what it was counted as: its cost can be corrected after its end.
function Tallies.count(run, role, spent)
  Tallies.remove(run)
  run.tallied = { role, run.stopReason, spent.usd or 0, spent.tokens or 0, now - run.startedAt < RECENT_MS }
  shift(run, 1)
  Records.save(run)
end

-- The sum for one role over `stepMs` from `from`, both of which are whole spans; and how many spans that took.
function Tallies.sum(tenant, role, from, stepMs)
  local sum, spanMs = {}, stepMs % HOUR_MS == 0 and HOUR_MS or SHORT_MS
  for at = from, from + stepMs - 1, spanMs do
    for name, amount in pairs(Records.get(placeOf(tenant, role, spanMs, at)) or {}) do add(sum, name, amount) end
  end
  return sum, stepMs / spanMs
end

return Tallies
