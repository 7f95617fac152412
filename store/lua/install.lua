#!lua flags=allow-oom
-- Makes an uploaded snapshot the current one. ARGV: terms (JSON).
-- A compaction continues the live lineage. A swap, made under the lease, starts a new one. It may
-- have begun under other settings, since a snapshot is recounted under those of the day.
local terms = cjson.decode(ARGV[1])
local swap = terms.swap
local tip, lineage, base, snapshot =
  unpack(redis.call('HMGET', head, 'position', 'lineage', 'base', 'snapshot'))

local function whole(blob)
  local id, chunks = string.match(blob, '(.+)/(.+)')
  return redis.call('HLEN', prefix .. 'upload:' .. id) == tonumber(chunks)
end

local function keep(blob, name)
  redis.call('RENAME', prefix .. 'upload:' .. string.match(blob, '(.+)/'), prefix .. name)
  redis.call('PERSIST', prefix .. name)
  redis.call('HSET', head, name, blob)
end

if snapshot == terms.snapshot then return 'installed' end
if swap and redis.call('GET', prefix .. 'lease') ~= swap.holder then return 'lapsed' end
local same = lineage == terms.lineage or (swap and training_of(lineage) == training_of(terms.lineage))
if not same or not leads_on(terms.position, tip) then return 'stale' end
if not swap and sequence(terms.position) <= sequence(base) then return 'stale' end
if not whole(terms.snapshot) or (swap and swap.previous and not whole(swap.previous)) then
  return 'stale'
end

keep(terms.snapshot, 'snapshot')
upgrade(terms.format, terms.snapshot)
redis.call('HSET', head, 'base', terms.position, 'folded', terms.written, 'folded_at', now(),
  'snapshot_bytes', terms.bytes)
if swap then
  local last = math.max(swap.version, redis.call('HGET', head, 'last_version') or 0)
  redis.call('HSET', head, 'lineage', terms.snapshot, 'version', swap.version, 'last_version', last)
  redis.call('HDEL', head, 'trained_at', 'previous')
  redis.call('DEL', prefix .. 'previous')
  if swap.trained_at then redis.call('HSET', head, 'trained_at', swap.trained_at) end
  if swap.previous then keep(swap.previous, 'previous') end
end
return 'installed'
