// Signs in, and shows the page that the address names.

import { get, Problem, rebuilding } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { here, link, redraw } from "./lib/links.js";
import { may, refreshSettings, resume, session, signIn } from "./lib/session.js";
import { leavePage, pageSignal } from "./lib/visit.js";
import { drawHeader } from "./parts/header.js";
import { emptyCard, heading, notice } from "./ui/blocks.js";
import { button } from "./ui/controls.js";
import { watchJobs } from "./ui/job.js";
import { failure, slot } from "./ui/loading.js";
import { messages } from "./ui/messages.js";

// Each is a module of pages/, whose default export takes the query and gives the content.
const PAGES = {
  fleet: { section: "fleet" },
  inbox: { section: "inbox" },
  disputes: { section: "inbox", forDrivers: true },
  talks: { section: "inbox" },
  review: { section: "inbox" },
  hours: { section: "hours", forDrivers: true },
  report: { section: "report" },
  drivers: { section: "drivers" },
  driver: { section: "drivers", needsId: true, forDrivers: true },
  evidence: { section: "drivers", needsId: true, forDrivers: true },
  destinations: { section: "drivers", needsId: true },
  trip: { section: "drivers", forDrivers: true },
  live: { section: "live" },
  upload: { section: "upload" },
  model: { section: "model" },
  topics: { section: "model" },
  settings: { section: "settings" },
  vehicles: { section: "settings" },
  teams: { section: "settings" },
  roster: { section: "settings" },
  roads: { section: "settings" },
  people: { section: "settings" },
  privacy: { section: "settings" },
};

const [header, main] = [document.querySelector("header"), document.querySelector("main")];
let body = null;
let sessionEnded = false;

/** Signs in by the key in the address, else by the cookie. Gives the key's refusal, if any. */
async function authenticate() {
  const key = new URLSearchParams(location.hash.replaceAll("+", "%2B")).get("#key");
  if (key !== null) history.replaceState(null, "", location.pathname);
  const refusal = key === null ? null : await signIn(key).catch((error) => error);
  if (!session.configuration) await resume();
  return refusal;
}

async function content() {
  // A page that the user has left must not start: it would change the next one's title and address.
  const signal = pageSignal();
  async function open(page, argument) {
    const module = await import(`./pages/${page}.js`).catch(() => {
      throw new Problem({ code: "reload", detail: "Part of this page did not arrive." });
    });
    signal.throwIfAborted();
    return module.default(argument);
  }
  const refusal = await authenticate();
  signal.throwIfAborted();
  const joining = here().page === "join";
  if (joining || refusal || !session.scopes) {
    fill(header);
    fill(messages);
    return joining ? open("join", here().query) : open("signin", whySignIn(refusal));
  }
  sessionEnded = false;
  await refreshSettings();
  if (session.driverId && !PAGES[here().page]?.forDrivers) {
    history.replaceState(null, "", link("driver", { id: session.driverId }));
  } else if (!here().page) {
    const { items } = await get("/v1/trajectories", { limit: 1 });
    history.replaceState(null, "", link(items.length || !may("ingest") ? "fleet" : "upload"));
  }
  const { page, query } = here();
  const found = Object.hasOwn(PAGES, page) && (query.id || !PAGES[page].needsId);
  drawHeader(header, found && PAGES[page].section);
  return [rebuilding && whileRebuilding(), found ? await open(page, query) : noSuchPage()];
}

const whileRebuilding = () =>
  notice(
    "caution",
    "Results are being rebuilt",
    h(
      "p",
      "odograph was upgraded. Nothing is lost, but scores, events and destinations are incomplete until it has caught up.",
    ),
    button("Look again", redraw, "link"),
  );

const whySignIn = (refusal) =>
  refusal
    ? failure(refusal, null, "The key in that link did not work")
    : sessionEnded &&
      notice("caution", "Your session has ended", h("p", "Sign in to go on where you were."));

const noSuchPage = () => [
  heading("No such page"),
  emptyCard(
    "Nothing is at this address",
    null,
    h("a.button", { href: link("fleet") }, "Go to the fleet"),
  ),
];

/** When a page is only drawn `again`, as after a review, the user keeps their place in it. */
function show(again) {
  leavePage();
  main.style.minHeight = again ? `${main.offsetHeight}px` : "";
  if (body) main.focus({ preventScroll: true });
  if (!again) scrollTo(0, 0);
  if (!again) body = slot(".page");
  fill(main, body.load(content), messages).removeAttribute("aria-busy");
}

addEventListener("hashchange", () => show(false));
addEventListener("redraw", () => show(Boolean(session.scopes)));
addEventListener("unauthorized", () => {
  if (!session.scopes) return;
  [session.scopes, sessionEnded] = [null, true];
  show(false);
});
show(false);
watchJobs();
