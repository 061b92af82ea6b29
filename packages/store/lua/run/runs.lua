--[[ A run: one task from its start to its stop reason.
  agents, live  instances ever made, and those not yet closed
  seq           the last envelope's number
  replay        { of, ref, goesOn }: the run that it plays again or goes on from, and the artifact that says how
  seal          if it is sealed: what processes check its tenant and its thread against
  damaged       why it was given up (see faults.lua)
  capped        it began under caps, and so is counted for the fleet (see caps.lua); `counted`, for its tenant alone
  startsAt      it was started for this later time
  successor     the run that goes on from it; that one's `firstRun` is the first of their line
  moved         it is in storage, and this record is its stub (see moving.lua)
  slot, tallied its row in the index (see index.lua), and what it has added to the tallies (see tallies.lua)
  provisional   set while it has only the client's defaults, because no worker had registered when it started
]]
local Records = require("kernel/records")
local Stubs = require("run/stubs")

local Runs = {}

Runs.stubs = prefix .. "stubs"
Records.useCodec(Runs.stubs, Stubs)

local keyOf = memoized(function(id) return prefix .. "run:" .. id end)

function Runs.key(id, part)
  return part and keyOf(id) .. ":" .. part or keyOf(id)
end

function Runs.get(id)
  return Records.get(keyOf(id), "run") or Records.get(Runs.stubs, id)
end

function Runs.stateOf(run, first)
  return run.endedAt and "ended" or run.parked and "parked" or run.paused and "paused" or first.epoch == 0 and "queued" or "running"
end

-- The runs whose state or cost this script may have changed, each with whether its cost has. See indexing.lua.
Runs.touched = {}

function Runs.touch(id, hasSpent)
  Runs.touched[id] = Runs.touched[id] or hasSpent or false
end

-- Changes one of the run's counts of what is parked, paused, blocked or asked.
function Runs.count(agent, name, change)
  local run = Runs.get(agent.run)
  add(run, name, change)
  if name == "parked" or name == "paused" then Runs.touch(run.id) end
  Records.save(run)
end

return Runs
