// The one way that pages make elements. A string always becomes text, never markup.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", { href, onclick }, "text", child, [more])`. Null and false children are left out. */
export const h = (selector, ...content) =>
  build((tag) => document.createElement(tag), selector, content);

export const svg = (selector, ...content) =>
  build((tag) => document.createElementNS(SVG, tag), selector, content);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

/**
 * As `fill`, but what is unchanged stays, so that a click or the focus on it survives. Links and
 * buttons are kept or replaced whole, so two that look alike must do the same.
 */
export function refill(element, ...children) {
  const [old, wanted] = [[...element.childNodes], [...fill(h("div"), children).childNodes]];
  wanted.forEach((node, k) => {
    if (!old[k]) element.append(node);
    else if (old[k].isEqualNode(node)) return;
    else if (sameShell(old[k], node)) refill(old[k], [...node.childNodes]);
    else old[k].replaceWith(node);
  });
  for (const node of old.slice(wanted.length)) node.remove();
}

const sameShell = (a, b) =>
  a.matches?.(":not(a, button)") && a.cloneNode().isEqualNode(b.cloneNode());

const present = (value) => value !== null && value !== undefined && value !== false;

function build(create, selector, content) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag || "div");
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, content);
}

/** Calls `draw(width, height)` whenever the element gets a size. */
export function onResize(element, draw) {
  new ResizeObserver(([entry]) => {
    const { width, height } = entry.contentRect;
    if (width) draw(width, height);
  }).observe(element);
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

/** `run`, once calls have paused. */
export function debounced(run, pause_ms = 200) {
  let timer;
  return (...values) => {
    clearTimeout(timer);
    timer = setTimeout(run, pause_ms, ...values);
  };
}
