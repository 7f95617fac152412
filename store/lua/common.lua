-- Placed before every script. Lua has no rollback, so each script makes all its checks before its
-- first write. A script with a "#!lua" line is refused whole by a full Redis, never half-way.

local head = KEYS[1]
local prefix = string.sub(head, 1, -#'head' - 1)
local users, journal, cursors = prefix .. 'users', prefix .. 'journal', prefix .. 'cursors'

local function archive(user_id)
  return prefix .. 'archive:' .. user_id
end

-- A position is a journal entry's id: "<sequence number>-<random token>".
local function sequence(position)
  return tonumber(string.match(position, '^%d+'))
end

local function next_entries(position, count)
  return redis.call('XRANGE', journal, string.format('%d', sequence(position) + 1), '+', 'COUNT', count)
end

-- Whether the journal leads on from this position. Each entry names the one before it, so a trimmed
-- journal shows, and so does a restored one that has reused the sequence number.
local function leads_on(position, tip)
  if position == tip then return true end
  local first = next_entries(position, 1)[1]
  return first ~= nil and first[2][2] == position
end

-- The next few megabytes of entries and the position they lead to, or nil if the journal does not
-- lead on from here.
local function follow(position, tip)
  local bodies, bytes = {}, 0
  while position ~= tip and bytes < 4e6 and #bodies < 1000 do
    local entries = next_entries(position, 4)
    if #entries == 0 or entries[1][2][2] ~= position then return nil end
    for _, entry in ipairs(entries) do
      position = entry[1]
      bodies[#bodies + 1] = entry[2][4]
      bytes = bytes + #entry[2][4]
    end
  end
  return bodies, position
end

-- Runs a command on the users hash for ARGV[first..last], in slices that unpack can take.
local function on_users(command, first, last)
  local results = {}
  for from = first, last, 4000 do
    local reply = redis.call(command, users, unpack(ARGV, from, math.min(from + 3999, last)))
    if command == 'HMGET' then
      for i = 1, #reply do results[from - first + i] = reply[i] end
    end
  end
  return results
end

-- Called by whatever writes bytes in a format. The first to write a newer one starts a new lineage,
-- so that a worker of an earlier release has its writes refused, reloads, and stops at the format.
local function upgrade(format, lineage)
  if tonumber(redis.call('HGET', head, 'format')) < format then
    redis.call('HSET', head, 'format', format, 'lineage', lineage)
  end
end

-- A lineage is that of the last retrain or rollback, and then "+<token>" if the settings changed.
local function training_of(lineage)
  return string.match(lineage or '', '^[^+]*')
end

local function now()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end
