// What a search for a function means.

/**
 * A regular expression if the text is one, else the text as it stands. Case matters only if the
 * text has a capital.
 * @param {string} text
 */
export function compileSearch(text) {
  const flags = text === text.toLowerCase() ? 'i' : '';
  try {
    return { pattern: new RegExp(text, flags), isLiteral: false };
  } catch {
    return { pattern: new RegExp(text.replace(/[^\w\s]/g, '\\$&'), flags), isLiteral: true };
  }
}
