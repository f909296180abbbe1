// Writes the libraries that the web page ships with, and their licences. `make libraries` runs it.
import { buildSync } from "esbuild";
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";

const target = "../src/tweetlake/web/static/libraries";
const bundles = {
  "preact.js": 'export * from "preact"; export * from "preact/hooks"; export { default as htm } from "htm";',
  "uplot.js": 'export { default } from "uplot";',
  // A global, since a graph's own HTML file holds it inline.
  "cytoscape.js": 'import cytoscape from "cytoscape"; globalThis.cytoscape = cytoscape;',
  "leaflet.js": 'export { default as L } from "leaflet"; export { feature } from "topojson-client";',
  "libraries.css": '@import "uplot/dist/uPlot.min.css"; @import "leaflet/dist/leaflet.css";',
};
for (const [name, contents] of Object.entries(bundles)) {
  const stdin = { contents, resolveDir: ".", loader: name.split(".")[1] };
  buildSync({ stdin, outfile: `${target}/${name}`, bundle: true, minify: true, format: "esm", loader: { ".png": "empty" } });
}
copyFileSync("node_modules/world-atlas/countries-50m.json", `${target}/countries.json`);

const { esbuild, ...shipped } = JSON.parse(readFileSync("package.json")).dependencies;
const licences = Object.entries(shipped).map(([name, version]) => {
  const file = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
  return `==== ${name} ${version}\n\n${readFileSync(`node_modules/${name}/${file}`)}`;
});
writeFileSync(`${target}/LICENCES.txt`, [...licences, "The outlines in world-atlas are from Natural Earth, which is in the public domain.\n"].join("\n"));
