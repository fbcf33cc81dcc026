-- Put before every script. KEYS[1] is the prefix of one run's keys:
--   state      epoch, server, plan, granted, final, used, held, wanted, halt, committed, ...
--   scheduler  the scheduler's lease        events   the stream to the scheduler
--   offers     offer -> assignment          leases   offer -> "task|claimant"
--   expiry     offer, by end of lease       holds    send -> nano-dollars reserved
--   stand_ins  send -> receipt if lost      cost_holds  the holds that are an arm's max_cost_usd
--   orphans    holds whose lease ended      models   model -> its health
--   senders    worker -> its `joined` entry; each has a place in `expiry` too

local function key(name) return KEYS[1] .. name end

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local run_id
local function server()
  run_id = run_id or string.match(redis.call('INFO', 'server'), 'run_id:(%x+)')
  return run_id
end

-- State that a restarted server read from disk may be behind what was spent, so it is void.
local function epoch()
  local found = redis.call('HMGET', key('state'), 'epoch', 'server')
  return found[2] == server() and found[1]
end

-- One call runs many steps. What they share is read by the first, and written after the last.
local kept, writes = {}, {}
local function keep(name, read, ...)
  kept[name] = kept[name] or read(...)
  return kept[name]
end

-- What has lost a key, as to eviction, is as void as what has lost them all.
local function void_epoch() redis.call('HDEL', key('state'), 'epoch', 'server') end

-- Workers take no task until they have read the plan of this launch.
local function announce(run, launch, plan)
  redis.call('SET', key('plan'), plan)
  redis.call('HSET', key('state'), 'plan', launch)
  redis.call('SADD', RUNS_KEY, run)
end

local function end_lease(offer)
  redis.call('HDEL', key('offers'), offer)
  redis.call('HDEL', key('leases'), offer)
  redis.call('ZREM', key('expiry'), offer)
end

local function add(field, amount)
  redis.call('HINCRBY', key('state'), field, string.format('%d', amount))
end

local function drop_hold(id)
  local held = redis.call('HGET', key('holds'), id)
  if held then
    redis.call('HDEL', key('holds'), id)
    redis.call('HDEL', key('stand_ins'), id)
    redis.call('SREM', key('cost_holds'), id)
    add('held', -held)
  end
  return held
end
