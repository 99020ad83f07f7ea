// The service's stream of live events. EventSource cannot name the tab's fleet or start in the
// past, and it gives up on a proxy's error.

import { brokenOff, call } from "./api.js";
import { pageSignal, pause } from "./visit.js";

const RETRY_MS = 2000;

/**
 * Calls `onEvent(type, data)` for each event that the service has kept, and then as more come,
 * until the user leaves the page. `onTrouble` gets each failure, and null on each connection.
 */
export async function listen(path, onEvent, onTrouble) {
  const signal = pageSignal();
  let lastId = "0";
  while (!signal.aborted) {
    try {
      const reply = await call(path, { signal, headers: { "Last-Event-ID": lastId } });
      onTrouble(null);
      for await (const { id, event, data } of messages(reply)) {
        lastId = id ?? lastId;
        if (data) onEvent(event, JSON.parse(data));
      }
    } catch (error) {
      onTrouble(error);
    }
    await pause(RETRY_MS);
  }
}

/** The fields of each server-sent event. The service writes each field on one line. */
async function* messages(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read().catch(brokenOff)).done;) {
    const blocks = (rest + read.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks)
      yield Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
  }
}
