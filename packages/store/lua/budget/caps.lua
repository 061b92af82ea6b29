--[[ Spend caps across runs. The fleet and each tenant have an account: a hash of what its calls hold, `<key>:held`, and
  one of what it has spent in each day and month. Only runs that began under caps are counted, so no hold is half known.
  Keeps  spent in a period + held <= its cap, overruns aside
]]
local Loans = require("budget/loans")
local Reserves = require("budget/reserves")
local Tree = require("budget/tree")
local Deferred = require("kernel/deferred")
local Fleet = require("kernel/fleet")
local Lines = require("run/lines")
local Runs = require("run/runs")
local Tenants = require("run/tenants")
local Waits = require("run/waits")

local Caps = {}

local DAY_MS = 86400000
local PERIODS = { "month", "day" }
local NONE = {}
local KEPT_MS = { day = 3 * DAY_MS, month = 35 * DAY_MS }

-- Months since March of the year 0, by the Gregorian calendar's cycle of 400 years.
local function monthOf(day)
  local era, dayOfEra = math.floor((day + 719468) / 146097), (day + 719468) % 146097
  local leapDays = math.floor(dayOfEra / 1460) - math.floor(dayOfEra / 36524) + math.floor(dayOfEra / 146096)
  local year = math.floor((dayOfEra - leapDays) / 365)
  local dayOfYear = dayOfEra - (365 * year + math.floor(year / 4) - math.floor(year / 100))
  return (era * 400 + year) * 12 + math.floor((5 * dayOfYear + 2) / 153)
end

local function periodKey(account, period, at)
  local day = math.floor(at / DAY_MS)
  return account.key .. ":" .. period .. ":" .. (period == "day" and day or monthOf(day))
end

local function accountOf(tenant)
  if tenant then return { owner = "tenant", key = Tenants.key(tenant, "spend"), caps = Tenants.caps(tenant) } end
  local policy = Fleet.policy()
  return { owner = "fleet", key = prefix .. "spend", caps = policy and policy.caps and policy.caps.fleet or {} }
end

local function accountsOf(agent)
  local run = Runs.get(agent.run)
  if not run.capped then return NONE end
  return run.tenant and { accountOf(run.tenant), accountOf() } or { accountOf() }
end

local function read(key, dimension) return tonumber(redis.call("HGET", key, dimension) or 0) end
local function capOf(account, period, dimension) return (account.caps[period] or {})[dimension] end

function Caps.limits(agent, dimension)
  for _, account in ipairs(accountsOf(agent)) do
    if capOf(account, "day", dimension) or capOf(account, "month", dimension) then return true end
  end
end

-- Returns a refusal; or nil and the line to wait in until other calls settle; or nothing if the step fits now.
function Caps.decide(agent, step)
  local line
  for _, account in ipairs(accountsOf(agent)) do
    local needs = Reserves.needOf(agent, step)
    for _, period in ipairs(PERIODS) do
      for _, dimension in ipairs(Tree.DIMENSIONS) do
        local cap, need = capOf(account, period, dimension), needs[dimension] or 0
        if cap and need > 0 then
          local left = math.max(0, cap - read(periodKey(account, period, now), dimension))
          if need > left then
            return { code = "budget_exhausted", cap = account.owner .. "_" .. period, dimension = dimension, need = need, left = left }
          end
          local _, first = Lines.first(account.key .. ":waiters")
          local mustYield = first and first.ticket < (step.ticket or math.huge)
          if mustYield or need > left - read(account.key .. ":held", dimension) then line = line or account.key .. ":waiters" end
        end
      end
    end
  end
  return nil, line
end

function Caps.join(agent, step, line)
  step.capped = true
  Lines.join(agent, step, line)
  Waits.setExit(agent, step, true)
end

function Caps.leave(agent, step)
  Deferred.add("serveCap", step.line)
  step.capped = nil
  Lines.leave(agent, step)
  Waits.setExit(agent, step, false)
end

-- `at` is when it was spent: a correction belongs to the period of its estimate.
function Caps.shift(agent, dimension, change, at)
  for _, account in ipairs(accountsOf(agent)) do
    local held = account.key .. ":held"
    if change.held ~= 0 and redis.call("HINCRBY", held, dimension, change.held) == 0 then redis.call("HDEL", held, dimension) end
    if change.held ~= 0 then Loans.shift(agent.run, "cap " .. dimension .. " " .. account.key, change.held) end
    for _, period in ipairs((change.spent ~= 0 or change.estimated) and PERIODS or {}) do
      if change.estimated then redis.call("HINCRBY", periodKey(account, period, at), "estimated:" .. dimension, change.estimated) end
      redis.call("HINCRBY", periodKey(account, period, at), dimension, change.spent)
      redis.call("PEXPIRE", periodKey(account, period, at), KEPT_MS[period])
    end
    if redis.call("EXISTS", account.key .. ":waiters") == 1 then Deferred.add("serveCap", account.key .. ":waiters") end
  end
end

-- Books what a damaged run held, since its calls may have been made.
function Caps.writeOff(key, dimension, amount)
  if redis.call("HINCRBY", key .. ":held", dimension, -amount) == 0 then redis.call("HDEL", key .. ":held", dimension) end
  for _, period in ipairs(PERIODS) do
    local booked = periodKey({ key = key }, period, now)
    for _, field in ipairs({ dimension, "estimated:" .. dimension }) do redis.call("HINCRBY", booked, field, amount) end
    redis.call("PEXPIRE", booked, KEPT_MS[period])
  end
  Deferred.add("serveCap", key .. ":waiters")
end

-- Returns { day, month }, each { limit, spent, estimated, held }, of `tenant` or else of the fleet
function Caps.read(tenant)
  local account, periods = accountOf(tenant), {}
  for _, period in ipairs(PERIODS) do
    local use = { limit = account.caps[period] or {}, spent = {}, estimated = {}, held = {} }
    for _, dimension in ipairs(Tree.DIMENSIONS) do
      use.spent[dimension] = read(periodKey(account, period, now), dimension)
      use.estimated[dimension] = read(periodKey(account, period, now), "estimated:" .. dimension)
      use.held[dimension] = read(account.key .. ":held", dimension)
    end
    periods[period] = use
  end
  return periods
end

return Caps
