-- Reads the wait-for graph (see waits.lua) for the watchdog, a page at a time.
local Admission = require("budget/admission")
local Fleet = require("kernel/fleet")
local Json = require("kernel/json")
local Agents = require("run/agents")
local Runs = require("run/runs")
local Steps = require("run/steps")
local Waits = require("run/waits")

local WaitGraph = {}

-- The indexes of the instances that could end this wait; ANYONE; or nil if it is about to end by itself.
local function targets(agent, step)
  if step.queue then return Admission.blockers(agent, step) end
  local waitsOn = Steps.kindOf(step).waitsOn
  if waitsOn then return waitsOn(agent, step) end
end

-- Follows a wait `depth` levels down, by any one path. Finding a way out there saves the search a whole fan-out.
local function leadsOut(run, on, depth)
  if not on then return true end
  if on == Waits.ANYONE then return not Waits.allBlocked(Runs.get(run)) end
  if depth == 0 then return false end
  local agent = Agents.get(run, on[1])
  if not agent.blocked then return true end
  local step = depth > 1 and Steps.some(agent, 1)[1]
  return step and not step.holding and leadsOut(run, (targets(agent, step)), depth - 1)
end

-- One page of an instance's waits. Its `mark` stays the same for as long as nothing in it changes.
function WaitGraph.page(agent, cursor)
  if not agent or not agent.blocked then return { free = true, ended = not agent or agent.state == "ended" } end
  local role = Fleet.role(agent.role)
  local page = { id = agent.id, priority = role and role.priority or 0, waits = {} }
  local seen = { agent.epoch }
  -- A search mostly stops at the first wait that it follows, so the first page is short.
  local scan = redis.call("HSCAN", Steps.key(agent), cursor, "COUNT", cursor == "0" and 10 or 200)
  local depth = cursor == "0" and scan[1] ~= "0" and 6 or 1
  for position = 1, #scan[2], 2 do
    local step = Steps.get(agent, scan[2][position])
    if not step.holding then
      local on, precedence = targets(agent, step)
      if leadsOut(agent.run, on, depth) then return { free = true } end
      table.insert(page.waits, { step = step.number, on = on, precedence = precedence or step.awaited and 1 })
      seen[#seen + 1] = step.number .. ">" .. (on == Waits.ANYONE and on or table.concat(on, ","))
    end
  end
  page.waits, page.cursor, page.mark = Json.list(page.waits), scan[1], redis.sha1hex(table.concat(seen, " "))
  return page
end

return WaitGraph
