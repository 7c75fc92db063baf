import { pick } from "./core/chance.js";
import { drawReport } from "./core/survey.js";
import { deliver, padded } from "./delivery.js";
import { linkProblem, notOpen, readGroups, reloadForNewInvitation } from "./link.js";
import { askToKeep, memory } from "./memory.js";
import { answerInTurn, openQueues, takesTurns } from "./tablet.js";

/** @typedef {{report?: object, receipt?: object, links?: number[], arm?: Survey}} Person */

/**
 * A checksum of the link's invitation: enough to know it again, and too little to use it.
 * @type {(arms: Survey[], link: Link) => number | undefined}
 */
function checksum(arms, { invitation }) {
  if (!invitation || !arms.some((arm) => arm.invite_only)) return;
  return Number(BigInt(`0x${invitation}`) % 4294967291n);
}

/**
 * Those who have drawn on this device: `everyone` in any arm, and a way to `change` one arm's list,
 * which has the latest first. A list of one is kept bare.
 * @type {(view: View, arms: Survey[], link: Link) => object}
 */
function household(view, arms, link) {
  const lists = arms.map(({ id }) =>
    memory(`${link.api.origin} ${id}`, () => view.note("onlyOnce")),
  );
  const list = (kept) => [kept ?? []].flat();
  const bare = (people) => (people.length > 1 ? people : people[0]);
  const read = async (arm, place) => list(await lists[place]()).map((each) => ({ ...each, arm }));
  return {
    everyone: async () => (await Promise.all(arms.map(read))).flat(),
    change: (arm, how) => lists[arms.indexOf(arm)]((kept) => bare(how(list(kept)))),
  };
}

/**
 * One person flips once, in one arm: what they drew is kept until a receipt takes its place.
 * Only an invitation that is new to this device can be someone else's.
 * @type {(view: View, arms: Survey[], link: Link) => Promise<void>}
 */
async function answerOnce(view, arms, link) {
  const { survey } = view;
  const { everyone, change } = household(view, arms, link);
  const code = checksum([survey], link);
  const links = code === undefined ? undefined : [code];
  const isOwn = (person) => !survey.invite_only || person.links?.includes(code);
  const amend = ({ arm, report }, how) =>
    change(arm, (all) => all.map((each) => (each.report?.id === report.id ? how(each) : each)));
  let people = await everyone();
  const done = people.find(isOwn)?.receipt;
  const problem = (!people.length && notOpen(survey)) || (!done && linkProblem(survey, link));
  if (problem) return view.tell(problem);
  let answers;
  let ending = "thanks";
  for (; !people.some(isOwn); people = await everyone()) {
    const waiting = people.find(({ report }) => report);
    if (people.length && (await view.isSamePerson(waiting ? "whose" : "someone"))) {
      if (!waiting) return view.thank("already", people[0].receipt);
      await amend(waiting, (own) => ({ ...own, links: links.concat(own.links ?? []) }));
      continue;
    }
    if (notOpen(survey)) return view.tell(notOpen(survey));
    answers ??= await view.askUntilAnswered("send");
    const elsewhere = (await everyone()).filter(({ arm }) => arm !== survey);
    await change(survey, (all) => {
      if (all.some(isOwn)) ending = "already";
      // Another tab may have drawn meanwhile.
      if (ending === "already" || all.length + elsewhere.length > people.length) return all;
      return [{ report: padded(survey, drawReport(survey, answers)), links }, ...all];
    });
    askToKeep();
  }
  answers?.clear();
  const own = people.find(isOwn);
  if (own.receipt) return view.thank("already", own.receipt);
  view.tell("sending");
  const report = { ...own.report, groups: view.groups, invitation: link.invitation };
  const { receipt, refusal } = await deliver(own.arm, link, report, () => view.tell("retrying"));
  if (refusal) return view.tell(refusal === "closed" ? "tooLate" : refusal);
  await amend(own, (person) => ({ receipt, links: person.links }));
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
  const remember = memory(!link.preview && key);
  const arm = await remember((kept) => kept ?? (open.length ? pick(open).id : undefined));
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
    await view.askUntilAnswered("send");
    await view.thank("previewed", { button: "again" });
  }
  if (link.shared) view.note("notShared");
  openQueues(view, arms, link);
  return answerOnce(view, arms, link);
}
