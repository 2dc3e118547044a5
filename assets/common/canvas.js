// Canvases that are sharp on any display and follow the light or dark theme.

export const darkTheme = matchMedia('(prefers-color-scheme: dark)');

/** @param {string} name a custom property of base.css */
export function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/**
 * Clears the canvas, and returns a context that draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function startDrawing(canvas, width, height) {
  const across = Math.round(width * devicePixelRatio);
  const down = Math.round(height * devicePixelRatio);
  if (canvas.width !== across) canvas.width = across;
  if (canvas.height !== down) canvas.height = down;

  const context = canvas.getContext('2d');
  if (!context) throw new Error('This browser cannot draw on a canvas.');
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  context.font = `12px ${themeValue('--sans')}`;
  context.textRendering = 'optimizeSpeed'; // no ligatures
  context.textBaseline = 'middle';
  return context;
}
