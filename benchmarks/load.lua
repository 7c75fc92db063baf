-- For wrk. The arguments are a job ("page", "visit" or "report"), a design, a prefix for the
-- reports' ids, and the surveys. Each report is new, and comes from one of 4,096 addresses.
local browser = {
  ["User-Agent"] = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/131.0.0.0 Mobile",
  ["Accept"] = "*/*",
  ["Accept-Encoding"] = "gzip, deflate, br, zstd",
  ["Accept-Language"] = "en-GB,en;q=0.9,fr;q=0.8",
}
local job, design, prefix, surveys, page
local sent = 0

local function report()
  local id = string.format("%08x%08x%s", math.random(0, 2 ^ 31), sent, prefix)
  local answer = math.random() < 0.4 and "yes" or "no"
  local body = string.format('{"id":"%s","design":"%s","answers":{"cheated":"%s"}}', id, design, answer)
  local path = "/api/v1/surveys/" .. surveys[math.random(#surveys)] .. "/reports"
  browser["Content-Type"] = "application/json"
  browser["X-Forwarded-For"] = string.format("198.18.%d.%d", math.random(0, 15), math.random(0, 255))
  return wrk.format("POST", path, browser, body)
end

function init(arguments)
  job, design, prefix, surveys = arguments[1], arguments[2], arguments[3], { unpack(arguments, 4) }
  page = wrk.format("GET", "/s/" .. surveys[1] .. "?PROLIFIC_PID=" .. prefix, browser)
end

function request()
  sent = sent + 1
  if job == "page" or (job == "visit" and sent % 2 == 1) then
    return page
  end
  return report()
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.status + errors.read + errors.write + errors.connect + errors.timeout
  print(summary.requests, failed, summary.duration / 1e6, latency:percentile(99) / 1e3)
end
