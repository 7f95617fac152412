#!lua
-- Adds a chunk to an upload, which is never left without an expiry. ARGV: id, number, chunk, seconds.
local upload = prefix .. 'upload:' .. ARGV[1]
redis.call('HSET', upload, ARGV[1] .. '/' .. ARGV[2], ARGV[3])
redis.call('EXPIRE', upload, ARGV[4])
