--[[ Decides whether a step's `need` fits the budget: it is admitted, refused, or waits its turn.
  A step with `least` can make do with less: where its need could never fit, it is given all that there is.
  Waiters queue by ticket at the node and dimension that blocks them, and hold nothing while they wait.
]]
local Ending = require("agent/ending")
local Outcomes = require("agent/outcomes")
local Caps = require("budget/caps")
local Reserves = require("budget/reserves")
local TopUps = require("budget/top-ups")
local Tree = require("budget/tree")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Records = require("kernel/records")
local Lines = require("run/lines")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Waits = require("run/waits")

local Admission = {}

local function lineKey(node, dimension)
  return Runs.key(node.run, "waiters:" .. node.index .. ":" .. dimension)
end

local function head(node, dimension)
  if node.waiting[dimension] then return Lines.first(lineKey(node, dimension)) end
end

-- With `mayAsk`, it is not final: see top-ups.lua.
local function refusalOf(step, node, dimension, left)
  local mayAsk = node.index == 0 and not step.isOptional and Runs.get(node.run).asks or nil
  return { code = "budget_exhausted", message = "", dimension = dimension, need = step.need[dimension], left = left, mayAsk = mayAsk }
end

-- An agent may pass descendants that wait, since they may not touch the reserve that it is drawing on.
local function mustYield(step, node, dimension, kept)
  local _, first = head(node, dimension)
  return first and first.ticket < (step.ticket or math.huge) and first.queue.kept <= kept
end

-- Returns a refusal; or nil and the queue to wait in; or nothing if the step fits now.
local function decide(agent, step, mayOvertake)
  local guardian, needs, queue = Reserves.guardianOf(agent, step), Reserves.needOf(agent, step), nil
  for _, dimension in ipairs(Tree.DIMENSIONS) do
    local need = needs[dimension] or 0
    local node = need > 0 and Tree.limiting(agent, dimension)
    if node then
      local free, atBest, kept = Reserves.room(node, dimension, guardian)
      if need > atBest then return refusalOf(step, node, dimension, atBest) end
      if not queue and (need > free or not mayOvertake and mustYield(step, node, dimension, kept)) then
        queue = { node = node.index, dimension = dimension, kept = kept }
      end
    end
  end
  return nil, queue
end

local function join(agent, step, queue)
  local node = Tree.node(agent.run, queue.node)
  step.queue = queue
  add(node.waiting, queue.dimension, 1)
  Records.save(node)
  Lines.join(agent, step, lineKey(node, queue.dimension))
  Waits.review(agent)
end

function Admission.leave(agent, step)
  local node, dimension = Tree.node(agent.run, step.queue.node), step.queue.dimension
  Lines.leave(agent, step)
  step.queue = nil
  add(node.waiting, dimension, -1)
  Records.save(node)
  Tree.review(node, dimension)
end

Outcomes.leavers.queue = Admission.leave
Outcomes.leavers.capped = function(agent, step) Caps.leave(agent, step) end

local function apply(agent, step, refusal, queue)
  local hasWaited, line = step.line ~= nil, nil
  if step.queue then Admission.leave(agent, step) end
  if step.capped then Caps.leave(agent, step) end
  if step.topUp then TopUps.leave(agent, step) end
  if refusal and refusal.mayAsk then return TopUps.join(agent, step) end
  -- A carve only divides a run's own budget.
  if not (refusal or queue or step.carves) then refusal, line = Caps.decide(agent, step) end
  if refusal then return Outcomes.refuse(agent, step, refusal) end
  if queue then return join(agent, step, queue) end
  if line then return Caps.join(agent, step, line) end
  Steps.kindOf(step).admit(agent, step, hasWaited)
end

function Admission.request(agent, step)
  apply(agent, step, decide(agent, step))
end

-- Serves a queue from its head, and stops at the first waiter that it still blocks.
function Deferred.work.serve(run, index, dimension)
  local node = Tree.node(run, index)
  while node and node.waiting[dimension] do
    if not Batch.spend(1) then return false end
    local agent, step = head(node, dimension)
    if Ending.isLive(agent) then
      local refusal, queue = decide(agent, step)
      if queue and queue.node == index and queue.dimension == dimension then
        -- With the last hold gone, only carves stand in its way, and their owners may be waiting for it.
        if not node.held[dimension] then Waits.review(agent) end
        break
      end
      apply(agent, step, refusal, queue)
    else
      Outcomes.close(agent, step)
    end
  end
  return true
end

-- The same for the line of a cap.
function Deferred.work.serveCap(line)
  while Batch.spend(1) do
    local agent, step = Lines.first(line)
    if not agent then return true end
    if not Ending.isLive(agent) then
      Outcomes.close(agent, step)
    elseif select(2, Caps.decide(agent, step)) == line then
      return true
    else
      Admission.request(agent, step)
    end
  end
end

-- And for those that wait for a person to add to the run's budget.
function Deferred.work.serveTopUps(run)
  while Batch.spend(1) do
    local agent, step = Lines.first(TopUps.lineOf(run))
    if not agent then return true end
    if Ending.isLive(agent) then
      local refusal, queue = decide(agent, step)
      if refusal and refusal.mayAsk then return step.approval or TopUps.ask(agent, step, refusal.dimension) or true end
      apply(agent, step, refusal, queue)
    else
      Outcomes.close(agent, step)
    end
  end
end

local function fitsOutOfTurn(agent, step)
  local refusal, queue = decide(agent, step, true)
  return not refusal and not queue
end

-- A waiter's edges in the wait-for graph: to the head of its line or, from the head, to the owners of the carves in its
-- way. Also its precedence in a deadlock: best one that fits, since nothing need fail; then the head, which does not.
function Admission.blockers(agent, step)
  local node, dimension = Tree.node(agent.run, step.queue.node), step.queue.dimension
  local firstAgent, first = head(node, dimension)
  if first ~= step then return { firstAgent.index }, fitsOutOfTurn(agent, step) and 2 or nil end
  return Tree.carvers(node, dimension), 1
end

-- Ends the wait of a step that is in a deadlock, one way or the other.
function Admission.unblock(agent, step)
  if fitsOutOfTurn(agent, step) then return apply(agent, step) end
  local node, dimension = Tree.node(agent.run, step.queue.node), step.queue.dimension
  local refusal = refusalOf(step, node, dimension, (Reserves.room(node, dimension, Reserves.guardianOf(agent, step))))
  -- The budget has enough, and its children hold it.
  refusal.mayAsk = nil
  apply(agent, step, refusal)
end

return Admission
