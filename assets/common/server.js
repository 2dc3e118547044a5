// Requests to the profhttp that served the page, under any proxy prefix and for any process.

/** What follows the prefix in the routes that answer with a page. */
const ROUTE =
  /(profile\/(cpu|wall|locks|heap|allocs|peak|mmap|threads)|profiler\/stop|(debug\/)?pprof\/\w+|static\/viewer\.html|[^/]*)$/;

/** The window whose address counts: the control page's, for the viewer that it holds. */
export const pageWindow = frameElement?.id === 'viewer-frame' ? parent : window;

export const isServed = pageWindow.location.protocol.startsWith('http');

/** The pid in the page's address: a number, 'all', or empty for the port's owner. */
export const chosenPid = new URLSearchParams(pageWindow.location.search).get('pid') ?? '';

export class RequestError extends Error {
  /**
   * @param {number} status of the answer, or 0 if there was none
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path relative to the control page
 * @param {Record<string, string> | URLSearchParams} [parameters] without a pid, the page's is used
 */
export function routeUrl(path, parameters) {
  const { origin, pathname } = pageWindow.location;
  const url = new URL(origin + pathname.replace(ROUTE, '') + path);
  url.search = new URLSearchParams(parameters).toString();
  if (chosenPid && chosenPid !== 'all' && !url.searchParams.has('pid')) {
    url.searchParams.set('pid', chosenPid);
  }
  return url;
}

/**
 * Fails with the server's own sentence.
 * @param {URL} url
 * @param {RequestInit} [options]
 */
export async function request(url, options) {
  const response = await fetch(url, { cache: 'no-store', ...options }).catch(() => {
    throw new RequestError(0, 'The program does not answer. It may have ended, or be stopped.');
  });
  if (response.ok) return response;

  // An error page of a proxy's is not a sentence.
  const isText = response.headers.get('Content-Type')?.startsWith('text/plain');
  const sentence = isText ? (await response.text()).trim() : '';
  const { status, statusText } = response;
  throw new RequestError(status, sentence || `The server answered ${status} ${statusText}.`);
}

/**
 * @param {string} stem
 * @param {string} format as in format=
 */
export function fileName(stem, format) {
  const ending = { pprof: 'pb.gz', speedscope: 'speedscope.json', top: 'txt' }[format];
  return `${stem}.${ending ?? format}`;
}
