// Arithmetic that maps and charts share.

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The least of 1, 2, 5, 10, 20... that is at least `rough`. */
export function niceStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return [1, 2, 5, 10].find((n) => n * power >= rough) * power;
}

/** The index of the last item whose `key` is at most `value`, or 0. */
export function lastAtMost(items, key, value) {
  let [low, high] = [0, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (items[middle][key] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
