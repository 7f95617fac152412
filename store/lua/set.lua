#!lua flags=allow-oom
-- Sets a field of the head, unless Redis has been emptied meanwhile. ARGV: field, value.
if redis.call('EXISTS', head) == 1 then redis.call('HSET', head, ARGV[1], ARGV[2]) end
