// A device that people take turns on. Their responses wait in a queue, sealed to the collector.

import { pick } from "./core/chance.js";
import { deliver, encode, padded } from "./delivery.js";
import { linkProblem, notOpen, readGroups } from "./link.js";
import { askToKeep, isPrivateWindow, memory, warnOnLeaving } from "./memory.js";
import { canSeal, seal } from "./seal.js";
import { earlierEpsilon, rememberWave } from "./series.js";

const IDLE = { warning: 90000, limit: 120000 };

/** @type {(arms: Survey[], link: Link) => boolean} */
export const takesTurns = (arms, link) =>
  link.shared && !link.preview && arms.every((arm) => arm.shared_device && !arm.invite_only);

/** @type {(entry: object) => string} Random, whether the entry is sealed or not. */
const entryKey = (entry) => entry.sealed ?? entry.id;

/**
 * Asks as `view.ask` does, but gives an empty outcome once the answers are cleared or left idle.
 * @type {(view: View) => Promise<Outcome>}
 */
export async function askInTurn(view) {
  const events = ["pointerdown", "keydown", "input", "click", "wheel"];
  let touched;
  const touch = () => {
    touched = Date.now();
  };
  // Timers stop while a tablet sleeps, and the clock does not.
  const watch = setInterval(() => {
    const idle = Date.now() - touched;
    if (idle > IDLE.limit) view.clear();
    else if (idle > IDLE.warning !== view.notes.has("idle")) view.note("idle", idle > IDLE.warning);
  }, 1000);
  for (const type of events) addEventListener(type, touch, true);
  const outcome = await new Promise((resolve) => {
    view.clear = () => {
      view.forgetLanguage();
      resolve({});
    };
    view.ask().then(resolve);
  });
  for (const type of events) removeEventListener(type, touch, true);
  clearInterval(watch);
  view.clear = undefined;
  view.note("idle", false);
  return outcome;
}

/**
 * Starts to send each arm's queue, and gives for each a function that adds an entry to it.
 * Entries are sent in the order of their random keys, and not of the people.
 * @type {(view: View, arms: Survey[], link: Link, onRefusal?: Function) => Function[]}
 */
export function openQueues(view, arms, link, onRefusal) {
  const lengths = arms.map(() => 0);
  const onDelay = async () => (await navigator.storage?.persisted?.()) || view.note("fragile");
  return arms.map((survey, place) => {
    const key = `${link.api.origin} ${survey.id} queue`;
    const remember = memory([key], { onBlocked: () => onRefusal && view.note("keepOpen") });
    warnOnLeaving(() => lengths[place] && !remember.lasts);
    const update = async (change) => {
      const [queue = []] = await remember(change && (([kept = []]) => [change(kept)]));
      lengths[place] = queue.length;
      const n = lengths.reduce((a, b) => a + b);
      if (n || view.notes.has("shared")) view.note("shared", { n });
      return queue;
    };
    const flush = async () => {
      const refused = new Set();
      // Chosen at each attempt, or the first person to answer offline would be the first to arrive.
      const first = async () => (await update()).find((entry) => !refused.has(entryKey(entry)));
      for (;;) {
        const { sent, refusal } = await deliver(survey, link, first, onDelay);
        if (!sent) return;
        if (refusal) {
          refused.add(entryKey(sent));
          view.note(refusal === "closed" ? "reopen" : refusal);
          onRefusal?.(survey, sent, refusal);
        } else await update((queue) => queue.filter((each) => entryKey(each) !== entryKey(sent)));
      }
    };
    let sending = flush();
    return async (entry) => {
      await update((queue) =>
        [...queue, entry].sort((a, b) => (entryKey(a) < entryKey(b) ? -1 : 1)),
      );
      sending = sending.then(flush);
    };
  });
}

/** @type {(view: View, arms: Survey[]) => void} Tells whoever sets the device up what is at risk. */
function warnOfStorage(view, arms) {
  askToKeep();
  isPrivateWindow().then((is) => is && view.note("fragile"));
  // Only Safari has this property. It is true on the Home Screen, where storage lasts.
  if (navigator.standalone === false) view.note("homeScreen");
  if (!arms.every(canSeal)) view.note("unsealed");
}

/**
 * Each person draws an arm, for as long as any takes responses.
 * @type {(view: View, arms: Survey[], link: Link) => Promise<void>}
 */
export async function answerInTurn(view, arms, link) {
  const drawn = new Set();
  let problem = arms.map((arm) => linkProblem(arm, link)).find(Boolean);
  let open = arms.filter((arm) => !problem && !notOpen(arm));
  const queues = openQueues(view, arms, link, (survey, entry, refusal) => {
    // A response from an earlier visit may be refused for a reason that no longer holds.
    if (refusal !== "closed" && !drawn.has(entryKey(entry))) return;
    problem = refusal;
    open = open.filter((arm) => arm !== survey);
    if (view.survey === survey) view.clear?.();
  });
  Object.assign(view, { survey: arms[0], shared: true });
  view.notes.set("shared", { n: "…" });
  warnOfStorage(view, arms);
  while (open.length) {
    const survey = pick(open);
    view.earlierEpsilon = await earlierEpsilon(survey, link.api.origin);
    if (!open.includes(survey)) continue;
    Object.assign(view, { survey, groups: readGroups(survey, link) });
    const { response, reason } = await askInTurn(view);
    if (reason) await view.thank(reason, { button: "again" });
    if (!response) continue;
    // A browser's files keep deleted values, in the order in which they were written.
    const plain = padded(survey, { ...response, groups: view.groups });
    const entry = canSeal(survey) ? await seal(survey, encode(survey, plain)) : plain;
    drawn.add(entryKey(entry));
    await queues[arms.indexOf(survey)](entry);
    await rememberWave(survey, link.api.origin);
    await view.thank("handBack", { button: "next" });
  }
  view.note(problem, false);
  view.tell(problem ?? notOpen(arms[0]));
}
