#!lua flags=allow-oom
-- Takes, renews or (with 0 ms) gives up a lock. ARGV: name, holder, milliseconds, 1 to take it.
local lock = prefix .. ARGV[1]
local holder = redis.call('GET', lock)
if holder ~= ARGV[2] and (holder or ARGV[4] ~= '1') then return 0 end
redis.call('SET', lock, ARGV[2])
return redis.call('PEXPIRE', lock, ARGV[3])
