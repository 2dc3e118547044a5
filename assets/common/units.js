// Quantities in units that people read.

/** @typedef {[size: number, name: string][]} Scale */

/** @type {Scale} */
const TIME = [
  [3600e9, 'h'],
  [60e9, 'min'],
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
];

/** @type {Scale} */
const BYTES = [
  [2 ** 40, 'TiB'],
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [2 ** 10, 'KiB'],
  [1, 'B'],
];

/** @type {Map<string, [Scale, number]>} */
const UNITS = new Map([
  ['nanoseconds', [TIME, 1]],
  ['microseconds', [TIME, 1e3]],
  ['milliseconds', [TIME, 1e6]],
  ['seconds', [TIME, 1e9]],
  ['bytes', [BYTES, 1]],
  ['kilobytes', [BYTES, 2 ** 10]],
]);

const whole = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

/**
 * @param {number} value
 * @param {string} unit as pprof names it
 * @returns {string}
 */
export function formatValue(value, unit) {
  if (value < 0) return `−${formatValue(-value, unit)}`;
  const known = UNITS.get(unit);
  if (!known || value === 0) return whole.format(value);

  const [scale, factor] = known;
  const amount = value * factor;
  const [size, name] = scale.find(([least]) => amount >= least) ?? scale[scale.length - 1];
  const scaled = amount / size;
  return `${scaled.toFixed(size === 1 || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2)} ${name}`;
}

/**
 * @param {number} value
 * @param {string} unit
 */
export function formatChange(value, unit) {
  const rounded = Math.round(value) || 0;
  return (rounded > 0 ? '+' : '') + formatValue(rounded, unit);
}

/**
 * A profile's comments give sizes in powers of 1000, and the pages give them in powers of 1024.
 * @param {string} text such as "1.57 MB". Anything else is returned as it is.
 */
export function inBinaryUnits(text) {
  const [, number, prefix] = /^(\d+(?:\.\d\d)?) ([kMGT])B$/.exec(text) ?? [];
  if (!number) return text;
  return formatValue(Number(number) * 1000 ** (1 + 'kMGT'.indexOf(prefix)), 'bytes');
}

/**
 * @param {number} part
 * @param {number} total
 */
export function formatShare(part, total) {
  const percent = total ? (100 * part) / total : 0;
  return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/** @param {number} seconds */
export function formatSpan(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  const rest = Math.floor(seconds % 60);
  if (!minutes) return `${rest} s`;
  return rest ? `${minutes} min ${rest} s` : `${minutes} min`;
}

/** @param {number} time in milliseconds since 1970 */
export function formatMoment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
}
