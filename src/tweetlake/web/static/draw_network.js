// Draws a graph to pan, zoom and search, with Cytoscape. Nodes come in order of rank, the highest first.
const UNIT = 20, LABELS = 40, LABEL_SIZE = 12;

export function drawNetwork(container, graph, onChoose) {
  const nodes = graph.id.map((_, n) => ({
    data: { id: `${n}`, colour: graph.colour[n], size: 2 * UNIT * graph.radius[n] },
    position: { x: UNIT * graph.x[n], y: -UNIT * graph.y[n] },
  }));
  const edges = graph.source.map((source, n) => ({ data: { source: `${source}`, target: `${graph.target[n]}` } }));
  const faintness = Math.max(0.08, Math.min(0.6, 14 / Math.sqrt(edges.length)));
  const view = cytoscape({
    container,
    elements: { nodes, edges: edges.filter(({ data }) => data.source !== data.target) },
    layout: { name: "preset" },
    style: [
      { selector: "node", style: { width: "data(size)", height: "data(size)", "background-color": "data(colour)" } },
      { selector: "edge", style: { "curve-style": "haystack", "line-color": "#888", "line-opacity": faintness, width: UNIT / 14, events: "no" } },
      { selector: "node.dim", style: { "background-opacity": 0.12 } },
      { selector: "edge.dim", style: { display: "none" } },
      { selector: "edge.lit", style: { "line-opacity": 0.7 } },
    ],
    maxZoom: 50,
    autoungrabify: true,
    autounselectify: true,
    textureOnViewport: edges.length > 5000,
  });
  const node = (n) => view.getElementById(`${n}`);
  let labelled = view.collection(), pause = 0;

  // The nodes of highest rank in view get labels of one size, as far as there is room.
  function label() {
    const { color, backgroundColor } = getComputedStyle(container), zoom = view.zoom(), taken = [];
    labelled.removeStyle();
    labelled = view.nodes().filter((own) => {
      if (taken.length >= LABELS || own.hasClass("dim")) return false;
      const { x, y } = own.renderedPosition(), top = y - (own.data("size") * zoom) / 2;
      const text = graph.label[own.id()].replace(/^(.{29}).{2,}/su, "$1…"), half = text.length * 3.6 + 3;
      if (x < half || top < 14 || x > view.width() - half || y > view.height()) return false;
      if (taken.some(([a, b, width]) => Math.abs(a - x) < width + half && Math.abs(b - top) < 16)) return false;
      own.style({ label: text, color, "font-size": LABEL_SIZE / zoom, "font-family": "system-ui, sans-serif", "z-index": 1 });
      own.style({ "text-outline-color": backgroundColor, "text-outline-width": 2 / zoom });
      return taken.push([x, top, half]);
    });
  }

  function light(lit) {
    view.batch(() => {
      view.elements().removeClass("dim lit");
      if (lit) view.elements().difference(lit.addClass("lit")).addClass("dim");
    });
    label();
  }

  function choose(n) {
    light(n >= 0 && node(n).closedNeighborhood());
    onChoose(n);
  }

  function search(text) {
    const wanted = text.trim().toLowerCase().replace(/^[@#]/, "");
    const found = [...graph.label.keys()].filter((n) => graph.label[n].toLowerCase().includes(wanted) || graph.id[n] === wanted);
    const best = found.length === 1 ? found[0] : found.find((n) => graph.label[n].toLowerCase() === wanted) ?? -1;
    if (wanted && found.length) view.center(node(best < 0 ? found[0] : best));
    choose(wanted ? best : -1);
    if (wanted && best < 0) light(view.collection(found.map((n) => node(n)[0])));
    return wanted && best < 0 ? found.length : null;
  }

  function showCommunity(colour) {
    const members = view.nodes().filter((own) => own.data("colour") === colour);
    light(members.union(members.edgesWith(members)));
    onChoose(-1);
  }

  const fit = () => (view.fit(undefined, 30), choose(-1));
  const zoom = (factor) => view.zoom({ level: view.zoom() * factor, renderedPosition: { x: view.width() / 2, y: view.height() / 2 } });
  const pan = (x, y) => () => view.panBy({ x, y });
  const keys = { ArrowLeft: pan(60, 0), ArrowRight: pan(-60, 0), ArrowUp: pan(0, 60), ArrowDown: pan(0, -60), 0: fit };
  Object.assign(keys, { "+": () => zoom(1.3), "=": () => zoom(1.3), "-": () => zoom(1 / 1.3) });
  container.onkeydown = (event) => event.key in keys && !event.ctrlKey && !event.metaKey ? (keys[event.key](), false) : true;
  view.on("tap", ({ target }) => choose(target === view ? -1 : Number(target.id())));
  view.on("viewport", () => (clearTimeout(pause), (pause = setTimeout(label, 120))));
  label();
  return { search, fit, zoom, choose, showCommunity, destroy: () => (clearTimeout(pause), view.destroy()) };
}
