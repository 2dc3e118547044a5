// Quantities as the control page gives them.

import { formatValue } from '../common/units.js';

/** @param {number} bytes */
export function formatBytes(bytes) {
  return formatValue(bytes, 'bytes');
}

/** @param {number} cores */
export function formatCores(cores) {
  return `${Math.round(100 * cores)}%`;
}
