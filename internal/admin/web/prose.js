// Conversation text, which is only ever set as text.

import { isSelected } from "./dom.js";

const rightToLeft = /[\p{Script=Hebrew}\p{Script=Arabic}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
const speaker = /^(?:- )?(?:User|Assistant|Tool)(?: \([^)]*\))?: /;

/**
 * Each line takes the direction of its own words, not of the English before them.
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function prose(text) {
  if (!rightToLeft.test(text)) return [text];
  return text.split(/(?<=\n)/).map((words) => {
    const [line, label] = [document.createElement("div"), document.createElement("bdi")];
    label.textContent = words.match(speaker)?.[0].slice(0, -2) ?? "";
    line.dir = "auto";
    line.append(label, words.slice(label.textContent.length));
    return line;
  });
}

/** Like setText, it waits while the text is selected. @param {Element} element @param {string} text */
export function setProse(element, text) {
  if (element.textContent !== text && !isSelected(element)) element.replaceChildren(...prose(text));
}
