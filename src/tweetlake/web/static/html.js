// Templates make elements and text nodes, never markup, so a post's text stays text.
import { h, htm } from "./libraries/preact.js";

export const html = htm.bind(h);
