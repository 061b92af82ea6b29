--[[ A run's blackboard, in one hash. A key keeps the kind of its first write: fact, hypothesis, progress, lease or document.
  head:<key>       { kind, version, writer, writtenAt }
  <version>:<key>  that version's entry, as JSON: { value, version, writer, writtenAt }
  key:<n>          the keys, in the order of their first writes
]]
local Outcomes = require("agent/outcomes")
local Batch = require("kernel/batch")
local Deferred = require("kernel/deferred")
local Json = require("kernel/json")
local Records = require("kernel/records")
local Lines = require("run/lines")
local Runs = require("run/runs")
local Trail = require("run/trail")

local Board = {}

function Board.key(run) return Runs.key(run, "board") end

function Board.head(run, key)
  return Records.get(Board.key(run), "head:" .. key) or { version = 0 }
end

function Board.entry(run, key, version)
  return redis.call("HGET", Board.key(run), version .. ":" .. key) or nil
end

-- { kind, entry }, or an empty table for a key with no entry. A document's values are changes, which are read with `after`.
function Board.read(run, key)
  local head = Board.head(run, key)
  local brief = head.kind == "document" and Json.encode({ version = head.version, writer = head.writer, writtenAt = head.writtenAt })
  return { kind = head.kind, entry = Json.raw(brief or Board.entry(run, key, head.version)) }
end

-- One batch of the entries after that version.
function Board.after(run, key, after)
  local entries, bytes = {}, 0
  for version = after + 1, math.min(Board.head(run, key).version, after + Batch.ITEMS) do
    if bytes >= Batch.BYTES / 4 then break end
    local entry = Board.entry(run, key, version)
    entries[#entries + 1], bytes = Json.raw(entry), bytes + #entry
  end
  return Json.list(entries)
end

local WRITTEN_WITH = { fact = "set and update", hypothesis = "append", progress = "report", lease = "lease", document = "document" }

function Board.refusal(run, key, kind)
  local actual = Board.head(run, key).kind
  if not actual or actual == kind then return nil end
  local message = 'The board key "' .. key .. '" is written with ' .. WRITTEN_WITH[actual] .. ". Use that, or another key."
  return { code = "wrong_entry_kind", message = message }
end

-- Two seals of one value differ, so a sealed value comes with a `gist` to compare.
function Board.write(agent, key, kind, value, gist)
  local hash, head = Board.key(agent.run), Board.head(agent.run, key)
  if not head.kind then
    head.kind = kind
    Records.create(hash, "head:" .. key, head)
    redis.call("HSET", hash, "key:" .. redis.call("HINCRBY", hash, "keys", 1), key)
  end
  head.version, head.writer, head.writtenAt = head.version + 1, agent.id, now
  Records.save(head)
  local entry = Json.encode({ value = Json.raw(value), version = head.version, writer = agent.id, writtenAt = now })
  redis.call("HSET", hash, head.version .. ":" .. key, entry)
  if kind ~= "lease" then Trail.note(agent, "board " .. key .. " " .. (gist or value)) end
  Deferred.add("announce", agent.run, key)
  return head.version
end

-- A watcher's place in line is the version that it has seen, so those to be woken are always at the head.
function Board.watch(agent, step, afterVersion)
  step.ticket = afterVersion
  Lines.join(agent, step, Lines.key(agent.run, "watchers", step.key))
end

function Deferred.work.announce(run, key)
  local line, read = Lines.key(run, "watchers", key), nil
  while true do
    local agent, step = Lines.first(line)
    if not agent or step.ticket >= Board.head(run, key).version then return true end
    read = read or Board.read(run, key)
    if not Batch.spend(1 + #read.entry["$raw"] * Batch.ITEMS / Batch.BYTES) then return false end
    Outcomes.resolve(agent, step, { value = read })
  end
end

return Board
