#!lua flags=no-writes
-- Like read, for the next page of all users. ARGV: position, scan cursor, page size.
local tip, lineage, written = unpack(redis.call('HMGET', head, 'position', 'lineage', 'written'))
local bodies, position = follow(ARGV[1], tip)
if not bodies then return false end

local found = false
if position == tip then
  local cursor, pairs = unpack(redis.call('HSCAN', users, ARGV[2], 'COUNT', ARGV[3]))
  local archives = {}
  for i = 1, #pairs / 2 do archives[i] = redis.call('GET', archive(pairs[2 * i - 1])) end
  found = {cursor, pairs, archives}
end
return {bodies, position, lineage, written or 0, found}
