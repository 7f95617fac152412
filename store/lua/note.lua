#!lua flags=allow-oom
-- Records the number of places, which only an engine can tell. ARGV: position, lineage, places.
local tip, lineage, noted, places =
  unpack(redis.call('HMGET', head, 'position', 'lineage', 'noted', 'places'))
if tip == ARGV[1] and lineage == ARGV[2] and (noted ~= tip or places ~= ARGV[3]) then
  redis.call('HSET', head, 'noted', tip, 'places', ARGV[3])
end
