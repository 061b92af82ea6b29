--[[ Running totals of the kept runs that have ended, by their role and by when they started, from which charts are drawn.
  `tallies` has the whole shard's, and `tenant:<hash>:tallies` one tenant's. A field is `<minutes in its span> <span> <role>`.
  Its record has `usd`, `tokens`, a count for each stop reason, and a count for each band of durations, `t<band>`.
  A run keeps what it has added as `tallied`, { role, stop reason, usd, tokens }, so that exactly that can be taken away again.
]]
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Tenants = require("run/tenants")

local Tallies = {}

local SHORT_MS, LONG_MS = 300000, 3600000

-- See src/find/trends.ts.
local BANDS_PER_DOUBLING = 4

local function keyOf(tenant) return tenant and Tenants.key(tenant, "tallies") or prefix .. "tallies" end

local function fieldOf(spanMs, at, role) return string.format("%d %d %s", spanMs / 60000, math.floor(at / spanMs), role) end

local function shift(run, sign)
  local role, stopReason, usd, tokens = unpack(run.tallied)
  local tookMs = math.max(0, run.endedAt - (run.startsAt or run.startedAt))
  local band = "t" .. math.floor(BANDS_PER_DOUBLING * math.log(tookMs + 1) / math.log(2))
  Stats.add(sign, "kept", role, stopReason)
  for _, key in ipairs({ keyOf(), run.tenant and keyOf(run.tenant) }) do
    for _, spanMs in ipairs({ SHORT_MS, LONG_MS }) do
      local field = fieldOf(spanMs, run.startedAt, role)
      local tally = Records.get(key, field) or sign > 0 and Records.create(key, field, {})
      if tally then
        add(tally, stopReason, sign)
        add(tally, band, sign)
        add(tally, "usd", sign * usd)
        add(tally, "tokens", sign * tokens)
        if next(tally) then Records.save(tally) else Records.delete(tally) end
      end
    end
  end
end

function Tallies.remove(run)
  if run.tallied then shift(run, -1) end
  run.tallied = nil
end

-- Counts a run that has ended, in place of what it was counted as: its cost can be corrected after its end.
function Tallies.count(run, role, spent)
  Tallies.remove(run)
  run.tallied = { role, run.stopReason, spent.usd or 0, spent.tokens or 0 }
  shift(run, 1)
  Records.save(run)
end

-- The sum for one role over `stepMs` from `from`, both of which are whole spans; and how many spans that took.
function Tallies.sum(tenant, role, from, stepMs)
  local key, sum, spanMs = keyOf(tenant), {}, stepMs % LONG_MS == 0 and LONG_MS or SHORT_MS
  for at = from, from + stepMs - 1, spanMs do
    for name, amount in pairs(Records.get(key, fieldOf(spanMs, at, role)) or {}) do add(sum, name, amount) end
  end
  return sum, stepMs / spanMs
end

return Tallies
