-- For wrk: every request is a new report. Arguments: the design, and a prefix for the ids.
local design, prefix, sent = "", "", 0

function init(arguments)
  design, prefix = arguments[1], arguments[2]
end

function request()
  sent = sent + 1
  local id = string.format("%08x%08x%s", math.random(0, 2 ^ 31), sent, prefix)
  local answer = math.random() < 0.4 and "yes" or "no"
  local body = string.format('{"id":"%s","design":"%s","answers":{"cheated":"%s"}}', id, design, answer)
  return wrk.format("POST", nil, { ["Content-Type"] = "application/json" }, body)
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.status + errors.read + errors.write + errors.connect + errors.timeout
  print(summary.requests, failed, summary.duration / 1e6, latency:percentile(99) / 1e3)
end
