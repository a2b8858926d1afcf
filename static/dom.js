// Builds elements. All text enters the page as text nodes, never as markup.
"use strict";

const Dom = (() => {
  const $ = (selector, root = document) => root.querySelector(selector);
  const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

  const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

  /** An element. Attributes and children that are null, undefined or false are left out. */
  function el(tag, attributes, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes ?? {})) {
      if (name.startsWith("on")) element[name] = value;
      else if (value != null && value !== false) element.setAttribute(name, value);
    }
    element.append(...nodes(children));
    return element;
  }

  function fill(element, ...children) {
    element.replaceChildren(...nodes(children));
    return element;
  }

  /** Shows a paragraph with this content, or hides it if there is none. */
  function say(element, ...content) {
    fill(element, content).hidden = !element.textContent;
  }

  const small = (...content) => el("small", null, content);
  const tag = (text, kind = "") => el("span", { class: `tag ${kind}` }, text);
  const tile = (label, value, note) => el("div", null, el("dt", null, label), el("dd", null, value, note ? small(note) : null));
  const numberCell = (...content) => el("td", { class: "n" }, content);

  /** A table that scrolls within the page. The first heading is over the row names, and the others over figures. */
  function table(label, headings, rows) {
    const head = el("tr", null, headings.map((heading, index) => el("th", { class: index ? "n" : null }, heading)));
    const attributes = { class: "scroller panel tall", tabindex: 0, role: "group", "aria-label": label };
    return el("div", attributes, el("table", { class: "figures", style: `--columns:${headings.length}` }, el("thead", null, head), el("tbody", null, rows)));
  }

  /** Has the browser save what an address holds. */
  const saveAs = (name, href) => el("a", { href, download: name }).click();

  return { $, $$, el, fill, numberCell, saveAs, say, small, table, tag, tile };
})();
