--[[ The books behind caps. The fleet and each tenant have an account on each shard: a hash of what its calls there hold,
  `<key>:held`, and one of what they have spent in each day and month.
]]
local Loans = require("budget/loans")
local Reserves = require("budget/reserves")
local Tree = require("budget/tree")
local Deferred = require("kernel/deferred")
local Fleet = require("kernel/fleet")
local Lines = require("run/lines")
local Tenants = require("run/tenants")
local Slices = require("shards/slices")

local Accounts = {}

Accounts.PERIODS = { "month", "day" }

local DAY_MS = 86400000
local KEPT_MS = { day = 3 * DAY_MS, month = 35 * DAY_MS }

-- Months since March of the year 0, by the Gregorian calendar's cycle of 400 years.
local function monthOf(day)
  local era, dayOfEra = math.floor((day + 719468) / 146097), (day + 719468) % 146097
  local leapDays = math.floor(dayOfEra / 1460) - math.floor(dayOfEra / 36524) + math.floor(dayOfEra / 146096)
  local year = math.floor((dayOfEra - leapDays) / 365)
  local dayOfYear = dayOfEra - (365 * year + math.floor(year / 4) - math.floor(year / 100))
  return (era * 400 + year) * 12 + math.floor((5 * dayOfYear + 2) / 153)
end

local function periodAt(period, at)
  local day = math.floor(at / DAY_MS)
  return period .. ":" .. (period == "day" and day or monthOf(day))
end

-- A tenant's, or with "" the fleet's.
function Accounts.of(tenant)
  local policy, isFleet = Fleet.policy(), tenant == ""
  local key = isFleet and prefix .. "spend" or Tenants.key(tenant, "spend")
  return {
    tenant = tenant, owner = isFleet and "fleet" or "tenant", key = key, line = key .. ":waiters", slice = shards and "spend " .. tenant,
    caps = not isFleet and Tenants.caps(tenant) or policy and policy.caps and policy.caps.fleet or {},
  }
end

function Accounts.cap(account, period, dimension)
  return (account.caps[period] or {})[dimension]
end

function Accounts.held(account, dimension)
  return tonumber(redis.call("HGET", account.key .. ":held", dimension) or 0)
end

-- `field` is a dimension, or `estimated:` and one.
function Accounts.spent(account, period, field, at)
  return tonumber(redis.call("HGET", account.key .. ":" .. periodAt(period, at or now), field) or 0)
end

-- Applies one run's change of { held, spent, estimated }. `at` is when it was spent: a correction belongs to the period
-- of its estimate.
function Accounts.shift(account, run, dimension, change, at)
  local held = account.key .. ":held"
  if change.held ~= 0 and redis.call("HINCRBY", held, dimension, change.held) == 0 then redis.call("HDEL", held, dimension) end
  if change.held ~= 0 then Loans.shift(run, "cap " .. dimension .. " " .. account.tenant, change.held) end
  for _, period in ipairs((change.spent ~= 0 or change.estimated) and Accounts.PERIODS or {}) do
    local key = account.key .. ":" .. periodAt(period, at)
    if change.estimated then redis.call("HINCRBY", key, "estimated:" .. dimension, change.estimated) end
    redis.call("HINCRBY", key, dimension, change.spent)
    redis.call("PEXPIRE", key, KEPT_MS[period])
  end
  if account.slice and change.spent > 0 then Slices.spend(account.slice, dimension, change.spent) end
  if account.slice then Slices.touch(account.slice) end
  if redis.call("EXISTS", account.line) == 1 then Deferred.add("serveCap", account.line) end
end

-- Returns { day, month }, each { limit, spent, estimated, held }.
function Accounts.read(account)
  local periods = {}
  for _, period in ipairs(Accounts.PERIODS) do
    local use = { limit = account.caps[period] or {}, spent = {}, estimated = {}, held = {} }
    for _, dimension in ipairs(Tree.DIMENSIONS) do
      use.spent[dimension] = Accounts.spent(account, period, dimension)
      use.estimated[dimension] = Accounts.spent(account, period, "estimated:" .. dimension)
      use.held[dimension] = Accounts.held(account, dimension)
    end
    periods[period] = use
  end
  return periods
end

function Accounts.forget(tenant)
  local key = Accounts.of(tenant).key
  redis.call("UNLINK", key .. ":held", key .. ":waiters")
  for _, period in ipairs(Accounts.PERIODS) do
    for at = now, now - KEPT_MS[period] - DAY_MS, -DAY_MS do redis.call("UNLINK", key .. ":" .. periodAt(period, at)) end
  end
end

local function amountsIn(key)
  local amounts, stored = {}, redis.call("HMGET", key, unpack(Tree.DIMENSIONS))
  for position, dimension in ipairs(Tree.DIMENSIONS) do add(amounts, dimension, tonumber(stored[position] or 0)) end
  return amounts
end

-- A slice belongs to no period: like a hold, it counts against whichever day and month it is spent in.
Slices.kinds.spend = {
  -- Its facts are what it has spent, by period. Yesterday's are for a shard 0 whose clock is behind.
  describe = function(tenant)
    local account, facts = Accounts.of(tenant), {}
    for _, period in ipairs(Accounts.PERIODS) do
      for _, name in ipairs({ periodAt(period, now - DAY_MS), periodAt(period, now) }) do
        facts[name] = facts[name] or amountsIn(account.key .. ":" .. name)
      end
    end
    return { used = amountsIn(account.key .. ":held"), wants = Lines.wants(account.line, Slices.WANTS, Reserves.needOf), facts = facts }
  end,

  -- Its news is what is left of each period's caps.
  left = function(tenant, pool)
    local account, least, news = Accounts.of(tenant), {}, {}
    for _, period in ipairs(Accounts.PERIODS) do
      news[period] = {}
      for dimension, left in pairs(account.caps[period] or {}) do
        for _, part in pairs(pool.parts) do left = left - ((part.facts[periodAt(period, now)] or {})[dimension] or 0) end
        news[period][dimension] = math.max(0, left)
        least[dimension] = math.min(least[dimension] or math.huge, news[period][dimension])
      end
    end
    return least, news
  end,

  serve = function(tenant) Deferred.add("serveCap", Accounts.of(tenant).line) end,
}

return Accounts
