// Signs in, and shows the page that the address names.

import { get } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { here, link } from "./lib/links.js";
import { may, resume, session, signIn } from "./lib/session.js";
import { leavePage, pageSignal } from "./lib/visit.js";
import { drawHeader } from "./parts/header.js";
import { emptyCard, heading } from "./ui/blocks.js";
import { slot } from "./ui/loading.js";

// Each is a module of pages/, whose default export takes the query and gives the content.
const PAGES = {
  fleet: { section: "fleet" },
  review: { section: "fleet" },
  drivers: { section: "drivers" },
  driver: { section: "drivers", needsId: true },
  evidence: { section: "drivers", needsId: true },
  destinations: { section: "drivers", needsId: true },
  topics: { section: "drivers", needsId: true },
  trip: { section: "drivers", needsId: true },
  live: { section: "live" },
  model: { section: "model" },
  upload: { section: "upload" },
};

const [header, main] = [document.querySelector("header"), document.querySelector("main")];
let body = null;

/** Signs in by the key in the address, else by the cookie. Gives the key's refusal, if any. */
async function authenticate() {
  const key = location.hash.match(/^#key=(.*)$/)?.[1];
  if (key !== undefined) history.replaceState(null, "", location.pathname);
  if (!session.configuration) await resume();
  return key && signIn(decodeURIComponent(key)).catch((error) => error);
}

async function content() {
  // A page that the user has left must not start: it would change the next one's title and address.
  const signal = pageSignal();
  async function open(page, argument) {
    const module = await import(`./pages/${page}.js`);
    signal.throwIfAborted();
    return module.default(argument);
  }
  const refusal = await authenticate();
  signal.throwIfAborted();
  if (refusal || !session.scopes) {
    fill(header);
    return open("signin", refusal);
  }
  if (!here().page) {
    const { items } = await get("/v1/trajectories", { limit: 1 });
    history.replaceState(null, "", link(items.length || !may("ingest") ? "fleet" : "upload"));
  }
  const { page, query } = here();
  const found = Object.hasOwn(PAGES, page) && (query.id || !PAGES[page].needsId);
  drawHeader(header, found && PAGES[page].section);
  return found ? open(page, query) : noSuchPage();
}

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
  fill(main, body.load(content)).removeAttribute("aria-busy");
}

addEventListener("hashchange", () => show(false));
addEventListener("redraw", () => show(Boolean(session.scopes)));
addEventListener("unauthorized", () => {
  if (!session.scopes) return;
  session.scopes = null;
  show(false);
});
show(false);
