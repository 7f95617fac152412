#!lua
-- Starts an empty namespace. ARGV: format version, erasure key, first position.
if redis.call('EXISTS', head) == 0 then
  redis.call('HSET', head, 'format', ARGV[1], 'erasure_key', ARGV[2],
    'position', ARGV[3], 'base', ARGV[3], 'noted', ARGV[3], 'lineage', ARGV[3])
end
