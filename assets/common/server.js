// Requests to the profhttp that served the page, under any proxy prefix and for any process.

/** What follows the prefix in the routes that answer with a page. */
const ROUTE =
  /(profile\/(cpu|wall|heap|allocs|peak|threads)|profiler\/stop|(debug\/)?pprof\/\w+|static\/viewer\.html|[^/]*)$/;

export const isServed = location.protocol.startsWith('http');

/**
 * @param {string} path relative to the control page
 * @param {Record<string, string> | URLSearchParams} [parameters] without a pid, the page's is used
 */
export function routeUrl(path, parameters) {
  const url = new URL(location.origin + location.pathname.replace(ROUTE, '') + path);
  url.search = new URLSearchParams(parameters).toString();
  const pid = new URLSearchParams(location.search).get('pid');
  if (pid && pid !== 'all' && !url.searchParams.has('pid')) url.searchParams.set('pid', pid);
  return url;
}

/**
 * Fails with the server's own sentence.
 * @param {URL} url
 * @param {RequestInit} [options]
 */
export async function request(url, options) {
  const response = await fetch(url, { cache: 'no-store', ...options }).catch(() => {
    throw new Error('The program does not answer. It may have ended, or be stopped.');
  });
  if (response.ok) return response;

  // An error page of a proxy's is not a sentence.
  const isText = response.headers.get('Content-Type')?.startsWith('text/plain');
  const sentence = isText ? (await response.text()).trim() : '';
  throw new Error(sentence || `The server answered ${response.status} ${response.statusText}.`);
}

/**
 * @param {string} stem
 * @param {string} format as in format=
 */
export function fileName(stem, format) {
  return `${stem}.${{ pprof: 'pb.gz', top: 'txt' }[format] ?? format}`;
}
