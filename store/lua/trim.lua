#!lua flags=allow-oom
-- Drops the entries that the snapshot covers, once followers have had time to read them and unless
-- a retrain still needs them. ARGV: seconds of grace.
local base, folded_at = unpack(redis.call('HMGET', head, 'base', 'folded_at'))
if not folded_at or math.abs(now() - folded_at) < tonumber(ARGV[1]) then return end
if redis.call('EXISTS', prefix .. 'lease') == 1 then return end

redis.call('XTRIM', journal, 'MINID', string.format('%d', sequence(base) + 1))
redis.call('HSET', head, 'trimmed', sequence(base))
