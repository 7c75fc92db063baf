import { deliver } from "./delivery.js";
import { memory } from "./memory.js";
import { drawReport } from "./survey.js";

/** @typedef {{api: URL, groups?: object, invitation?: string, preview: boolean, shared: boolean}} Link */

/**
 * Takes what the survey needs from a link. All else, such as a panel's ids, is left unread.
 * @type {(survey: Survey, api: URL, query: URLSearchParams) => Link}
 */
export function readLink(survey, api, query) {
  const preview = query.get("preview") === "1";
  const groups = Object.entries(survey.groups).map(([name, labels]) => [
    name,
    labels.find((label) => label === query.get(name)) ?? (preview && labels[0]),
  ]);
  return {
    api,
    preview,
    shared: query.get("shared") === "1",
    groups: groups.length ? Object.fromEntries(groups) : undefined,
    invitation: new URLSearchParams(location.hash.slice(1)).get("invitation") || undefined,
  };
}

/** @type {(survey: Survey, link: Link) => string | undefined} */
function linkProblem(survey, link) {
  if (Object.values(link.groups ?? {}).includes(false)) return "group";
  if (survey.invite_only && !link.invitation) return "uninvited";
}

/** @type {(survey: Survey) => string | undefined} */
const notOpen = (survey) => ({ closed: "closed", scheduled: "early" })[survey.status];

/**
 * One device flips once: what it drew is kept until a receipt takes its place.
 * @type {(view: View, survey: Survey, link: Link) => Promise<void>}
 */
async function answerOnce(view, survey, link) {
  const remember = memory(`${link.api.origin} ${survey.id}`, () => view.note("onlyOnce"));
  let kept = await remember();
  let ending = "thanks";
  const problem = (!kept && notOpen(survey)) || (!kept?.receipt && linkProblem(survey, link));
  if (problem) return view.tell(problem);
  if (!kept) {
    const answers = await view.ask("send");
    kept = await remember((earlier) => {
      if (earlier) ending = "already";
      return earlier ?? { report: drawReport(survey, answers) };
    });
    answers.clear();
  }
  if (kept.receipt) return view.thank("already", kept.receipt);
  view.tell("sending");
  const report = { ...kept.report, groups: link.groups, invitation: link.invitation };
  const { receipt, refusal } = await deliver(survey, link, report, () => view.tell("retrying"));
  if (refusal) return view.tell(refusal);
  await remember(() => ({ receipt }));
  view.thank(ending, receipt, true);
}

/**
 * A shared device queues reports, in the order of their random ids and not of the people.
 * @type {(view: View, survey: Survey, link: Link) => Promise<void>}
 */
async function answerInTurn(view, survey, link) {
  const remember = memory(`${link.api.origin} ${survey.id} queue`, () => view.note("keepOpen"));
  const update = async (change) => {
    const queue = await remember((kept = []) => change(kept));
    view.note("shared", { n: queue.length });
    return queue;
  };
  const flush = async () => {
    for (const report of await update((queue) => queue)) {
      const { refusal } = await deliver(survey, link, report);
      if (refusal) view.note(refusal);
      else await update((queue) => queue.filter(({ id }) => id !== report.id));
    }
  };
  let sending = flush();
  const problem = notOpen(survey) || linkProblem(survey, link);
  while (!problem) {
    const report = { ...drawReport(survey, await view.ask("send")), groups: link.groups };
    await update((queue) => [...queue, report].sort((a, b) => (a.id < b.id ? -1 : 1)));
    sending = sending.then(flush);
    await view.thank("handBack", { button: "next" });
  }
  view.tell(problem);
}

/** @type {(view: View, survey: Survey, link: Link) => Promise<void>} */
export async function respond(view, survey, link) {
  view.groups = link.groups;
  while (link.preview) {
    view.note("preview");
    await view.ask("send");
    await view.thank("previewed", { button: "again" });
  }
  if (link.shared && survey.shared_device && !survey.invite_only) {
    return answerInTurn(view, survey, link);
  }
  if (link.shared) view.note("notShared");
  return answerOnce(view, survey, link);
}
