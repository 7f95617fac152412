#!lua flags=no-writes
-- The journal after a position and, if that brings the reader up to date, some users as of then.
-- ARGV: position, how many archives, the ids of their users, then the ids whose records are wanted.
local tip, lineage, written = unpack(redis.call('HMGET', head, 'position', 'lineage', 'written'))
local bodies, position = follow(ARGV[1], tip)
if not bodies then return false end

local found = false
if position == tip then
  local archives = {}
  for i = 1, ARGV[2] do archives[i] = redis.call('GET', archive(ARGV[2 + i])) or '' end
  found = {on_users('HMGET', 3 + ARGV[2], #ARGV), archives, redis.call('GET', prefix .. 'turn')}
end
return {bodies, position, lineage, written or 0, found}
