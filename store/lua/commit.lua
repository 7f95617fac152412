#!lua
-- Applies one change whole, or refuses it and writes nothing. Sending it twice is harmless, because
-- the first run moves what the second checks.
-- ARGV: terms (JSON), journal entry, the 8-byte stamps of the users read, then five runs whose
-- lengths the terms give: ids read, (id, record), ids to delete, (id, visits), (id, archive).
local terms, body, stamps = cjson.decode(ARGV[1]), ARGV[2], ARGV[3]
local runs, at = {}, 4
for i, length in ipairs(terms.runs) do
  runs[i] = {at, at + length - 1}
  at = at + length
end
local read, written, deleted, appended, rewritten = unpack(runs)
local turn = prefix .. 'turn'
local tip, lineage, barrier = unpack(redis.call('HMGET', head, 'position', 'lineage', 'barrier'))

local function users_changed()
  for i, record in ipairs(on_users('HMGET', read[1], read[2])) do
    local stamp = record and string.sub(record, 1, 8) or '\0\0\0\0\0\0\0\0'
    if stamp ~= string.sub(stamps, 8 * i - 7, 8 * i) then return true end
  end
  return false
end

local holder = redis.call('GET', turn)
if holder and holder ~= terms.writer then return {'stale'} end
if lineage ~= terms.lineage or not leads_on(terms.position, tip) then return {'stale'} end

-- The offset fence.
for _, move in ipairs(terms.moves) do
  if (redis.call('HGET', cursors, move[1]) or '') ~= move[2] then
    redis.call('DEL', turn)
    return {'fenced'}
  end
end

-- If nobody has committed since the read, no user can have changed.
if tip ~= terms.position and (tonumber(barrier or 0) > sequence(terms.position) or users_changed()) then
  -- A writer that keeps losing holds the others back for one turn, so that it cannot starve.
  if terms.claim_ms > 0 then redis.call('SET', turn, terms.writer, 'PX', terms.claim_ms) end
  return {'stale'}
end

local number = sequence(tip) + 1
local position = string.format('%d-%s', number, terms.token)
redis.call('XADD', journal, position, 'after', tip, 'body', body)
redis.call('HSET', head, 'position', position)
upgrade(terms.format, position)
for _, mark in ipairs(terms.marks) do redis.call('HSET', head, mark, number) end
for counter, amount in pairs(terms.counters) do redis.call('HINCRBY', head, counter, amount) end
for name, amount in pairs(terms.tallies) do redis.call('HINCRBY', prefix .. 'tallies', name, amount) end

on_users('HSET', written[1], written[2])
on_users('HDEL', deleted[1], deleted[2])
for i = rewritten[1], rewritten[2], 2 do
  if ARGV[i + 1] == '' then
    redis.call('DEL', archive(ARGV[i]))
  else
    redis.call('SET', archive(ARGV[i]), ARGV[i + 1])
  end
end
for i = appended[1], appended[2], 2 do redis.call('APPEND', archive(ARGV[i]), ARGV[i + 1]) end

for _, move in ipairs(terms.moves) do
  if move[3] ~= move[2] then redis.call('HSET', cursors, move[1], move[3]) end
end
if terms.ends_turn then redis.call('DEL', turn) end
return {'committed', position, tip}
