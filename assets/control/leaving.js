// Leaving the page ends its running captures. And while the server is away, the page cannot be
// loaded again, so its list of captures would be out of reach.

/** @type {Set<unknown>} */
const reasonsToStay = new Set();

/**
 * @param {unknown} reason
 * @param {boolean} holds
 */
export function setReasonToStay(reason, holds) {
  if (holds) reasonsToStay.add(reason);
  else reasonsToStay.delete(reason);
}

/**
 * While there is a reason to stay, links and plain forms open a new tab.
 * @param {Document} page this one, or the viewer's in its frame
 */
export function guardLinks(page) {
  /** @param {Event} event */
  const aim = (event) => {
    const selector = event.type === 'submit' ? 'form' : 'a[href]:not([href^="#"])';
    const element = /** @type {Element} */ (event.target).closest(selector);
    element?.setAttribute('target', reasonsToStay.size ? '_blank' : '_top');
  };
  page.addEventListener('click', aim);
  page.addEventListener('submit', aim);
}

export function guardLeaving() {
  guardLinks(document);
  addEventListener('beforeunload', (event) => {
    if (reasonsToStay.size) event.preventDefault();
  });
}
