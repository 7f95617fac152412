#!lua flags=allow-oom
-- Records the figures about places, which only an engine can tell.
-- ARGV: position, lineage, then each figure's name and value.
local tip, lineage, noted = unpack(redis.call('HMGET', head, 'position', 'lineage', 'noted'))
local stale = noted ~= tip
for i = 3, #ARGV, 2 do
  stale = stale or redis.call('HGET', head, ARGV[i]) ~= ARGV[i + 1]
end
if tip == ARGV[1] and lineage == ARGV[2] and stale then
  redis.call('HSET', head, 'noted', tip, unpack(ARGV, 3))
end
