// A person's own device: they answer once, and the response is kept until it is acknowledged.

import { pick } from "./core/chance.js";
import { deliver, padded } from "./delivery.js";
import { linkProblem, notOpen, readGroups, reloadForNewInvitation } from "./link.js";
import { askToKeep, isPrivateWindow, memory, warnOnLeaving } from "./memory.js";
import { earlierEpsilon, rememberWave } from "./series.js";
import { answerInTurn, openQueues, takesTurns } from "./tablet.js";

/** @typedef {{report?: object, receipt?: object, links?: number[], arm: Survey}} Person Someone who
 * has answered here. `report` is their response while it waits. */

/**
 * A checksum of the link's invitation: enough to know it again, and too little to use it.
 * @type {(arms: Survey[], link: Link) => number | undefined}
 */
function checksum(arms, { invitation }) {
  if (!invitation || !arms.some((arm) => arm.invite_only)) return;
  return Number(BigInt(`0x${invitation}`) % 4294967291n);
}

/**
 * Those who have answered on this device, in this survey or another arm of its experiment. `update`
 * changes their list in one transaction. Each arm keeps its own people, latest first, and one bare.
 * @type {(view: View, link: Link) => {update: (how?: (people: Person[]) => Person[]) => Promise<Person[]>, remember: Memory}}
 */
function deviceRespondents(view, link) {
  const arms = [view.survey, ...(view.survey.other_arms ?? [])];
  const keys = arms.map(({ id }) => `${link.api.origin} ${id}`);
  const remember = memory(keys, { onBlocked: () => view.note("onlyOnce") });
  const unpack = (kept) =>
    arms.flatMap((arm, place) => [kept[place] ?? []].flat().map((each) => ({ ...each, arm })));
  const pack = (people) =>
    arms.map((each) => {
      const own = people.filter(({ arm }) => arm === each).map(({ arm: _, ...rest }) => rest);
      return own.length > 1 ? own : own[0];
    });
  const update = async (how) => unpack(await remember(how && ((kept) => pack(how(unpack(kept))))));
  return { update, remember };
}

/**
 * Sends a person's response, and says whether the page may be closed while that fails.
 * @type {(view: View, link: Link, person: Person, isSaved: boolean) => Promise<object>}
 */
async function sendWaiting(view, link, { arm, report }, isSaved) {
  let unsaved = !isSaved;
  warnOnLeaving(() => unsaved);
  view.tell("sending", "busy");
  const response = { ...report, groups: view.groups, invitation: link.invitation };
  const onDelay = () => view.tell(isSaved ? "retrying" : "retryingUnsaved", "busy");
  const outcome = await deliver(arm, link, () => response, onDelay);
  unsaved = false;
  return outcome;
}

/**
 * One person flips once, in one arm: what they drew is kept until a receipt takes its place.
 * Only an invitation that is new to this device can be someone else's.
 * @type {(view: View, link: Link) => Promise<void>}
 */
async function answerOnce(view, link) {
  const { survey } = view;
  const { update, remember } = deviceRespondents(view, link);
  const code = checksum([survey], link);
  const links = code === undefined ? undefined : [code];
  const isOwn = (person) => !survey.invite_only || person.links?.includes(code);
  const amend = ({ report }, how) =>
    update((all) => all.map((each) => (each.report?.id === report.id ? how(each) : each)));
  let people = await update();
  const done = people.find(isOwn)?.receipt;
  const problem = (!people.length && notOpen(survey)) || (!done && linkProblem(survey, link));
  if (problem) return view.tell(problem);
  let response;
  let ending = "thanks";
  while (!people.some(isOwn)) {
    const waiting = people.find(({ report }) => report);
    if (people.length && (await view.isSamePerson(waiting ? "whose" : "someone"))) {
      if (!waiting) return view.thank("already", people[0].receipt);
      people = await amend(waiting, (own) => ({ ...own, links: links.concat(own.links ?? []) }));
      continue;
    }
    if (notOpen(survey)) return view.tell(notOpen(survey));
    response ??= await view.askUntilAnswered();
    people = await update((all) => {
      if (all.some(isOwn)) ending = "already";
      // Another tab may have answered meanwhile. This draw is then neither kept nor sent.
      if (ending === "already" || all.length > people.length) return all;
      return [{ report: padded(survey, response), links, arm: survey }, ...all];
    });
    askToKeep();
  }
  const own = people.find(isOwn);
  if (own.receipt) return view.thank("already", own.receipt);
  if (own.arm === survey) await rememberWave(survey, link.api.origin);
  const isSaved = remember.lasts && !(await isPrivateWindow());
  const { receipt, refusal } = await sendWaiting(view, link, own, isSaved);
  if (refusal) return view.tell(refusal === "closed" ? "tooLate" : refusal);
  await amend(own, ({ arm, links }) => ({ arm, receipt, links }));
  view.thank(ending, receipt, true);
}

/**
 * The survey, or the arm of an experiment that this device, or this invitation, drew at first.
 * @type {(arms: Survey[], link: Link, experiment?: string) => Promise<Survey | undefined>}
 */
async function chooseArm(arms, link, experiment) {
  if (!experiment) return arms[0];
  const open = arms.filter((arm) => !notOpen(arm));
  const key = `${link.api.origin} x/${experiment} ${checksum(arms, link) ?? ""}`.trim();
  const remember = memory([key], { lasts: !link.preview });
  const [arm] = await remember(([kept]) => [kept ?? (open.length ? pick(open).id : undefined)]);
  return arm ? arms.find(({ id }) => id === arm) : arms[0];
}

/** @type {(view: View, arms: Survey[], link: Link, experiment?: string) => Promise<void>} */
export async function respond(view, arms, link, experiment) {
  reloadForNewInvitation();
  if (takesTurns(arms, link)) return answerInTurn(view, arms, link);
  const survey = await chooseArm(arms, link, experiment);
  if (!survey) return view.tell("missing");
  Object.assign(view, { survey, groups: readGroups(survey, link) });
  while (link.preview) {
    view.note("preview");
    await view.askUntilAnswered();
    await view.thank("previewed", { button: "again" });
  }
  view.earlierEpsilon = await earlierEpsilon(survey, link.api.origin);
  if (link.shared) view.note("notShared");
  openQueues(view, arms, link);
  return answerOnce(view, link);
}
