-- Tables stored as MessagePack in hash fields. A script reads each once and writes it once, when it ends.
local Records = {}

local cache, hashes, fields, changed, isNew = {}, {}, {}, {}, {}
local onRefused
local codecs = {}

-- Has the records of one hash stored by `codec`, which has `pack` and `unpack`.
function Records.useCodec(hash, codec)
  codecs[hash] = codec
end

local function cacheOf(hash)
  local records = cache[hash] or {}
  cache[hash] = records
  return records
end

local function read(hash, field)
  local packed = redis.call("HGET", hash, field)
  return packed and (codecs[hash] or cmsgpack).unpack(packed)
end

-- One that cannot be read is as good as missing, so that looking at a damaged run never throws.
function Records.get(hash, field)
  local records = cache[hash] or cacheOf(hash)
  local record = records[field]
  if record ~= nil then return record or nil end
  local ok, found = pcall(read, hash, field)
  record = ok and type(found) == "table" and found
  if record then hashes[record], fields[record] = hash, field end
  records[field] = record
  return record or nil
end

function Records.create(hash, field, record)
  cacheOf(hash)[field] = record
  hashes[record], fields[record], changed[record], isNew[record] = hash, field, true, true
  return record
end

function Records.save(record)
  if hashes[record] then changed[record] = true end
end

function Records.delete(record)
  if not isNew[record] then redis.call("HDEL", hashes[record], fields[record]) end
  cache[hashes[record]][fields[record]] = false
  hashes[record], changed[record] = nil, nil
end

-- `listener(hash, message)` is told of each write that Redis refuses, as when the key is of another type.
function Records.whenRefused(listener)
  onRefused = listener
end

function Records.flush()
  while next(changed) do
    local unsaved = changed
    changed, isNew = {}, {}
    for record in pairs(unsaved) do
      local written = hashes[record] and redis.pcall("HSET", hashes[record], fields[record], (codecs[hashes[record]] or cmsgpack).pack(record))
      if type(written) == "table" then onRefused(hashes[record], written.err) end
    end
  end
end

function Records.forget()
  Records.flush()
  cache, hashes, fields = {}, {}, {}
end

return Records
