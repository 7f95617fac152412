#!lua flags=allow-oom
-- Replaces the model settings if they are still as they were read.
-- ARGV: the old settings (JSON, or empty), the new, a random token, the least format to leave.
local settings, lineage = unpack(redis.call('HMGET', head, 'settings', 'lineage'))
if settings == ARGV[2] then return 1 end
if not lineage or (settings or '') ~= ARGV[1] then return 0 end

lineage = training_of(lineage) .. '+' .. ARGV[3]
redis.call('HSET', head, 'settings', ARGV[2], 'lineage', lineage)
upgrade(tonumber(ARGV[4]), lineage)
return 1
