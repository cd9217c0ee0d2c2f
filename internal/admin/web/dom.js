// Updates in place, so that focus, selection and scroll outlive each refresh.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector of an element that index.html is known to hold
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, root = document) {
  return /** @type {T} */ (root.querySelector(selector));
}

/** @param {string} selector of a template @returns {HTMLElement} */
export function instantiate(selector) {
  const { content } = /** @type {HTMLTemplateElement} */ (find(selector));
  return /** @type {HTMLElement} */ (content.children[0].cloneNode(true));
}

/** @param {Element} element @returns {boolean} */
export function isSelected(element) {
  const selection = getSelection();
  return selection?.type === "Range" && selection.containsNode(element, true);
}

/**
 * Text that the reader has selected waits for a later refresh.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text && !isSelected(element)) element.textContent = text;
}

/** @param {HTMLElement} element @param {string} text hides the element if empty */
export function showText(element, text) {
  element.hidden = !text;
  setText(element, text);
}

/** @param {Element} root @param {Record<string, string>} fields text by data-field name */
export function fill(root, fields) {
  for (const [name, text] of Object.entries(fields)) setText(find(`[data-field=${name}]`, root), text);
}

/**
 * Makes a list show values, in the items that it has where it can.
 * @template T
 * @param {Element} list
 * @param {string} template the selector of an item's
 * @param {T[]} values
 * @param {(item: HTMLElement, value: T) => void} show
 */
export function showItems(list, template, values, show) {
  while (list.children.length > values.length) list.lastElementChild?.remove();
  values.forEach((value, index) => show(/** @type {HTMLElement} */ (list.children[index] ?? list.appendChild(instantiate(template))), value));
}

/** An action's result stands outside the view that it came from, which may be gone. @param {"good" | "bad"} tone @param {string} text */
export function showResult(tone, text) {
  const banner = find("#result");
  banner.className = `banner ${tone}`;
  showText(banner, text);
  banner.focus();
}

/**
 * Whether the reader is pointing at, tabbing through, selecting in or scrolled into an element.
 * @param {Element} element
 * @returns {boolean}
 */
export function inUse(element) {
  // On a touch screen, :hover stays wherever the last tap was.
  const pointedAt = matchMedia("(hover: hover)").matches && element.matches(":hover");
  const scrolled = element.scrollTop > 0 || element.getBoundingClientRect().top < 0;
  return pointedAt || scrolled || element.matches(":has(:focus-visible)") || isSelected(element);
}
