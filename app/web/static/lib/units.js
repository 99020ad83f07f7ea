// The user's choice of km/h or mph, which the browser keeps.

const KM_PER_MILE = 1.609344;
const MILE_COUNTRIES = ["US", "GB"];

export const units = {
  get speed() {
    const usual = MILE_COUNTRIES.includes(new Intl.Locale(navigator.language).region)
      ? "mph"
      : "km/h";
    return localStorage.getItem("odograph.speed") ?? usual;
  },
  set speed(name) {
    localStorage.setItem("odograph.speed", name);
  },
  get distance() {
    return this.speed === "mph" ? "mi" : "km";
  },
  /** Kilometres in one of `distance`. */
  get km() {
    return this.speed === "mph" ? KM_PER_MILE : 1;
  },
};
