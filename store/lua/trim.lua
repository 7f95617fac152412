#!lua flags=allow-oom
-- Drops the entries that the snapshot covers, once followers have had time to read them and unless
-- a retrain or a slow load still needs them. Notes since when an erasure has waited for that.
-- ARGV: seconds of grace.
local base, compacted_at, trimmed, erasure =
  unpack(redis.call('HMGET', head, 'base', 'folded_at', 'trimmed', 'erasure'))
trimmed, erasure = tonumber(trimmed or 0), tonumber(erasure or 0)
if erasure > trimmed then redis.call('HSETNX', head, 'erasure_since', now()) end

if not compacted_at or trimmed >= sequence(base) then return end
if math.abs(now() - compacted_at) < tonumber(ARGV[1]) then return end
if redis.call('EXISTS', prefix .. 'lease', prefix .. 'loading') > 0 then return end

redis.call('XTRIM', journal, 'MINID', string.format('%d', sequence(base) + 1))
redis.call('HSET', head, 'trimmed', sequence(base))
if erasure > trimmed then redis.call('HSET', head, 'cleared', math.min(erasure, sequence(base))) end
if erasure > sequence(base) then
  redis.call('HSET', head, 'erasure_since', compacted_at)
else
  redis.call('HDEL', head, 'erasure_since')
end
