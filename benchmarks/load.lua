-- For wrk. The arguments are a job ("page", "visit" or "report"), a design, a prefix for the
-- reports' ids, and the surveys. Each report is new, and comes from one of 4,096 addresses.
local browser = {
  ["User-Agent"] = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 Chrome/131.0.0.0 Mobile",
  ["Accept"] = "*/*",
  ["Accept-Encoding"] = "gzip, deflate, br, zstd",
  ["Accept-Language"] = "en-GB,en;q=0.9,fr;q=0.8",
}
local job, page
local reports, sent = {}, 0

-- The requests are made beforehand, so that wrk leaves as much of the machine as it can.
function init(arguments)
  local design, prefix, surveys = arguments[2], arguments[3], { unpack(arguments, 4) }
  job = arguments[1]
  page = wrk.format("GET", "/s/" .. surveys[1] .. "?PROLIFIC_PID=" .. prefix, browser)
  browser["Content-Type"] = "application/json"
  for address = 0, 4095 do
    local answer = math.random() < 0.4 and "yes" or "no"
    local body = '{"id":"' .. ("?"):rep(16) .. '%s","design":"%s","answers":{"cheated":"%s"}}'
    local path = "/api/v1/surveys/" .. surveys[address % #surveys + 1] .. "/reports"
    browser["X-Forwarded-For"] = string.format("198.18.%d.%d", address / 256, address % 256)
    local whole = wrk.format("POST", path, browser, body:format(prefix, design, answer))
    table.insert(reports, (whole:gsub("%?+", "%%08x%%08x")))
  end
end

function request()
  sent = sent + 1
  if job == "page" or (job == "visit" and sent % 2 == 1) then
    return page
  end
  return reports[math.random(#reports)]:format(math.random(0, 2 ^ 31), sent)
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.status + errors.read + errors.write + errors.connect + errors.timeout
  print(summary.requests, failed, summary.duration / 1e6, latency:percentile(99) / 1e3)
end
