import { pick } from "./core/chance.js";
import { drawReport } from "./core/survey.js";
import { deliver, padded } from "./delivery.js";
import { linkProblem, notOpen, readGroups } from "./link.js";
import { askToKeep, isPrivateWindow, memory } from "./memory.js";

const IDLE = { warning: 90000, limit: 120000 };

/** @type {(arms: Survey[], link: Link) => boolean} */
export const takesTurns = (arms, link) =>
  link.shared && !link.preview && arms.every((arm) => arm.shared_device && !arm.invite_only);

/**
 * Asks as `view.ask` does, but gives undefined once the answers are cleared or left idle.
 * @type {(view: View, label: string) => Promise<Answers | null | undefined>}
 */
export async function askInTurn(view, label) {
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
  const answers = await new Promise((resolve) => {
    view.clear = () => resolve(view.forgetLanguage());
    view.ask(label).then(resolve);
  });
  for (const type of events) removeEventListener(type, touch, true);
  clearInterval(watch);
  view.clear = undefined;
  view.note("idle", false);
  return answers;
}

/**
 * Starts to send each arm's queue, and gives for each a function that adds a report to it.
 * Reports wait in the order of their random ids, and not of the people.
 * @type {(view: View, arms: Survey[], link: Link, onRefusal?: Function) => Function[]}
 */
export function openQueues(view, arms, link, onRefusal) {
  const lengths = arms.map(() => 0);
  const onDelay = async () => (await navigator.storage?.persisted?.()) || view.note("fragile");
  return arms.map((survey, place) => {
    const key = `${link.api.origin} ${survey.id} queue`;
    const remember = memory(key, () => onRefusal && view.note("keepOpen"));
    const update = async (change) => {
      const queue = (await remember(change)) ?? [];
      lengths[place] = queue.length;
      const n = lengths.reduce((a, b) => a + b);
      if (n || view.notes.has("shared")) view.note("shared", { n });
      return queue;
    };
    const flush = async () => {
      for (const report of await update()) {
        const { refusal } = await deliver(survey, link, report, onDelay);
        if (refusal) {
          view.note(refusal === "closed" ? "reopen" : refusal);
          onRefusal?.(survey, report, refusal);
        } else await update((queue) => queue.filter(({ id }) => id !== report.id));
      }
    };
    let sending = flush();
    return async (report) => {
      await update((queue = []) => [...queue, report].sort((a, b) => (a.id < b.id ? -1 : 1)));
      sending = sending.then(flush);
    };
  });
}

/**
 * Each person draws an arm, for as long as any takes reports.
 * @type {(view: View, arms: Survey[], link: Link) => Promise<void>}
 */
export async function answerInTurn(view, arms, link) {
  const drawn = new Set();
  let problem = arms.map((arm) => linkProblem(arm, link)).find(Boolean);
  let open = arms.filter((arm) => !problem && !notOpen(arm));
  const queues = openQueues(view, arms, link, (survey, { id }, refusal) => {
    // A report from an earlier visit may be refused for a reason that no longer holds.
    if (refusal !== "closed" && !drawn.has(id)) return;
    problem = refusal;
    open = open.filter((arm) => arm !== survey);
    if (view.survey === survey) view.clear?.();
  });
  Object.assign(view, { survey: arms[0], shared: true });
  view.notes.set("shared", { n: "…" });
  askToKeep();
  isPrivateWindow().then((is) => is && view.note("fragile"));
  while (open.length) {
    const survey = pick(open);
    Object.assign(view, { survey, groups: readGroups(survey, link) });
    const answers = await askInTurn(view, "send");
    if (answers === null) await view.thank("declined", { button: "again" });
    if (!answers) continue;
    const report = padded(survey, { ...drawReport(survey, answers), groups: view.groups });
    answers.clear();
    drawn.add(report.id);
    await queues[arms.indexOf(survey)](report);
    await view.thank("handBack", { button: "next" });
  }
  view.note(problem, false);
  view.tell(problem ?? notOpen(arms[0]));
}
