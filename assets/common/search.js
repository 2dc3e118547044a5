// What a search for a function means.

const SPECIAL = /[\\^$.*+?()[\]{}|]/g;

/** Such as [cut] or [vdso]. As a regular expression, it would match nearly any name. */
const BRACKETED_WORD = /^\[[a-z]{2}[\w -]*\]$/i;

/**
 * The text as it stands if a name holds it so, or if it is no regular expression. Case matters only
 * if the text has a capital.
 * @param {string} typed it may have the ellipsis of a name that was cut to fit
 * @param {string[]} names all that will be searched
 */
export function compileSearch(typed, names) {
  const text = typed.replace(/^…|…$/g, '') || typed;
  const flags = text === text.toLowerCase() ? 'i' : '';
  const escaped = text.replace(SPECIAL, '\\$&');
  const literal = { pattern: new RegExp(escaped, flags), isLiteral: escaped !== text };
  const isName = BRACKETED_WORD.test(text) || names.some((name) => literal.pattern.test(name));
  try {
    return isName ? literal : { pattern: new RegExp(text, flags), isLiteral: false };
  } catch {
    return literal;
  }
}
