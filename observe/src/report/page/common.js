// Names come from files, so they only ever become text nodes.
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function swatch(color) {
  const node = element("i");
  node.style.background = color;
  return node;
}

function showLegend(id, entries) {
  byId(id).replaceChildren(...[...entries].map(([name, color]) => element("span", "", swatch(color), name)));
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
// As much of a text as fits into `room` pixels of a canvas.
function shortened(context, text, room) {
  let shown = text;
  for (let length = text.length - 1; length > 0 && context.measureText(shown).width > room; length--) {
    shown = `${text.slice(0, length)}…`;
  }
  return shown;
}

// Scrolls the page until the height `y` of an element can be seen.
function keepInView(node, y) {
  const top = node.getBoundingClientRect().top + y;
  scrollBy(0, top - clamp(top, 40, innerHeight - 40));
}

const formatCount = (count) => count.toLocaleString("en-US");

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.min(6, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${+(bytes / 1024 ** power).toPrecision(4)} ${units[power]}`;
}

// With enough digits to tell apart times that are `step` apart.
function formatSeconds(seconds, step = seconds / 100) {
  if (seconds === 0) return "0";
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  const digits = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step * scale) - 1e-9)));
  return `${(seconds * scale).toFixed(digits)} ${unit}`;
}

function decodeColumn(base64, Type) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Type(bytes.buffer);
}

const STATE_COLORS = new Map(Object.entries({
  "I/O read": "#2e9e5b", "I/O write": "#d64550", "I/O truncate": "#8c564b", "I/O sync": "#b5179e",
  "select": "#17becf", "convert": "#bcbd22", "filter: encode": "#f28e2b", "filter: decode": "#edb50f",
  "index": "#9467bd", "allocate": "#e377c2", "commit": "#c98a6b", "load metadata": "#4fb3a5",
  "wait": "#c3c9d0", "CLOG_Buffer_write2disk": "#7a1f1f",
}));
const CALL_COLOR = "#5b8fc7";
const FUNCTION_COLOR = "#a9c4e2";
const DIRECTION_COLORS = { "I/O read": "#2563eb", "I/O write": "#d64550" };
const RANK_COLORS = ["#2563eb", "#f28e2b", "#2e9e5b", "#d64550", "#9467bd", "#8c564b", "#e377c2", "#17becf"];
const FLAVOR_COLORS = ["#8a939e", "#d64550", "#9467bd", "#3b82c4", "#17becf", "#2e9e5b", "#f28e2b"];
