-- The fleet's view of each of a run's models. It mirrors health.py, which explains it.

local function stored_health(model)
  local text = redis.call('HGET', key('models'), model) or HEALTHY
  return {model = model, health = cjson.decode(text), text = text}
end

local function entry_of(model) return keep('health:' .. model, stored_health, model) end

local function text_of(entry)
  entry.text = entry.text or cjson.encode(entry.health)
  return entry.text
end

local function store_health(entry) redis.call('HSET', key('models'), entry.model, text_of(entry)) end

local function health_changed(entry) entry.text, writes[entry] = nil, store_health end

local function take_probe(health, send)
  if health.prober == send then return health.probe end
  local is_down = health.down_since > 0
  local has_lasted = health.costly or now - health.failing_since >= SUSPECT_AFTER_S
  local is_suspect = health.failures >= SUSPECT_AFTER and has_lasted
  if not (is_down or is_suspect) or now < health.probe_at then return nil end
  local alternates = now - health.down_since > REAL_PROBES_ONLY_S and health.probe == 'real'
  local is_canary = not is_down or health.prober ~= '' or health.costly or alternates
  health.probe, health.prober = is_canary and 'canary' or 'real', send
  health.probe_at = now + (is_canary and CANARY_S or REAL_PROBE_S)
  return health.probe
end

local function hold_cause(health)
  if health.down_since > 0 then return 'down' end
  return health.prober ~= '' and health.costly and 'suspect'
end

local function apply_report(health, report)
  health.margin = math.max(health.margin, report.margin)
  local sent_at, is_probe = report.sent_at, report.probe ~= ''
  if report.outcome == 'answered' then
    health.answered_at = math.max(health.answered_at, sent_at)
    if health.failures > 0 and sent_at >= health.down_since then
      health.failures, health.down_since, health.prober = 0, 0, ''
      health.probe_at = report.probe == 'canary' and now + SUSPECT_EVERY_S or 0
    end
  elseif (report.outcome == 'failed' or is_probe) and sent_at >= health.answered_at then
    if health.failures == 0 then health.failing_since = now end
    health.failures = health.failures + 1
    health.failed_at, health.costly = now, report.costly
    health.status, health.message = report.status, report.message
    if report.probe == 'canary' then
      health.failed_canaries = health.failed_canaries + 1
      if health.down_since == 0 then health.down_since = now end
    end
    if is_probe and health.down_since > 0 then
      local pause_s = math.min(math.max((now - health.down_since) / 4, LEAST_PAUSE_S), MOST_PAUSE_S)
      health.prober, health.probe_at = '', now + pause_s
    end
  end
end
