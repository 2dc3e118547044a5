// Finding and making elements. Text only ever enters a page as text nodes.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [scope]
 * @returns {T}
 */
export function find(selector, type, scope = document) {
  const element = scope.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return find(`#${id}`, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} [properties]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[K]}
 */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * Shows the text in the element, or hides the element if there is none.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {string} color */
export function swatch(color) {
  const element = make('i', { className: 'swatch' });
  element.style.background = color;
  return element;
}

/**
 * A table cell with a bar behind its text.
 * @param {number} share from 0 to 1
 * @param {...(Node | string)} children
 */
export function barCell(share, ...children) {
  const cell = make('td', { className: 'number bar' }, ...children);
  cell.style.setProperty('--share', `${Math.min(100, 100 * share) || 0}%`);
  return cell;
}

/**
 * @param {Blob} content
 * @param {string} name
 */
export function download(content, name) {
  const href = URL.createObjectURL(content);
  make('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
