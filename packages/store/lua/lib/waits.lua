--[[ The wait-for graph. It is not stored apart: its edges are the open steps of suspended instances.
  An instance is `blocked` while it is suspended with no exit: no sleep, person, pause or rate limit that will wake it.
  The watchdog searches from each of the `suspects`.
]]

function Waits.setExit(agent, step, isExit)
  if (step.exit or false) == isExit then return end
  step.exit = isExit or nil
  add(agent, "exits", isExit and 1 or -1)
  Records.save(step)
  Records.save(agent)
end

-- Waits on children alone form a tree, so a run is not searched until it has had a wait of another kind.
function Waits.tangle(agent)
  local run = Runs.get(agent.run)
  if run.tangled then return end
  run.tangled = true
  Records.save(run)
end

-- The score changes each time, so that a search which began earlier does not clear the newer suspicion.
function Waits.suspect(name)
  redis.call("ZADD", prefix .. "suspects", redis.call("HINCRBY", prefix .. "meta", "tickets", 1), name)
  Log.nudge(prefix .. "suspects")
end

function Waits.review(agent)
  if agent.blocked and Runs.get(agent.run).tangled then Waits.suspect("wait " .. Agents.ref(agent)) end
end

function Waits.setBlocked(agent, isBlocked)
  if (agent.blocked or false) == isBlocked then return end
  agent.blocked = isBlocked or nil
  Runs.count(agent, "blocked", isBlocked and 1 or -1)
  if isBlocked then return Waits.review(agent) end
  if Runs.get(agent.run).tangled then redis.call("ZREM", prefix .. "suspects", "wait " .. Agents.ref(agent)) end
end

function Waits.allBlocked(run)
  return run.blocked == run.live
end

local ANYONE = "anyone"

-- The indexes of the instances that could end this wait; ANYONE; or nil if it is about to end by itself.
local function targets(agent, step)
  if step.queue then return Admission.blockers(agent, step) end
  local waitsOn = Steps.kindOf(step).waitsOn
  return waitsOn and waitsOn(agent, step)
end
Waits.ANYONE = ANYONE

-- With a timeout, such a wait is a way to listen until all is quiet, and nobody owes it anything.
function Waits.onAnyone(_, step)
  return not step.timeoutMs and ANYONE or nil
end

-- Follows a wait `depth` levels down, by any one path. Finding a way out there saves the search a whole fan-out.
local function leadsOut(run, on, depth)
  if not on then return true end
  if on == ANYONE then return not Waits.allBlocked(Runs.get(run)) end
  if depth == 0 then return false end
  local agent = Agents.get(run, on[1])
  if not agent.blocked then return true end
  local step = depth > 1 and Steps.some(agent, 1)[1]
  return step and not step.holding and leadsOut(run, (targets(agent, step)), depth - 1)
end

-- One page of an instance's waits. Its `mark` stays the same for as long as nothing in it changes.
function Waits.page(agent, cursor)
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
      seen[#seen + 1] = step.number .. ">" .. (on == ANYONE and on or table.concat(on, ","))
    end
  end
  page.waits, page.cursor, page.mark = Json.list(page.waits), scan[1], redis.sha1hex(table.concat(seen, " "))
  return page
end
