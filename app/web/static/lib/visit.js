// One stay on one page. It ends when the user goes elsewhere, or the page is drawn again.

let visit = new AbortController();

/** Aborted when the user leaves the present page. */
export const pageSignal = () => visit.signal;

export function leavePage() {
  visit.abort();
  visit = new AbortController();
}

/** For `.then` after a write: `action`, unless the user has left the present page by then. */
export function ifStillHere(action) {
  const { signal } = visit;
  return (value) => (signal.aborted ? undefined : action(value));
}

export const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));
