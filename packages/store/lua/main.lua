-- These touch records only through Records, so they can share its cache.
local KEEPS_CACHE = { start = true, advance = true, settle = true, leave = true, say = true, readRun = true, claim = true }

-- If one of these throws, its run is damaged.
local OF_ONE_RUN = {
  start = true, advance = true, settle = true, leave = true, say = true, cancel = true, decide = true,
  readInstance = true, readRun = true, readWaits = true, readTrail = true, breakDeadlock = true, breakLoop = true,
}
local subject

-- A caller that will tell someone of its write asks for a `mark`, by which it can wait until the write is safe.
local function perform(name, text)
  local args = cjson.decode(text)
  subject = OF_ONE_RUN[name] and string.match(args.ref or args.run or args.id, "^%x+")
  local result = Transitions[name](args)
  Chores.run()
  if args.wantsMark then result = { value = result, mark = result ~= nil and Eras.mark() or nil } end
  return Json.encode({ result = result })
end

-- A transition that throws fails alone. Nothing undoes what it has changed, so its run is given up, and it is then
-- answered as for any run that has ended.
local function run(name, args)
  if not KEEPS_CACHE[name] then Records.flush() end
  subject = nil
  local ok, answer = pcall(perform, name, args)
  if not ok then Delivery.caller = nil end
  if not ok and subject and pcall(Faults.record, subject, answer) and name ~= "start" then ok, answer = pcall(perform, name, args) end
  Chores.defer()
  Delivery.caller = nil
  if not KEEPS_CACHE[name] then
    Records.forget()
    Pauses.forget()
  end
  return ok and answer or Json.encode({ error = Faults.textOf(answer) })
end

Eras.check(ARGV[2])
local answers, bytes = {}, 0
for position = 3, #ARGV, 2 do
  answers[#answers + 1] = run(ARGV[position], ARGV[position + 1])
  bytes = bytes + #answers[#answers]
  if bytes >= BATCH_BYTES or Chores.done >= BATCH_ITEMS then break end
end
if ARGV[1] ~= "" then reply.claim = Json.raw(run("claim", ARGV[1])) end
Delivery.ring()
Records.flush()
Chores.defer()
Stats.flush()
reply.answers = Json.raw("[" .. table.concat(answers, ",") .. "]")
return Json.encode(reply)
