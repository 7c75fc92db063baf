// Sending a randomized response.

const REFUSALS = {
  400: "failed",
  403: "invitation",
  404: "missing",
  409: "changed",
  410: "closed",
};

/** @type {(url: string, body: string) => Promise<{receipt?: object, refusal?: string, wait?: number}>} */
async function post(url, body) {
  const deadline = new AbortController();
  setTimeout(() => deadline.abort(), 20000);
  let wait = 0;
  try {
    const reply = await fetch(url, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body,
      credentials: "omit",
      referrerPolicy: "no-referrer",
      signal: deadline.signal,
    });
    wait = Number(reply.headers.get("Retry-After")) || 0;
    // A Wi-Fi sign-in page can answer with any status, but not in the collector's words.
    const said = await reply.json();
    if (reply.ok && /^(already )?stored$/.test(said.status)) return { receipt: said };
    return { refusal: said.detail && REFUSALS[reply.status], wait };
  } catch {
    return { wait };
  }
}

/** @type {(survey: Survey, response: object) => string} What brings it to the survey's one length. */
const spaces = (survey, response) =>
  "".padEnd(survey.report_bytes - new TextEncoder().encode(JSON.stringify(response)).length);

/** @type {(survey: Survey, response: object) => object} To keep: its size then tells nothing. */
export const padded = (survey, response) => ({ ...response, padding: spaces(survey, response) });

/**
 * The body to send, padded so that its length tells a watcher of the network nothing.
 * @type {(survey: Survey, response: object) => string}
 */
export function encode(survey, kept) {
  const response = { ...kept, padding: undefined };
  return JSON.stringify(response) + spaces(survey, response);
}

/**
 * Tries until the collector acknowledges or refuses a response, and gives that one as `sent`.
 * `choose` names the response for each attempt, or none. One response is always the same bytes.
 * @type {(survey: Survey, link: Link, choose: () => any, onDelay?: () => void) => Promise<object>}
 */
export async function deliver(survey, link, choose, onDelay) {
  for (let pause = 1; ; pause = Math.min(pause * 2, 30)) {
    const sent = await choose();
    if (!sent) return {};
    const outcome = await post(`${link.api}/${survey.id}/reports`, encode(survey, sent));
    if (outcome.receipt || outcome.refusal) return { ...outcome, sent };
    onDelay?.();
    await new Promise((resolve) => {
      setTimeout(resolve, Math.max(pause, outcome.wait) * (1000 + 500 * Math.random()));
      if (!outcome.wait) addEventListener("online", resolve, { once: true });
    });
  }
}
