// embed.py makes the module markers.js from src/base/markers.h.

/** The name of each marker frame, and what it means. */
export const MARKERS: Map<string, string>;
