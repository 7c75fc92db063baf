import { pick } from "./chance.js";
import { deliver } from "./delivery.js";
import { linkProblem, notOpen, readGroups } from "./link.js";
import { askToKeep, memory } from "./memory.js";
import { drawReport } from "./survey.js";
import { answerInTurn, openQueues, takesTurns } from "./tablet.js";

/** @typedef {{report?: object, receipt?: object, links?: number[]}} Person */

/** @type {(code: string) => number} Enough to know an invitation again, and too little to use it. */
const checksum = (code) => Number(BigInt(`0x${code}`) % 4294967291n);

/**
 * Changes the list of those who have drawn on this device, latest first. One is kept bare.
 * @type {(view: View, key: string) => (change?: (people: Person[]) => Person[]) => Promise<Person[]>}
 */
function household(view, key) {
  const remember = memory(key, () => view.note("onlyOnce"));
  const list = (kept) => [kept ?? []].flat();
  const bare = (people) => (people.length > 1 ? people : people[0]);
  return async (change) => list(await remember(change && ((kept) => bare(change(list(kept))))));
}

/**
 * One person flips once: what they drew is kept until a receipt takes its place.
 * Only an invitation that is new to this device can be someone else's.
 * @type {(view: View, survey: Survey, link: Link) => Promise<void>}
 */
async function answerOnce(view, survey, link) {
  const update = household(view, `${link.api.origin} ${survey.id}`);
  const links = survey.invite_only && link.invitation ? [checksum(link.invitation)] : undefined;
  const isOwn = (person) => !survey.invite_only || person.links?.includes(links?.[0]);
  const amend = ({ id }, change) =>
    update((all) => all.map((person) => (person.report?.id === id ? change(person) : person)));
  let people = await update();
  const done = people.find(isOwn)?.receipt;
  const problem = (!people.length && notOpen(survey)) || (!done && linkProblem(survey, link));
  if (problem) return view.tell(problem);
  let answers;
  let ending = "thanks";
  while (!people.some(isOwn)) {
    const seen = people.length;
    const waiting = people.find(({ report }) => report)?.report;
    if (seen && (await view.isSamePerson(waiting ? "whose" : "someone"))) {
      if (!waiting) return view.thank("already", people[0].receipt);
      people = await amend(waiting, (own) => ({ ...own, links: links.concat(own.links ?? []) }));
      continue;
    }
    if (notOpen(survey)) return view.tell(notOpen(survey));
    answers ??= await view.askUntilAnswered("send");
    people = await update((all) => {
      if (all.some(isOwn)) ending = "already";
      else if (all.length <= seen) return [{ report: drawReport(survey, answers), links }, ...all];
      return all; // Another tab has drawn meanwhile.
    });
    askToKeep();
  }
  answers?.clear();
  const own = people.find(isOwn);
  if (own.receipt) return view.thank("already", own.receipt);
  view.tell("sending");
  const report = { ...own.report, groups: view.groups, invitation: link.invitation };
  const { receipt, refusal } = await deliver(survey, link, report, () => view.tell("retrying"));
  if (refusal) return view.tell(refusal === "closed" ? "tooLate" : refusal);
  await amend(report, (person) => ({ receipt, links: person.links }));
  view.thank(ending, receipt, true);
}

/**
 * The survey, or the arm of an experiment that this device drew on its first visit.
 * @type {(arms: Survey[], link: Link, experiment?: string) => Promise<Survey | undefined>}
 */
async function chooseArm(arms, link, experiment) {
  if (!experiment) return arms[0];
  const open = arms.filter((arm) => !notOpen(arm));
  const remember = memory(!link.preview && `${link.api.origin} x/${experiment}`);
  const arm = await remember((kept) => kept ?? (open.length ? pick(open).id : undefined));
  return arm ? arms.find(({ id }) => id === arm) : arms[0];
}

/** @type {(view: View, arms: Survey[], link: Link, experiment?: string) => Promise<void>} */
export async function respond(view, arms, link, experiment) {
  if (takesTurns(arms, link)) return answerInTurn(view, arms, link);
  const survey = await chooseArm(arms, link, experiment);
  if (!survey) return view.tell("missing");
  Object.assign(view, { survey, groups: readGroups(survey, link) });
  while (link.preview) {
    view.note("preview");
    await view.askUntilAnswered("send");
    await view.thank("previewed", { button: "again" });
  }
  if (link.shared) view.note("notShared");
  openQueues(view, arms, link);
  return answerOnce(view, survey, link);
}
