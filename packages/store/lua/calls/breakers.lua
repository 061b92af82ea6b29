--[[ Circuit breakers. Each role's use of each tool and model has one for each tenant, and one that they share, which opens
  only when the failures are not mostly one tenant's. Runs with no tenant count as one tenant. A call must pass both.
  A breaker with no failures has no record.
  failures   in a row; `byTenant` has each tenant's part of them, in the shared one
  openUntil  set while it is open; after that time it is half-open, and lets one call through as the probe
  probe      that call, until it reports or `probeUntil` passes; a slow one is joined by another each cooldown
  Calls that wait for it are in `breaker:<hash of its name>`, and the timer `breaker <name>` looks at it again.
  Tenants take turns in that line, so that one whose calls always fail cannot be every probe.
]]
local Outcomes = require("agent/outcomes")
local Channels = require("kernel/channels")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Timers = require("kernel/timers")
local Lines = require("run/lines")
local Log = require("run/log")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Waits = require("run/waits")

local Breakers = {}

Breakers.key = prefix .. "breakers"

-- How long a waiter that was woken to be the probe has before another is woken, as its role may have no worker.
local PROBE_MS = 2000
-- Or a tenant that never calls again would keep its breaker for ever.
local FORGET_MS = 86400000

local function lineOf(name) return prefix .. "breaker:" .. redis.sha1hex(name) end

-- The same names as in controls.ts.
local function namesOf(agent, step)
  local name, tenant = agent.role .. " " .. step.capability.kind .. " " .. step.capability.name, Runs.get(agent.run).tenant
  return tenant and name .. " tenant " .. tenant or name, name .. " shared"
end

local function blocks(breaker)
  return breaker and breaker.openUntil and (now < breaker.openUntil or breaker.probe and now < breaker.probeUntil)
end

function Breakers.isOpen(name)
  local breaker = Records.get(Breakers.key, name)
  return breaker and breaker.openUntil and now < breaker.openUntil
end

function Breakers.refusal(step)
  return {
    code = "breaker_open", startsOver = step.startsOver,
    message = "The " .. step.capability.kind .. ' "' .. step.capability.name .. '" is unavailable, because it kept failing. '
      .. "Go on without it, or try again later.",
  }
end

-- The name of a breaker that keeps this call from going now, if there is one.
function Breakers.inTheWay(agent, step)
  for _, name in ipairs({ namesOf(agent, step) }) do
    local breaker = Records.get(Breakers.key, name)
    local isWaitersTurn = breaker and breaker.byTenant and breaker.openUntil and not step.hasWaited
      and (now < (breaker.wokeUntil or 0) or redis.call("EXISTS", lineOf(name)) == 1)
    if blocks(breaker) or isWaitersTurn then return name end
  end
end

-- Has the call wait for that breaker, until `waitMs` after it first had to.
function Breakers.await(agent, step, name, policy)
  step.startsOver = policy.startsOver
  if now >= (step.givesUpAt or now + policy.waitMs) then return Outcomes.refuse(agent, step, Breakers.refusal(step)) end
  if not step.givesUpAt then
    local message = "The " .. step.capability.kind .. ' "' .. step.capability.name .. '" keeps failing, so a call waits for its breaker.'
    Log.event(agent, { type = "warning", code = "breaker_open", message = message })
  end
  step.givesUpAt, step.awaitsBreaker = step.givesUpAt or now + policy.waitMs, true
  step.ticket = redis.call("HINCRBY", lineOf(name) .. ":turns", Runs.get(agent.run).tenant or "", 1)
  Lines.join(agent, step, lineOf(name))
  Waits.setExit(agent, step, true)
  Steps.setTimer(agent, step, step.givesUpAt - now)
  Deferred.add("reopen", name)
end

local function wake(agent, step)
  step.awaitsBreaker, step.ticket, step.hasWaited = nil, nil, true
  Steps.clearTimer(step)
  Waits.setExit(agent, step, false)
  Outcomes.ready(agent, step)
end

-- Wakes all of a breaker's waiters if it has closed, or one if it needs a probe, and says when to look again.
function Deferred.work.reopen(name)
  local breaker, line = Records.get(Breakers.key, name), lineOf(name)
  local agent, step = Lines.first(line)
  if not (agent and breaker and breaker.openUntil) then redis.call("UNLINK", line .. ":turns") end
  local forgetAt = breaker and math.max(breaker.failedAt or now, breaker.openUntil or 0) + FORGET_MS
  if breaker and not agent and now >= forgetAt then Records.delete(breaker) end
  if not breaker or now >= forgetAt and not agent then Timers.clear("breaker " .. name) end
  if not (breaker and breaker.openUntil and agent) then
    if breaker and now < forgetAt then Timers.set("breaker " .. name, forgetAt) end
    return Lines.drain(line, wake)
  end
  if not blocks(breaker) and now >= (breaker.wokeUntil or 0) then
    Lines.leave(agent, step)
    wake(agent, step)
    breaker.wokeUntil = now + PROBE_MS
    Records.save(breaker)
  end
  Timers.set("breaker " .. name, math.max(breaker.openUntil, breaker.wokeUntil or 0, breaker.probe and breaker.probeUntil or 0))
  return true
end

function Breakers.begin(agent, step, timeoutMs)
  step.isProbe = nil
  for _, name in ipairs({ namesOf(agent, step) }) do
    local breaker = Records.get(Breakers.key, name)
    if breaker and breaker.openUntil then
      breaker.probe, step.isProbe = step.call, true
      breaker.probeUntil = now + math.min(timeoutMs, math.max(step.breaker.cooldownMs, PROBE_MS))
      Records.save(breaker)
    end
  end
end

local function isOverLimit(breaker, limit)
  local most = 0
  for _, failures in pairs(breaker.byTenant or {}) do most = math.max(most, failures) end
  return breaker.failures >= limit and breaker.failures - most >= limit / 2
end

-- Returns the breaker if it opened.
local function count(agent, step, health, name, isShared)
  local breaker, tenant = Records.get(Breakers.key, name), Runs.get(agent.run).tenant
  -- Any call but a probe began before it opened, and is old news.
  if breaker and breaker.openUntil and not step.isProbe or not breaker and health ~= "failed" then return end
  Deferred.add("reopen", name)
  if health == "ok" then return Records.delete(breaker) end
  breaker = breaker or Records.create(Breakers.key, name, {
    role = agent.role, kind = step.capability.kind, name = step.capability.name,
    tenant = not isShared and tenant or nil, byTenant = isShared and {} or nil,
  })
  breaker.probe, breaker.wokeUntil = nil, nil
  Records.save(breaker)
  if health ~= "failed" then return end
  add(breaker, "failures", 1)
  breaker.failedAt = now
  if isShared and not breaker.openUntil then add(breaker.byTenant, "@" .. (tenant or ""), 1) end
  if not breaker.openUntil and not isOverLimit(breaker, step.breaker.failures) then return end
  breaker.openUntil = now + step.breaker.cooldownMs
  Channels.notify(prefix .. "switches")
  return breaker
end

-- `health` is "ok" or "failed"; nil for a try that says nothing of the capability, such as one that was aborted.
-- Returns a function to call once the try is booked, if a breaker opened.
function Breakers.report(agent, step, health)
  local call, own, shared = step.call, namesOf(agent, step)
  local opened = count(agent, step, health, own)
  opened = count(agent, step, health, shared, true) or opened
  return opened and function()
    Log.envelope(agent.run, agent, {
      name = "breaker-" .. call, recipient = "@supervisor", kind = "breaker",
      payload = { ok = false, role = agent.role, [opened.kind] = opened.name, failures = opened.failures, openUntil = opened.openUntil },
    })
  end
end

-- Deletes a tenant's own breakers, and its part in the shared ones.
function Breakers.forget(tenant)
  for _, name in ipairs(redis.call("HKEYS", Breakers.key)) do
    local breaker = Records.get(Breakers.key, name) or {}
    local part = breaker.byTenant and breaker.byTenant["@" .. tenant]
    if breaker.byTenant then redis.call("HDEL", lineOf(name) .. ":turns", tenant) end
    if part then
      breaker.byTenant["@" .. tenant], breaker.failures = nil, breaker.failures - part
      Records.save(breaker)
    end
    if breaker.tenant == tenant or part and breaker.failures == 0 then
      Records.delete(breaker)
      Timers.clear("breaker " .. name)
      Deferred.add("reopen", name)
    end
  end
end

return Breakers
