--[[ The start of the one program that makes every change to a fleet's state.
  KEYS[1]  the fleet's prefix, `purser:{<fleet>}:`; its hash tag puts every key on one shard
  ARGV[1]  the arguments of a `claim` to make last, or ""
  ARGV[2]  the last mark that the caller has acted on (see eras.lua), or ""
  ARGV     then, for each transition, its name and its arguments as one JSON object
  Reply    { answers, claim, wakes, sweepInMs, rewound, faults }.
           It stops early when it has done a batch of work; the caller resends the rest.
  Users' JSON arrives as strings and is never decoded. Times are milliseconds; money is nano-dollars.
]]
local prefix = KEYS[1]
local FORMAT = 2
local BATCH_ITEMS, BATCH_BYTES = 500, 4 * 1024 * 1024
local DIMENSIONS = { "tokens", "usd", "toolCalls" }
local CLIENT = "@client"

local Admission, Agents, Alerts, Approvals, Board, Breakers, Chores, Delivery = {}, {}, {}, {}, {}, {}, {}, {}
local Ending, Fleet, Holds, Journal, Json, Lines, Log, Mail, Pauses = {}, {}, {}, {}, {}, {}, {}, {}, {}
local Rates, Records, Runs, Steps, Tasks, Timers, Trail, Tree, Waits = {}, {}, {}, {}, {}, {}, {}, {}, {}
local Artifacts, Caps, Closing, Spans, Speech, Stats, Tenants, Threads, Warmups = {}, {}, {}, {}, {}, {}, {}, {}, {}
local Deadlines, Effects, Eras, Faults, Loans, Replicas, Trials = {}, {}, {}, {}, {}, {}, {}
-- Filled by steps/ and transitions/, by name.
local Kinds, Transitions = {}, {}

local meta = redis.call("HMGET", prefix .. "meta", "format", "clockOffsetMs")
if meta[1] and tonumber(meta[1]) > FORMAT then return redis.error_reply("NEWERFORMAT " .. meta[1]) end

-- Tests can move `now`. Leases go by `realNow`, or skipping an hour would make every worker look dead.
local time = redis.call("TIME")
local realNow = time[1] * 1000 + math.floor(time[2] / 1000)
local now = realNow + (tonumber(meta[2]) or 0)

-- What the caller is told besides the transitions' results: jobs to add, and how soon a sweep would find work.
local reply = {}

local function add(counts, name, amount)
  local sum = (counts[name] or 0) + amount
  counts[name] = sum ~= 0 and sum or nil
end

-- Lua hashes every string that it makes, so building the same key again costs far more than looking it up.
local function memoized(make)
  local made = {}
  return function(from)
    local value = made[from] or make(from)
    made[from] = value
    return value
  end
end
