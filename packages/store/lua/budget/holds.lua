-- Moves amounts into `held` and on into `spent`, and keeps the ledger: a line for every amount spent.
local Caps = require("budget/caps")
local Reserves = require("budget/reserves")
local Tree = require("budget/tree")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Stats = require("kernel/stats")
local Alerts = require("run/alerts")
local Log = require("run/log")
local Runs = require("run/runs")

local Holds = {}

local NONE = {}

local function shift(agent, spent, held, overrun, estimated, at)
  local node = Tree.node(agent.run, agent.node)
  for _, dimension in ipairs(Tree.DIMENSIONS) do
    local unconfirmed = (estimated or NONE)[dimension]
    if (spent[dimension] or 0) ~= 0 or (held[dimension] or 0) ~= 0 or unconfirmed then
      local change = {
        spent = spent[dimension] or 0, held = held[dimension] or 0, overrun = overrun[dimension], estimated = unconfirmed,
      }
      if unconfirmed then
        agent.estimated = agent.estimated or {}
        add(agent.estimated, dimension, unconfirmed)
      end
      add(agent.spent, dimension, change.spent)
      add(agent.held, dimension, change.held)
      Tree.shift(node, dimension, change)
      Caps.shift(agent, dimension, change, at or now)
      Stats.add(math.abs(change.spent), change.spent < 0 and "refunded" or "spent", agent.role, dimension)
    end
  end
  if (spent.usd or 0) ~= 0 or (spent.tokens or 0) ~= 0 then Runs.touch(agent.run, (spent.usd or 0) ~= 0) end
  agent.unreported = agent.unreported + (spent.tokens or 0)
  Records.save(agent)
  if (spent.tokens or 0) > 0 then Alerts.spent(agent, Tree.node(agent.run, 0), spent.tokens) end
end

local function difference(from, amounts)
  local result = {}
  for _, dimension in ipairs(Tree.DIMENSIONS) do add(result, dimension, (from[dimension] or 0) - (amounts[dimension] or 0)) end
  return result
end

local function excess(cost, hold)
  local result = difference(cost, hold)
  for dimension, amount in pairs(result) do result[dimension] = amount > 0 and amount or nil end
  return result
end

local function greatest(one, other)
  local result = excess(other, one)
  for dimension, amount in pairs(one) do add(result, dimension, amount) end
  return result
end

local function record(agent, line, overrun)
  if line.usage then
    agent.usage = agent.usage or {}
    for name, tokens in pairs(line.usage) do
      add(agent.usage, name, tokens)
      Stats.add(tokens, "usage", agent.role, name)
    end
    Records.save(agent)
  end
  line.at, line.agent, line.overrun = now, agent.id, next(overrun) and true
  redis.call("RPUSH", Runs.key(agent.run, "ledger"), Json.encode(line))
end

function Holds.take(agent, step)
  step.hold = Reserves.needOf(agent, step)
  Records.save(step)
  shift(agent, {}, step.hold, {})
end

function Holds.charge(agent, step)
  shift(agent, step.need, {}, {})
  record(agent, { kind = "charge", step = step.number, amounts = step.need }, {})
end

-- Gives back the hold of a call that never began.
function Holds.release(agent, step)
  shift(agent, {}, difference({}, step.hold), {})
  step.hold = nil
  Records.save(step)
end

-- A try's cost, and the unconfirmed part of that. If nobody has said, it is its hold, or more if it reported more on the way.
local function bookingOf(step, report)
  if report and report.cost then return report.cost, difference(report.estimated or NONE, NONE) end
  local cost = greatest(step.hold, step.reported or NONE)
  return cost, difference(cost, { toolCalls = cost.toolCalls })
end

-- Books the try in flight. With `mayHearMore`, it keeps what a later report would need to correct that.
function Holds.settle(agent, step, report, mayHearMore)
  local cost, estimated = bookingOf(step, report)
  local overrun, payee = excess(cost, step.hold), step.capability or step.payee
  shift(agent, cost, difference({}, step.hold), overrun, estimated)
  if step.capability or payee and next(cost) then
    record(agent, {
      kind = payee.kind, name = payee.name, step = step.number, call = step.call, amounts = cost,
      usage = report and report.usage, estimated = (next(estimated) or not (report and report.cost)) and true or nil,
    }, overrun)
  end
  if payee and mayHearMore then
    local estimate = { step = step.number, capability = payee, amounts = cost, estimated = estimated, at = now }
    Records.create(Runs.key(agent.run), "estimate:" .. step.call, estimate)
  end
  step.hold, step.call, step.reported = nil, nil, nil
  Records.save(step)
end

--[[ Replaces a try's estimate with what `report` says it cost. An outcome that comes too late to count is logged.
  A report that is itself only a bound lowers nothing: its worker may have been frozen while the provider went on.
  True if the try's cost is now confirmed.
]]
function Holds.correct(agent, report, counts)
  local call, usage, lateOutcome = report.call, report.usage, not counts and report.outcome or nil
  local estimate = Records.get(Runs.key(agent.run), "estimate:" .. call)
  if not estimate then return end
  local isConfirmed = report.cost and not report.estimated
  local cost = isConfirmed and report.cost or greatest(estimate.amounts, report.cost or NONE)
  local change = difference(cost, estimate.amounts)
  local unconfirmed = isConfirmed and difference(NONE, estimate.estimated or NONE) or change
  estimate.amounts, estimate.estimated = cost, difference(estimate.estimated or NONE, difference(NONE, unconfirmed))
  Records.save(estimate)
  if report.outcome or isConfirmed and next(change) then Records.delete(estimate) end

  local name, overrun = estimate.capability.name, excess(change, {})
  shift(agent, change, {}, overrun, unconfirmed, estimate.at)
  if next(change) then
    local line = { kind = "correction", name = name, step = estimate.step, call = call, amounts = change, usage = usage }
    record(agent, line, overrun)
  end
  if not next(change) and not (lateOutcome and estimate.capability.kind ~= "step") then return isConfirmed end
  Log.envelope(agent.run, agent, {
    name = "late-" .. call .. (isConfirmed and "" or "-bound"), recipient = agent.id, kind = "decision",
    payload = { ok = true, late = name, step = estimate.step, correction = change, outcome = Json.raw(lateOutcome) },
  })
  return isConfirmed
end

return Holds
