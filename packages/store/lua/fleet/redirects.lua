--[[ Sends the reader of a run that has moved to storage, with { inStorage = its folder, sum } for a reply (see storage/reads.ts).
  current  for readRun: what Redis knows, which is newer
  hasMore  for readStream: Redis has envelopes that follow the stored ones
]]
local Storage = require("kernel/storage")
local Transitions = require("kernel/transitions")
local Runs = require("run/runs")

local Redirects = {}

-- Nothing if the transition `name` is to answer as usual, with `args` as they then are.
function Redirects.find(name, args)
  local run = Runs.get(string.match(args.ref or args.id, "^%x*"))
  local moved = run and not run.purged and run.moved
  if not moved then return nil end
  local redirect = { sum = moved.sum }
  if name == "readRun" then
    if not (args.withAnswer or args.from and moved.outline) then return nil end
    redirect.current = Transitions.readRun({ id = args.id, from = not moved.outline and args.from or nil })
  elseif name == "readLedger" and moved.lines and args.from >= moved.lines then
    args.from = args.from - moved.lines
    return nil
  elseif name == "readStream" and args.stream == "envelopes" and run.seq > (moved.seq or run.seq) then
    if (tonumber(string.match(args.after, "%d+$")) or 0) >= moved.seq then return nil end
    redirect.hasMore = true
  end
  redirect.inStorage = Storage.id() .. "/" .. Storage.folder("runs/" .. run.id, moved.draft)
  return redirect
end

return Redirects
