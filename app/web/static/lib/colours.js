// Colours that carry a meaning in maps and charts.

export const INK = "#18222c";
export const MUTED = "#8a949e";
export const ACCENT = "#0f6e68";
export const ALERT = "#cf3a32";
export const CAUTION = "#d98a14";

// As in the figures of a behaviour model's report.
export const LABELS = {
  standing: "#8d99a6",
  "stop-and-go": "#e69f00",
  "changing speed": "#56b4e9",
  cruising: "#0b6e6e",
};
export const UNLABELLED = "#b09fd6";
const CATEGORIES = [
  "#2b6fd4",
  "#e3801b",
  "#14958b",
  "#b8479b",
  "#7a9a1f",
  "#6a55c9",
  "#a5653a",
  "#3aa9d6",
];

const GOLDEN_ANGLE_DEG = 137.5; // no two of its multiples are the same hue

/** The first few are the easiest to tell apart. */
export const category = (index) =>
  CATEGORIES[index] ??
  `oklch(${[0.45, 0.6, 0.7][index % 3]} 0.14 ${(index * GOLDEN_ANGLE_DEG) % 360})`;
export const DISTINCT = CATEGORIES.length;

/** Slow to fast. */
export const RAMP = ["#46226e", "#3b5a99", "#1f8f8c", "#4fb660", "#d9b514"];
