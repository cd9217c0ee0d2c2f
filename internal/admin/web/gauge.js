/** @import {Gauge} from "./api.js" */
import { find } from "./dom.js";
import { percent } from "./format.js";

/** @param {Gauge} gauge @returns {string} */
export function share({ tokens, usable, level }) {
  if (!level) return ""; // nothing has been measured yet
  return usable ? percent(tokens / usable) : "window unknown";
}

/** @param {HTMLElement} root holds a .gauge; CSS draws it from what is set here @param {Gauge} gauge */
export function showGauge(root, gauge) {
  const position = (/** @type {number} */ tokens) => (gauge.usable ? Math.min(100, (100 * tokens) / gauge.usable) : 0);
  root.dataset.level = gauge.usable ? gauge.level : "unknown";
  root.style.setProperty("--fill", `${position(gauge.tokens)}%`);
  root.style.setProperty("--warn-at", `${position(gauge.warn)}%`);
  root.style.setProperty("--danger-at", `${position(gauge.danger)}%`);

  const meter = find(".gauge", root);
  meter.ariaValueNow = position(gauge.tokens).toFixed();
  meter.ariaValueText = `${share(gauge)}, ${root.dataset.level}`;
}
