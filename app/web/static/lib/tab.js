// The fleet that this tab shows. Tabs share their cookies, so every call must name it.

const KEY = "odograph.fleet";

// A new tab takes the fleet of the one that was last used, since a link there has opened it.
let fleetId = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export const tab = {
  get fleetId() {
    return fleetId;
  },
  /** Null once the user has signed out. */
  set fleetId(id) {
    fleetId = id && String(id);
    for (const storage of [sessionStorage, localStorage]) {
      if (fleetId) storage.setItem(KEY, fleetId);
      else storage.removeItem(KEY);
    }
  },
};

for (const use of ["pointerdown", "keydown"])
  addEventListener(use, () => fleetId && localStorage.setItem(KEY, fleetId));
